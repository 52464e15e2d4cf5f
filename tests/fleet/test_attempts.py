"""What one run meets with reaches the others."""

import asyncio
import contextlib
import threading

import pytest

from orchestrator.fleet.attempts import Attempts, result_in_the_ledger
from orchestrator.fleet.demand import MODEL, demand_of
from orchestrator.fleet.work import Work
from orchestrator.outcome import Write
from orchestrator.session.session import RunOptions, Session
from orchestrator.store import Store
from orchestrator.store.seats import Kind, Seats
from orchestrator.vault import Credential, Vault
from tests.support.fleet import until
from tests.support.stand_in import StandIn, finish, http_error
from tests.support.web import Reply


@pytest.fixture
def store(settings):
    with contextlib.closing(Store.open(settings)) as store:
        yield store


@pytest.fixture
def attempts(settings, store):
    return Attempts(RunOptions(settings), store, "worker")


def work(name):
    return Work(id=name, scope="batch", job_file="", inputs={})


async def test_rate_limits_of_the_site_and_of_the_model_are_noted(
    attempts, store, make_job, site, monkeypatch
):
    def script(_model):
        yield http_error(429, headers={"retry-after": "0"})
        yield finish()

    site.page("/", Reply(429, body="<h1>Slow down</h1>"))
    with StandIn(script) as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        await attempts.see_through(work("row"), make_job({"sites": {site.origin: "read"}}))
    with Seats(store, "worker").turn("next", "batch") as (situation, _):
        assert situation.marks.keys() == {(MODEL, Kind.THROTTLED), (f"site {site.origin}", Kind.THROTTLED)}
        assert not situation.taken


async def test_a_rejection_calls_off_the_runs_that_have_not_tried_yet(
    attempts, store, settings, make_job, site
):
    form = "<form method=post><input name=user><input type=password name=pw><button>Sign in</button></form>"
    is_waiting = threading.Event()
    site.route("* /login")(
        lambda request: form + ("<p role=alert>Wrong password</p>" if request.body else "")
    )
    site.route("GET /slow")(lambda _: is_waiting.set() or site.hang())
    Vault(settings).set(
        Credential(name="shop", url=site.url("/login"), username="me", password="was-the-one")
    )
    slow, quick = (
        make_job(
            {"sites": {site.origin: "read"}, "credentials": ["shop"], "steps": [*first, {"sign_in": "shop"}]}
        )
        for first in ([{"goto": "/slow"}], [])
    )
    may_answer = threading.Event()
    site.page("/cart", "<form method=post action=/order><button>Order</button></form>")
    site.route("POST /order")(lambda _: may_answer.wait(100) and "Thanks")
    access = {"access": "write", "allow": [{"request": "POST /order", "fields": "any"}]}
    steps = [{"goto": "/cart"}, {"click": {"button": "Order"}}]
    writer = make_job({"sites": {site.origin: access}, "credentials": ["shop"], "steps": steps})
    [login] = demand_of(quick, settings).logins
    Seats(store, "worker").mark("batch", [login.version], Kind.ACCEPTED, "an earlier run")

    waiting = asyncio.create_task(attempts.see_through(work("slow"), slow))
    writing = asyncio.create_task(attempts.see_through(work("writer"), writer))
    await asyncio.to_thread(until, lambda: is_waiting.is_set() and site.writes)
    rejected = await attempts.see_through(work("quick"), quick)
    may_answer.set()
    assert (await writing)["status"] == "succeeded"
    assert f"in run {rejected['run_id']}" in (await waiting)["reason"]
    assert [request.path for request in site.writes] == ["/order", "/login"]


async def test_a_fault_in_cordon_is_a_failed_run_whose_reason_is_redacted(attempts, make_job, monkeypatch):
    async def start(session):
        session.record.redactor.add_secret("hunter2-hunter2")
        raise KeyError("hunter2-hunter2")

    monkeypatch.setattr(Session, "start", start)
    monkeypatch.setattr("orchestrator.fleet.attempts.BACK_OFF", ())
    job = make_job({"sites": {"portal.test": "read"}, "steps": [{"goto": "/"}]})
    result = await attempts.see_through(work("row"), job)
    assert (result["status"], bool(result["run_id"])) == ("failed", True)
    assert "KeyError" in result["reason"]
    assert "hunter2" not in result["reason"]


def test_a_row_whose_worker_was_lost_reports_what_it_sent(store, tmp_path):
    store.begin_run("lost", job="order", key="R-1", inputs={}, run_dir=tmp_path, work="row")
    store.commit_sending("lost", Write("w1", "POST", "https://portal.test/orders", []))
    store.liveness.release("lost")
    result = result_in_the_ledger(store, "row", {})
    assert (result["status"], [write["state"] for write in result["writes"]]) == ("uncertain", ["sending"])


async def test_cancelling_ends_the_running_and_the_waiting(make_settings, store, make_job, site):
    site.route("GET /")(site.hang)
    attempts = Attempts(RunOptions(make_settings(site_parallel=1)), store, "worker")
    job = make_job({"sites": {site.origin: "read"}, "steps": [{"goto": "/"}]})
    both = asyncio.gather(*(attempts.see_through(work(name), job) for name in "ab"))
    await asyncio.to_thread(until, lambda: site.requests)
    attempts.cancel_all()
    assert [result["status"] for result in await both] == ["cancelled"] * 2
    assert len(site.requests) == 1
