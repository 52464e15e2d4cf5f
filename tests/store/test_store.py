import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy as sa

from orchestrator.errors import RunEnded, SetupError, Status
from orchestrator.outcome import Outcome, Usage, Write, WriteState
from orchestrator.store import Resolution
from orchestrator.store.database import open_database

ORDER = Write("w1", "POST", "https://portal.test/orders", [("part", "X-42")], WriteState.APPROVED, "rule")


def begin(store, run_id, key="REQ-1", **more):
    return store.begin_run(run_id, **{"job": "j", "key": key, "inputs": {}, "run_dir": Path("/r")} | more)


def finish(store, run_id, status, **more):
    store.finish_run(Outcome(run_id=run_id, status=status, inputs={}, run_dir=Path("/r"), **more))


def send(store, run_id, then, write=ORDER):
    store.commit_sending(run_id, write, "fingerprint")
    store.record_write(run_id, replace(write, state=then))


def test_a_run_and_its_writes_are_remembered(store):
    assert begin(store, "a", inputs={"price": Decimal("1.10"), "odd": "\0\ud800"}) is None
    store.record_write("a", replace(ORDER, state=WriteState.HELD))
    store.commit_sending("a", ORDER)
    writes = [replace(ORDER, state=WriteState.ANSWERED, status=302), replace(ORDER, request_id="w0")]
    finish(store, "a", Status.SUCCEEDED, writes=writes, reason="odd \0\ud800", usage=Usage(cost=0.25))
    run = store.find_run("a")
    assert (run.status, run.writes, run.cost, run.alive) == (Status.SUCCEEDED, writes, 0.25, False)
    assert (run.inputs, run.reason) == ({"price": "1.10", "odd": "\0\ud800"}, "odd \\x00\\ud800")
    assert run.started_at < run.ended_at

    assert begin(store, "b").status is Status.SKIPPED
    assert (store.find_run("last").status, store.find_run("last").refused_for) == (Status.SKIPPED, "a")
    assert begin(store, "c", key="REQ-2") is None
    assert [run.id for run in store.recent_runs(2)] == ["c", "b"]


def test_a_dry_run_marks_no_key_is_never_refused_and_sends_nothing(store):
    begin(store, "dry", dry_run=True)
    with pytest.raises(RunEnded, match="dry run"):
        store.commit_sending("dry", ORDER)
    finish(store, "dry", Status.SUCCEEDED)
    assert begin(store, "real") is None
    finish(store, "real", Status.SUCCEEDED)
    assert begin(store, "dry again", dry_run=True) is None


@pytest.mark.parametrize("key", ["REQ-1", None])
@pytest.mark.parametrize("resolution", Resolution)
def test_uncertain_blocks_until_it_is_resolved(store, key, resolution):
    begin(store, "a", key)
    send(store, "a", WriteState.UNCERTAIN)
    finish(store, "a", Status.UNCERTAIN)
    for rerun in "bc":
        refusal = begin(store, rerun, key)
        assert (refusal.status, refusal.earlier_run) == (Status.UNCERTAIN, "a")
    with pytest.raises(SetupError, match="because of run a"):
        store.resolve_run("last", resolution, by="ann")
    assert store.resolve_run("a", resolution, by="ann").resolved_by == "ann"
    if key and resolution is Resolution.SENT:
        assert begin(store, "d", key).status is Status.SKIPPED
    else:
        assert begin(store, "d", key) is None
        store.commit_sending("d", ORDER)


def test_an_unsent_write_frees_the_key_unless_another_has_left(store):
    for run_id in "abc":
        begin(store, run_id)
    send(store, "a", WriteState.UNSENT)
    send(store, "b", WriteState.ANSWERED)
    send(store, "b", WriteState.UNSENT, replace(ORDER, request_id="w2"))
    with pytest.raises(RunEnded, match="same key"):
        store.commit_sending("c", ORDER)
    assert store.find_run("c").writes == []


@pytest.mark.parametrize("late", [WriteState.HELD, WriteState.APPROVED, WriteState.ABANDONED])
def test_a_late_report_does_not_undo_sending(store, late):
    begin(store, "a")
    send(store, "a", late)
    with pytest.raises(RunEnded, match="left once already"):
        store.commit_sending("a", ORDER)
    finish(store, "a", Status.CANCELLED)
    assert begin(store, "b").status is Status.UNCERTAIN


def test_a_run_that_is_over_sends_nothing(store):
    begin(store, "a")
    finish(store, "a", Status.CANCELLED)
    with pytest.raises(RunEnded, match="over"):
        store.commit_sending("a", ORDER)


def test_finding_a_run(store):
    for run_id in "ab", "abc", "xyz":
        begin(store, run_id)
    assert [store.find_run(name).id for name in ("ab", "x", "last")] == ["ab", "xyz", "xyz"]
    for name, message in ("a", "several runs"), ("%", "no run"), ("", "no run"):
        with pytest.raises(SetupError, match=message):
            store.find_run(name)


def test_a_database_error_ends_the_run(store, database):
    begin(store, "a")
    engine = open_database(database)
    with engine.begin() as connection:
        connection.execute(sa.text("DROP TABLE writes"))
    engine.dispose()
    with pytest.raises(RunEnded, match=r"database .* failed: .*writes"):
        store.commit_sending("a", ORDER)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_an_answer_and_an_ending_outlast_a_restart_in_mid_transaction(store, postgres):
    def restart(*_):
        postgres.stop()
        postgres.start()

    begin(store, "a")
    store.commit_sending("a", ORDER)
    sa.event.listen(store.engine, "after_cursor_execute", restart, once=True)
    store.record_write("a", replace(ORDER, state=WriteState.ANSWERED))
    sa.event.listen(store.engine, "commit", restart, once=True)
    finish(store, "a", Status.SUCCEEDED)
    run = store.find_run("a")
    assert (run.status, [write.state for write in run.writes]) == (Status.SUCCEEDED, [WriteState.ANSWERED])


def test_threads_share_a_store(store):
    def whole_run(run_id):
        assert begin(store, run_id, key=None) is None
        send(store, run_id, WriteState.ANSWERED)
        finish(store, run_id, Status.SUCCEEDED)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(whole_run, map(str, range(24))))
    assert [run.status for run in store.recent_runs(99)] == [Status.SUCCEEDED] * 24


RUNNER = """
import sys
from pathlib import Path
from orchestrator.errors import RunEnded
from orchestrator.outcome import Write
from orchestrator.settings import load_settings
from orchestrator.store import Store

def reach(stage):
    print(stage, flush=True)
    input()

home, url, run_id, key = sys.argv[1:]
reach("imported")
store = Store.open(load_settings(home=home, database_url=url or None))
reach(store.begin_run(run_id, job="j", key=key or None, inputs={}, run_dir=Path(home)) or "begun")
try:
    store.commit_sending(run_id, Write("w1", "POST", "/orders", []))
except RunEnded:
    reach("stopped")
reach("sending")
"""


@pytest.fixture
def runner(database):
    """Starts a run in a process of its own, which waits to be advanced."""
    started = []

    def start(run_id, key):
        command = [
            sys.executable,
            "-c",
            RUNNER,
            database.home,
            database.database_url or "",
            run_id,
            key or "",
        ]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
        assert started[-1].stdout.readline() == b"imported\n"
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def advance(*processes):
    for process in processes:
        process.stdin.write(b"\n")
    return sorted(process.stdout.readline().decode().strip() for process in processes)


def test_of_processes_that_create_the_database_and_run_one_key_at_once_only_one_sends(runner):
    processes = [runner(run_id, "REQ-1") for run_id in "abc"]
    assert advance(*processes) == ["begun"] * 3
    assert advance(*processes) == ["sending", "stopped", "stopped"]


@pytest.mark.parametrize("key", ["REQ-1", None])
def test_a_run_killed_while_sending_is_uncertain(store, runner, key):
    process = runner("killed", key)
    assert advance(process) + advance(process) == ["begun", "sending"]
    assert bool(begin(store, "twin", key)) == bool(key)
    with pytest.raises(SetupError, match="still going"):
        store.resolve_run("killed", Resolution.NOT_SENT, by="ann")
    process.kill()
    process.wait()
    refusal = begin(store, "rerun", key)
    assert refusal.status is Status.UNCERTAIN
    assert "cordon runs resolve killed" in refusal.reason
    store.resolve_run("killed", Resolution.NOT_SENT, by="ann")
    assert begin(store, "after", key) is None
    store.commit_sending("after", ORDER)
    with pytest.raises(RunEnded, match="over"):
        store.commit_sending("killed", replace(ORDER, request_id="w2"))


def test_a_run_killed_before_sending_blocks_nothing(store, runner):
    process = runner("killed", "REQ-1")
    assert advance(process) == ["begun"]
    process.kill()
    process.wait()
    assert begin(store, "rerun") is None
    store.commit_sending("rerun", ORDER)
