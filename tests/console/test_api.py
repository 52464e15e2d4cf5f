import asyncio
import contextlib
import json
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from orchestrator.audit import AUDIT_FILE
from orchestrator.console.api import cancel_run
from orchestrator.console.live import LiveRuns
from orchestrator.console.tokens import Person
from orchestrator.store import Store
from tests.support.web import Reply


def test_an_unanswered_write_waits_in_the_inbox_and_is_sent_by_a_rerun(served):
    shop, ada = served.shop, served.ada
    shop.page(
        "/late", "<form method=post action=/late><input type=hidden name=n value=1><button>Go</button></form>"
    )
    shop.route("POST /late")(lambda _: "Done")
    steps = [{"goto": "/late"}, {"click": {"button": "Go"}}]
    job = {"sites": {shop.origin: "write"}, "approval": {"wait": "1s"}, "steps": steps}
    served.machine.write_job("jobs/late.yaml", job)

    assert ada.ended(ada.start("late"))["status"] == "needs_human"
    (late,) = ada.read("/api/approvals")
    assert (late["kind"], late["approval"]["fields"]) == ("late", [["n", "1"]])
    assert "Run again and send this?" in ada.get("/approvals").text
    figures = {
        family.name: family.samples for family in text_string_to_metric_families(ada.get("/metrics").text)
    }
    assert figures["cordon_approvals_waiting"][0].value == 1
    assert "POST /late" not in map(str, shop.writes)

    assert [client.answer(late, "approve").status_code for client in (served.bob, ada)] == [204, 409]
    rerun = ada.until("/api/runs", lambda runs: runs[0]["status"] == "succeeded")[0]
    assert ada.ended(rerun["run_id"])["writes"][0]["approver"].startswith("bob")
    assert list(map(str, shop.writes)).count("POST /late") == 1
    assert served.nobody.read("/healthz") == {"status": "ok"}
    assert [run["run_id"] for run in ada.read("/api/runs", job="LATE", before=rerun["run_id"])] == [
        late["id"]
    ]


def test_a_download_is_served_as_a_file_and_the_audit_comes_in_pages(served):
    shop, ada = served.shop, served.ada
    shop.page("/many", "<a href=/list.html>List</a>" + "".join(f"<img src=/many/{n}>" for n in range(110)))
    shop.page("/list.html", Reply(headers={"Content-Disposition": "attachment"}, body="<h1>List</h1>"))
    steps = [{"goto": "/many"}, {"download": {"link": "List"}}]
    job = {"sites": {shop.origin: "read"}, "downloads": {"types": ["html"]}, "steps": steps}
    served.machine.write_job("jobs/many.yaml", job)
    run = ada.ended(ada.start("many"))["run_id"]

    assert f"/api/runs/{run}/downloads/0" in ada.get(f"/runs/{run}").text
    file = ada.get(f"/api/runs/{run}/downloads/0")
    assert (file.text, file.headers["content-type"]) == ("<h1>List</h1>", "application/octet-stream")
    first = ada.read("/api/audit", text="/many/")
    second = ada.read("/api/audit", text="/many/", before=first["more"])
    urls = [request["url"] for request in first["requests"] + second["requests"]]
    assert sorted(urls) == sorted(shop.url(f"/many/{n}") for n in range(110))
    assert ada.read("/api/audit", text="/many/", since="1d")["requests"] == first["requests"]

    log = served.machine.settings.home / "runs" / run / AUDIT_FILE
    with log.open("a") as file:
        file.write("damage\n")
    for path in ("/audit", f"/runs/{run}"):
        assert "is damaged" in ada.get(path).raise_for_status().text
    assert not ada.read("/api/audit", since="2999-01")["problems"]
    log.write_text(log.read_text().removesuffix("damage\n"))


def test_a_run_on_another_worker_can_be_cancelled_but_not_taken_over(served, tmp_path):
    with contextlib.closing(Store.open(served.machine.settings)) as store:
        store.begin_run("far-away", job="far", key=None, inputs={}, run_dir=tmp_path)
        assert "Running on another worker" in served.ada.get("/runs/far-away").text
        assert served.ada.post("/api/runs/far-away/take-over").status_code == 409
        served.ada.post("/api/runs/far-away/cancel").raise_for_status()
        assert store.cancelled_by("far-away") == "ada"


@pytest.mark.parametrize(
    ("request_line", "body", "status", "says"),
    [
        ("POST /api/runs", {"job": "../demo"}, 404, "There is no job"),
        ("POST /api/runs", {"job": "demo", "inputs": {"quantitty": 1}}, 422, "quantity"),
        ("POST /api/runs", {"job": "demo", "inputs": {"part": " "}}, 422, "is empty"),
        ("POST /api/runs", {"job": "\ud800"}, 404, "There is no job"),
        ("POST /api/runs", {"job": "demo", "inputs": {"part": "\ud800"}}, 422, "part"),
        ("POST /api/runs", {"job": "demo", "dryrun": True}, 422, "dryrun"),
        ("POST /api/runs", {"job": "x" * 1_000_000}, 413, "is over"),
        ("POST /api/approvals/nothing", {"decision": "approve"}, 404, "no longer waiting"),
        ("POST /api/runs/nothing/take-over", None, 404, "no run"),
        ("GET /api/runs/nothing/downloads/0", None, 404, "There is no run"),
        ("GET /api/audit?since=soon", None, 422, "is not a time"),
    ],
)
def test_bad_input_is_explained(served, request_line, body, status, says):
    headers = {"Content-Type": "application/json"}
    response = served.ada.request(*request_line.split(), content=body and json.dumps(body), headers=headers)
    assert response.status_code == status
    assert says in response.json()["detail"]


def test_a_bad_address_gets_a_page_in_plain_words(served):
    for path, status, says in [("/runs?status=x", 422, "<code>status</code>"), ("/x", 404, "no such page")]:
        response = served.ada.get(path)
        assert response.status_code == status
        assert says in response.text


async def test_cancelling_twice_lets_a_run_finish_closing():
    async def close_slowly():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await may_close.wait()
            return "closed"

    may_close, task = asyncio.Event(), asyncio.create_task(close_slowly())
    backend = SimpleNamespace(live=LiveRuns(), requests=SimpleNamespace(pending={"work": (None, task)}))
    for _ in range(2):
        await asyncio.sleep(0)
        await cancel_run("work", backend, Person("ada", ""))
    may_close.set()
    assert await task == "closed"


def test_last_is_live_while_it_runs(served):
    ada = served.ada
    run = ada.start("demo")
    run_id = ada.asked()["run_id"]
    assert ada.get("/runs/last").headers["location"] == f"/runs/{run_id}"
    assert ada.read("/api/runs/last")["is_live"]
    address = served.url.replace("http", "ws") + "/api/runs/last/live"
    with connect(address, additional_headers={"Authorization": ada.headers["Authorization"]}) as live:
        assert "/parts/" in live.recv(timeout=60)
    ada.post("/api/runs/last/cancel").raise_for_status()
    assert ada.ended(run)["status"] == "cancelled"
