"""`cordon batch` as a user runs it: reruns, retries, manners and stopping."""

import signal
import threading
from collections import Counter

from orchestrator.vault import Credential, Vault
from tests.support.fleet import order_rows, ordering_job, orders_of, until
from tests.support.stand_in import StandIn, Turn, finish, http_error
from tests.support.web import Reply, redirect

BATCH = ("batch", "job.yaml", "--inputs", "rows.csv", "--json")


def visiting(machine, site, pages, access="read", **changes):
    steps = [{"goto": "/{{ page }}"}, {"read": {"css": "h1"}, "as": "title"}]
    job = {
        "name": "visit",
        "inputs": {"page": {"type": "string"}},
        "sites": {site.origin: access},
        "steps": steps,
    }
    machine.write_job("job.yaml", {key: value for key, value in (job | changes).items() if value})
    machine.write_rows([{"page": page} for page in pages])


def visits(site):
    return Counter(request.path[1:] for request in site.requests)


def test_a_spreadsheets_orders_arrive_once_and_are_reported(machine, portal, site):
    site.route("POST /hook")(lambda _: "ok")
    machine.variables["CORDON_NOTIFY_OPS"] = f"json://127.0.0.1:{site.port}/hook"
    machine.write_job("job.yaml", ordering_job(portal, notify={"to": "ops", "when": "succeeded"}))
    machine.keep_credential(portal)
    saved = "\ufeffWeek 12;;;\r\nPart;Quantity;WAREHOUSE;Requisition\r\nA-17;1,0;Warehouse 1;00000\r\n;;;\r\n"
    (machine.folder / "rows.csv").write_text(saved + "C-08;two;Warehouse 2;00001\r\n", "utf-8")
    refused = machine.run(*BATCH)
    assert (refused.code, portal.orders) == (2, [])
    assert "rows.csv:5: 'quantity' is wrong" in refused.log

    (machine.folder / "rows.csv").write_text(saved + "C-08;2;Warehouse 2;00001\r\n", "utf-8")
    first, again = machine.run(*BATCH), machine.run(*BATCH, "--report", "report.csv")
    assert (first.code, first.statuses, again.code, again.statuses) == (
        0,
        ["succeeded"] * 2,
        0,
        ["skipped"] * 2,
    )
    portal.orders.sort(key=lambda order: order.requisition)  # The rows ran side by side.
    assert orders_of(portal) == order_rows(2)
    runs = sorted(first.rows, key=lambda run: run["inputs"]["requisition"])
    for row, run, order in zip(machine.read_report(), runs, portal.orders, strict=True):
        assert (row["requisition"], row["order_id"]) == (order.requisition, order.number)
        assert run["run_id"] in row["reason"]
    assert [request.json["title"] for request in site.writes] == ["Cordon: reorder: 2 succeeded"]


def test_only_a_failure_before_any_write_is_retried(machine, site):
    form = "<h1>Form</h1><form method=post action='/{0}'><button>Send</button></form>"
    site.route("GET /*")(lambda request: form.format(request.path[1:]))
    site.route("GET /flaky")(lambda _: form.format("flaky") if visits(site)["flaky"] > 1 else site.drop())
    site.route("GET /away")(lambda _: redirect("http://elsewhere.test/"))
    site.route("POST /*")(
        lambda request: Reply({"/refused": 422, "/lost": 500}.get(request.path, 200), body="Done")
    )
    pages = ["flaky", "away", "blocked", "refused", "lost", "unasked"]
    allow = [{"request": f"POST /{page}", "fields": "any"} for page in ("flaky", "refused", "lost")]
    access = {"access": "write", "allow": allow, "block": ["POST /blocked"]}
    steps = [{"goto": "/{{ page }}"}, {"click": {"button": "Send"}}]
    visiting(machine, site, pages, access, key="{{ page }}", steps=steps)

    first = machine.run(*BATCH)
    assert first.statuses == ["succeeded", "failed", "failed", "failed", "uncertain", "needs_human"]
    assert first.code == 4
    attempts = Counter(run["key"] for run in machine.run("runs", "--json").rows)
    assert attempts == dict.fromkeys(pages, 1) | {"flaky": 2}

    machine.write_rows([{"page": page} for page in ("flaky", "refused", "lost")])
    again = machine.run(*BATCH)
    assert again.statuses == ["skipped", "failed", "uncertain"]
    assert all(row["run_id"] in row["reason"] for row in again.rows)
    assert sorted(request.path for request in site.writes) == ["/flaky", "/lost", "/refused"]


def test_cancelling_and_resuming_within_a_sites_limit(machine, site):
    gate = threading.Event()
    site.route("GET /*")(lambda request: gate.wait() and f"<h1>{request.path}</h1>")
    machine.variables["CORDON_SITE_PARALLEL"] = "2"
    visiting(machine, site, "abcd")
    first = machine.start(*BATCH, "--parallel", 4)
    until(lambda: len(visits(site)) == 2)
    first.popen.send_signal(signal.SIGINT)
    first.says("Not run: the batch was cancelled")
    gate.set()
    assert (first.ended().code, first.statuses) == (130, ["succeeded"] * 2 + ["cancelled"] * 2)
    assert "2 at once (CORDON_SITE_PARALLEL)" in first.log

    resumed = machine.run(*BATCH, "--resume")
    assert (resumed.code, resumed.statuses) == (0, ["skipped"] * 2 + ["succeeded"] * 2)
    assert [row["result"]["title"] for row in resumed.rows] == ["/a", "/b", "/c", "/d"]
    assert visits(site) == dict.fromkeys("abcd", 1)


def test_one_rejected_password_stops_that_credentials_rows(machine, site):
    form = "<form method=post><input name=user><input type=password name=pw><button>Sign in</button></form>"
    site.route("* /login")(
        lambda request: form + ("<p role=alert>Wrong password</p>" if request.body else "")
    )
    Vault(machine.settings).set(
        Credential(name="shop", url=site.url("/login"), username="me", password="not-the-one")
    )
    visiting(machine, site, "abcdef", credentials=["shop"], steps=[{"sign_in": "shop"}])
    machine.write_job(
        "other.yaml", {"sites": {site.origin: "read"}, "inputs": {"page": "x"}, "steps": [{"goto": "/"}]}
    )
    machine.write_rows([{"page": page} for page in "abc"])
    batch = machine.run(*BATCH, "other.yaml", "--parallel", 4)
    assert batch.statuses == ["failed", "succeeded"] * 3
    assert len(site.writes) == 1
    assert sum("cordon vault set shop" in row["reason"] and not row["run_id"] for row in batch.rows[::2]) == 2


def test_a_bad_api_key_stops_the_batch(machine, site):
    def script(_model):
        yield http_error(401)

    visiting(machine, site, "abcde", steps=None, task="Look at {{ page }}.")
    with StandIn(script) as api:
        machine.variables |= api.env
        batch = machine.run(*BATCH, "--parallel", 1)
    assert (batch.code, batch.statuses) == (1, ["failed"] * 5)
    assert all("ANTHROPIC_API_KEY" in row["reason"] for row in batch.rows)
    assert [bool(row["run_id"]) for row in batch.rows] == [True] + [False] * 4


def test_the_cost_cap_holds_for_rows_side_by_side(machine, site):
    def script(_model):
        yield Turn(finish(), output_tokens=2000)

    visiting(machine, site, "abcdefgh", steps=None, task="Look at {{ page }}.", limits={"cost": 0.15})
    with StandIn(script) as api:
        machine.variables |= api.env
        batch = machine.run(*BATCH, "--parallel", 4, "--max-cost", "0.30")
    assert 0.15 < sum(row["usage"]["cost"] for row in batch.rows) <= 0.30
    assert batch.statuses[:2] == ["succeeded"] * 2
    assert "its cap of $0.30" in batch.rows[-1]["reason"]


def test_rows_beyond_those_that_are_queued_ahead_run_in_order_or_are_cancelled(machine, site):
    may_answer = threading.Event()
    site.route("GET /*")(lambda request: (request.path != "/1" or may_answer.wait()) and "<h1>Here</h1>")
    (machine.folder / "narrow.py").write_text(
        "from orchestrator import cli\nfrom orchestrator.fleet import batch\n"
        "batch._QUEUED_AHEAD = 0\ncli.main()"
    )
    machine.variables["CORDON_SITE_PARALLEL"] = "1"
    visiting(machine, site, range(50))
    batch = machine.start(*BATCH, module="narrow")
    until(lambda: visits(site)["1"])
    batch.popen.terminate()
    batch.says("Not run: the batch was cancelled")
    may_answer.set()
    assert batch.ended().statuses == ["succeeded"] * 2 + ["cancelled"] * 48
    assert list(visits(site)) == ["0", "1"]
