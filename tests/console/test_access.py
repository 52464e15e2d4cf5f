import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from orchestrator.console.tokens import Tokens
from orchestrator.errors import SetupError
from tests.support.console import Api
from tests.support.fleet import Machine

ELSEWHERE = "http://127.0.0.1:9"  # Only ever a header's value.


def watch(client, run, **headers):
    url = f"ws://{client.base_url.netloc.decode()}/api/runs/{run}/live"
    token = {name: value for name, value in client.headers.items() if name == "authorization"}
    return connect(url, additional_headers=token | headers, proxy=None)


def test_only_a_full_token_from_the_right_origin_changes_anything_and_two_answers_make_one(served):
    ada, orders = served.ada, len(served.portal.orders)
    run, waiting = ada.start("demo"), ada.asked()
    runs = len(ada.read("/api/runs"))
    by_cookie = Api(served.url, None)
    by_cookie.get(ada.link)
    csrf = {"X-CSRF-Token": by_cookie.get("/jobs").text.split('name="csrf-token" content="')[1][:64]}
    callers = [
        (served.nobody, {}, 401),
        (Api(served.url, "cordon_guessed"), {}, 401),
        (served.vic, {}, 403),
        (ada, {"Origin": ELSEWHERE}, 403),
        (ada, {"Origin": "null"}, 403),
        (ada, {"Host": "rebound.test"}, 400),
        (by_cookie, {"Origin": served.url}, 403),
        (by_cookie, {"Origin": ELSEWHERE, **csrf}, 403),
    ]
    changes = {
        "/api/runs": {"job": "demo"},
        f"/api/approvals/{waiting['id']}": {"decision": "approve"},
        **{f"/api/runs/{run}/{change}": None for change in ("take-over", "hand-back", "cancel")},
    }
    for client, headers, status in callers:
        for path, body in changes.items():
            assert client.post(path, json=body, headers=headers).status_code == status, (path, headers)
    for client, headers in [(served.nobody, {}), (ada, {"Origin": ELSEWHERE})]:
        with pytest.raises(InvalidStatus), watch(client, run, **headers):
            pass
    assert (len(ada.read("/api/runs")), len(served.portal.orders)) == (runs, orders)
    assert served.vic.read("/api/approvals") == [waiting]
    assert served.vic.get(waiting["picture"]).content.startswith(b"\xff\xd8")

    with ThreadPoolExecutor(2) as both:
        answers = dict(
            zip(
                ("ada", "bob"),
                both.map(lambda client: client.answer(waiting, "approve"), (ada, served.bob)),
                strict=True,
            )
        )
    first, second = sorted(answers, key=lambda name: answers[name].status_code)
    assert (answers[first].status_code, answers[second].status_code) == (204, 409)
    assert first in answers[second].json()["detail"]
    assert [write["approver"] for write in ada.ended(run)["outcome"]["writes"]] == [first]
    assert len(served.portal.orders) == orders + 1


def test_only_the_holder_has_the_page_and_a_removed_token_loses_its_view(served):
    shop, ada, tokens = served.shop, served.ada, Tokens(served.machine.settings)
    job = {"start": shop.page("/held", "Held"), "sites": {shop.origin: "read"}, "steps": [{"goto": "/agent"}]}
    served.machine.write_job("jobs/held.yaml", job)
    run = ada.start("held", take_over=True)
    ada.until(f"/api/runs/{run}", lambda run: run["holder"] == "ada")
    for change in ("take-over", "hand-back"):
        assert served.bob.post(f"/api/runs/{run}/{change}").status_code == 409

    guest = Api(served.url, tokens.add("guest"))
    with watch(served.vic, run) as vics, watch(guest, run) as guests, watch(ada, run) as adas:
        for socket, path in [(vics, "/vic"), (guests, "/guest"), (adas, "/ada")]:
            socket.send("not JSON")
            socket.send(json.dumps({"type": "go", "to": shop.page(path, "Here")}))
        while not json.loads(adas.recv())["address"].endswith("/ada"):
            pass
        tokens.remove("guest")
        with pytest.raises(ConnectionClosed):
            while guests.recv(timeout=60):
                pass
    assert guest.get("/api/runs").status_code == 401

    assert served.bob.post(f"/api/runs/{run}/cancel").status_code == 204
    assert ada.ended(run)["reason"] == "The run was cancelled by bob."
    assert {"/vic", "/guest", "/ada", "/agent"} & {request.path for request in shop.requests} == {"/ada"}


def test_with_no_token_there_is_only_health_and_the_way_in(served):
    described = served.vic.read("/api/openapi.json")["paths"]
    for path in [*described.keys() - {"/healthz"}, "/api/openapi.json"]:
        assert served.nobody.get(path).status_code == 401, path
    for path in ("/", "/jobs", "/runs", "/runs/last", "/approvals", "/audit"):
        assert served.nobody.get(path).headers["location"] == "/sign-in"
    assert served.nobody.get("/sign-in?token=wrong").status_code == 401
    assert "default-src 'none'" in served.nobody.get("/sign-in").headers["content-security-policy"]


def test_a_fixed_token_works_and_stays_out_of_the_log(sandbox_image, tmp_path):
    token = "a-token-that-outlives-the-process"
    with Machine(tmp_path, CORDON_CONSOLE_TOKEN=token) as machine:
        process = machine.start("serve", "--port", "0")
        process.says("/sign-in")
        assert Api(re.search(r"(http://\S+)/sign-in", process.log)[1], token).read("/api/runs") == []
        assert token not in process.log


def test_a_token_is_kept_only_as_its_hash(served):
    tokens = Tokens(served.machine.settings)
    token, file = tokens.add("erp"), served.machine.settings.home / "tokens.json"
    assert token not in file.read_text()
    assert file.stat().st_mode & 0o077 == 0
    for name in ("ERP", "cordon", "rule POST /orders", ""):
        with pytest.raises(SetupError):
            tokens.add(name)
