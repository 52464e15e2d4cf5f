"""Whatever breaks, traffic stops and nothing is left behind."""

import asyncio
import os
import signal
import threading
from pathlib import Path

import psutil
import pytest

from orchestrator import CordonError, Job, open_session
from orchestrator.sandbox import container, engine, image
from proxy_addons.policy import Rule
from tests.support.commands import (
    containers_of,
    eventually,
    finished,
    inside,
    is_running,
    outcome_of,
    start_cordon,
)

POLLS = "<h1>Polling</h1><script>setInterval(() => fetch('/poll'), 20)</script>"


def is_gone(session):
    return not engine.connect().containers(all=True, filters={"name": container.name_of(session.run_id)})


@pytest.fixture
def waiting_run(site, settings, make_job):
    """A real `cordon run`, waiting for a page that never comes, with all of its processes."""
    arrived = threading.Event()
    site.route("GET /slow")(lambda _: (arrived.set(), site.hang()))
    job = make_job({"sites": {site.origin: "read"}, "steps": [{"goto": "/slow"}]})
    run = start_cordon(settings, "run", job.path, "--json", ANTHROPIC_API_KEY="sk-ant-not-for-children")
    assert arrived.wait(60)
    yield run, psutil.Process(run.pid).children(recursive=True)
    run.kill()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_a_signal_leaves_no_container_and_no_process(waiting_run, ending):
    run, children = waiting_run
    (own_container,) = containers_of(run.pid)
    assert len(children) == 2, "the nursery and the gate"
    assert not any("ANTHROPIC_API_KEY" in child.environ() for child in children)
    sockets = {
        Path(found.laddr).parent
        for child in children
        for found in child.net_connections("unix")
        if "cordon-" in found.laddr
    }
    assert sockets, own_container

    (os.killpg if ending is signal.SIGINT else os.kill)(run.pid, ending)  # Ctrl-C goes to the whole group.
    done = finished(run)

    if ending is not signal.SIGKILL:
        assert (done.returncode, outcome_of(done)["status"]) == (130, "cancelled")
        assert containers_of(run.pid) == []
    eventually(lambda: not containers_of(run.pid) and not any(map(is_running, children)), seconds=20)
    assert not any(folder.exists() for folder in sockets)


def test_a_crashed_browser_gives_one_message(waiting_run):
    run, _ = waiting_run
    api = engine.connect()
    kill = """for p in /proc/[0-9]*; do
        grep -qs 'remote-debugging-pip[e]' $p/cmdline && ! grep -qs type= $p/cmdline && kill -9 ${p#/proc/}
    done"""
    api.exec_start(api.exec_create(containers_of(run.pid)[0], ["sh", "-c", kill]), detach=True)
    done = finished(run)
    assert done.returncode == 1
    assert "the browser stopped" in outcome_of(done)["reason"]
    assert containers_of(run.pid) == []


def kill_the_gate(session):
    os.kill(session._sandbox._gate_pid, signal.SIGKILL)


def fill_the_disk(session):
    log = str(session.run_dir / "audit.jsonl")
    (descriptor,) = [file.fd for file in psutil.Process().open_files() if file.path == log]
    with Path("/dev/full").open("wb") as full:
        os.dup2(full.fileno(), descriptor)


@pytest.mark.parametrize(
    ("fault", "reason"), [(kill_the_gate, "the gate stopped"), (fill_the_disk, "No space left")]
)
async def test_a_fault_on_the_host_stops_traffic(site, settings, make_job, fault, reason):
    site.page("/", POLLS)
    async with open_session(make_job({"sites": {site.origin: "read"}}), settings=settings) as session:
        await asyncio.to_thread(eventually, lambda: len(site.requests) > 3)
        fault(session)
        with pytest.raises(CordonError):
            await session.driver.navigate(site.url("/after"))
        await asyncio.to_thread(eventually, lambda: is_gone(session))
    assert "/after" not in [request.path for request in site.requests]
    assert session.outcome.status == "failed"
    assert reason in session.outcome.reason


async def test_an_exception_in_an_addon_stops_traffic(site, settings, make_job, monkeypatch):
    plan = Job.plan

    def plan_with_a_rule_that_raises(*arguments):
        sound = plan(*arguments)
        vars(sound.policy.sites[0])["reads"] = (Rule("POST", path=None),)
        return sound

    monkeypatch.setattr(Job, "plan", plan_with_a_rule_that_raises)
    site.page("/", "<form method=post><button>Send</button></form>")
    async with open_session(make_job({"sites": {site.origin: "write"}}), settings=settings) as session:
        with pytest.raises(CordonError):
            await session.driver.press("Tab Enter")
        await asyncio.to_thread(eventually, lambda: is_gone(session))
    assert [str(request) for request in site.requests] == ["GET /"]
    assert "a fault in the gate: AttributeError" in session.outcome.reason


def test_a_container_whose_owner_died_before_starting_it_is_reaped(settings, monkeypatch):
    api, name = engine.connect(), image.image_name(settings)
    alive = container.create(api, name, f"alive-{os.getpid()}", [], "UTC")
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 2**22 + 1)  # Above any real process id.
        orphan = container.create(api, name, "orphan-" + alive[:12], [], "UTC")
    try:
        container.reap(api)
        left = {found["Id"] for found in api.containers(all=True)}
        assert (alive in left, orphan in left) == (True, False)
    finally:
        container.remove(api, alive)


async def test_the_relay_leaves_when_the_wire_falls_silent(site, settings, make_job):
    hasty = (
        "from sandbox_image import framing, relay; import os; framing.DEAD_AFTER = framing.PING_EVERY = 0.2;"
    )
    silent_wire = "os.dup2(os.pipe()[0], 0); framing.DOWNLOAD_FOLDER += '2'; relay.PROXY_ADDRESS = ('', 0);"
    async with open_session(make_job({"sites": {site.origin: "read"}}), settings=settings) as session:
        script = f"{hasty}{silent_wire}relay.Relay(os.pipe()).run(); print('left')"
        assert await asyncio.to_thread(inside, session, "timeout", "20", "python3", "-c", script) == "left\n"
