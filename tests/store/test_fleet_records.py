"""Cancelling, pruning, and what keeps queued work from sending twice."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from orchestrator.cli import main
from orchestrator.errors import RunEnded, SetupError, Status
from orchestrator.outcome import Outcome, Write, WriteState
from orchestrator.store.approvals import Approvals, LateApproval
from orchestrator.store.batches import Batches
from orchestrator.store.seats import Seats


def begin(store, run_id, key=None, **details):
    return store.begin_run(run_id, job="reorder", key=key, inputs={}, run_dir=f"/runs/{run_id}", **details)


def write(state=WriteState.APPROVED):
    return Write("request-1", "POST", "https://portal.test/orders", [], state)


def ask(store, run_id):
    details = {
        "job_file": "",
        "method": "POST",
        "url": "",
        "target": "",
        "fields": [],
        "notes": [],
        "valid": 60,
    }
    Approvals(store).ask(approval := LateApproval(id=run_id, asked_at=datetime.now(UTC), **details))
    return approval


def test_only_one_attempt_at_a_piece_of_work_can_send(store):
    for run_id, work in (("lost", "06:30"), ("again", "06:30"), ("next", "07:30")):
        begin(store, run_id, work=work)
    store.commit_sending("again", write())
    with pytest.raises(RunEnded, match="was not sent"):
        store.commit_sending("lost", write())
    store.commit_sending("next", write())


def test_a_cancelled_run_can_send_nothing_even_before_it_has_heard(store):
    begin(store, "run-1")
    store.cancel_run("run-1", by="me")
    with pytest.raises(RunEnded, match="may send nothing"):
        store.commit_sending("run-1", write())
    store.finish_run(Outcome(run_id="run-1", status=Status.CANCELLED, inputs={}, run_dir=""))
    with pytest.raises(SetupError, match="already ended"):
        store.cancel_run("run-1", by="me")


def test_workers_at_once_share_no_seat_and_no_approval(store):
    begin(store, "asked", key="R-1")
    approval = Approvals(store).approve(ask(store, "asked"), [], by="me")

    def take_seat(work):
        with Seats(store, work).turn(work, "scope") as (situation, wanted):
            if situation.taken["site"] < 3:
                wanted["site"] = 0.0
            return bool(wanted)

    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(take_seat, "abcdefgh")) == 3
        assert sum(threads.map(lambda run_id: Approvals(store).use(approval, run_id), "abcdefgh")) == 1


def test_resuming_goes_back_to_the_last_fresh_start_of_the_same_files(store):
    batches = Batches(store)
    batches.begin("monday", "a.csv", None, resume=False)
    tuesday = batches.begin("tuesday", "a.csv", None, resume=False)
    batches.begin("other", "b.csv", None, resume=False)
    assert [batches.begin(name, "a.csv", None, resume=True) for name in ("once", "twice")] == [tuesday] * 2


def test_pruning_forgets_no_key_and_keeps_what_a_person_will_need(store, database):
    folders = {}
    for name, key, status, writes in [
        ("read", None, Status.SUCCEEDED, []),
        ("ordered", "R-1", Status.SUCCEEDED, [write(WriteState.ANSWERED)]),
        ("lost", "R-2", Status.UNCERTAIN, [write(WriteState.UNCERTAIN)]),
        ("asking", "R-3", Status.NEEDS_HUMAN, [write(WriteState.HELD)]),
        ("going", "R-4", None, []),
    ]:
        folders[name] = database.home / "runs" / f"20200101-000000-{name}"
        folders[name].mkdir(parents=True)
        begin(store, folders[name].name, key)
        if status:
            store.finish_run(
                Outcome(run_id=folders[name].name, status=status, inputs={}, writes=writes, run_dir="")
            )
    ask(store, folders["asking"].name)

    def prune(age):
        environment = {"CORDON_HOME": str(database.home), "CORDON_DATABASE_URL": database.database_url}
        result = CliRunner().invoke(main, ["runs", "prune", "--older-than", age], env=environment)
        assert result.exit_code == 0, result.output
        return {name for name, folder in folders.items() if folder.exists()}

    assert prune("1h") == folders.keys()
    assert prune("0.001s") == {"lost", "asking", "going"}
    assert {run.key for run in store.recent_runs(9)} == {"R-1", "R-2", "R-3", "R-4"}
    assert begin(store, "rerun", "R-1").status is Status.SKIPPED


def test_two_people_who_answer_at_once_give_one_decision(store):
    begin(store, "asked", key="R-1")
    book, seen_by_both = Approvals(store), ask(store, "asked")
    book.approve(seen_by_both, [], by="ada")
    with pytest.raises(SetupError, match="it was approved"):
        book.deny(seen_by_both, by="bob")
    assert book.find("asked").decided_by == "ada"
