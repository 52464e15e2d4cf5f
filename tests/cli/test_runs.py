import getpass
import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from orchestrator.cli.runs import runs
from orchestrator.errors import SetupError, Status
from orchestrator.outcome import Outcome, Write, WriteState
from orchestrator.settings import load_settings
from orchestrator.store import Store

HOSTILE = "[bold]x[/oops]\x1b[2J\u202e"
SHOWN = r"[bold]x[/oops]\x1b[2J\u202e"


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("CORDON_HOME", str(tmp_path))
    monkeypatch.delenv("CORDON_DATABASE_URL", raising=False)
    store = Store.open(load_settings())
    yield store
    store.close()


def cordon_runs(*arguments):
    return CliRunner().invoke(runs, arguments, catch_exceptions=False)


def begin(store, run_id):
    return store.begin_run(run_id, job="reorder", key=HOSTILE, inputs={"part": HOSTILE}, run_dir=Path("/r"))


def order(store, run_id, status=Status.UNCERTAIN, state=WriteState.UNCERTAIN):
    begin(store, run_id)
    write = Write("w1", "POST", "https://portal.test/orders", [("note", HOSTILE)], approver="ann")
    store.commit_sending(run_id, write)
    writes = [replace(write, state=state)]
    store.finish_run(Outcome(run_id=run_id, status=status, inputs={}, writes=writes, run_dir=Path("/r")))


def test_no_runs():
    assert "No runs yet" in cordon_runs().stdout
    assert cordon_runs("--json").stdout == ""


def test_the_list_is_newest_first(store):
    order(store, "run-1")
    begin(store, "run-2")
    _, second, first = (line.split() for line in cordon_runs().stdout.splitlines())
    assert (second[0], second[4]) == ("run-2", "refused")
    assert first[4:] == ["uncertain", "1", "reorder", f"({SHOWN})"]
    listed = [json.loads(line) for line in cordon_runs("--json").stdout.splitlines()]
    assert [(run["run_id"], run["status"]) for run in listed] == [
        ("run-2", "uncertain"),
        ("run-1", "uncertain"),
    ]


def test_show_keeps_page_text_as_text_and_names_the_remedy(store):
    order(store, "run-1")
    shown = cordon_runs("show", "run").stdout
    for expected in f"note = {SHOWN}", "uncertain, approved by ann", "cordon runs resolve run-1 --sent":
        assert expected in shown
    assert "\x1b" not in shown
    assert json.loads(cordon_runs("show", "--json").stdout)["writes"][0]["fields"] == [["note", HOSTILE]]


@pytest.mark.parametrize(("flag", "rerun"), [("--sent", Status.SKIPPED), ("--not-sent", None)])
def test_resolve(store, flag, rerun):
    order(store, "run-1")
    assert SHOWN in cordon_runs("resolve", "last", flag).stdout
    assert f"by {getpass.getuser()}" in cordon_runs("show", "run-1").stdout
    refusal = begin(store, "run-2")
    assert (refusal and refusal.status) == rerun


def test_not_sent_warns_of_a_write_that_was_answered(store):
    order(store, "run-1", Status.FAILED, WriteState.ANSWERED)
    assert "sends that again" in cordon_runs("resolve", "run-1", "--not-sent").stderr


@pytest.mark.parametrize("flags", [[], ["--sent", "--not-sent"]])
def test_resolve_needs_one_answer(store, flags):
    order(store, "run-1")
    assert cordon_runs("resolve", "run-1", *flags).exit_code == 2
    assert store.find_run("run-1").resolution is None


def test_a_run_that_succeeded_cannot_be_freed(store):
    order(store, "run-1", Status.SUCCEEDED, WriteState.ANSWERED)
    with pytest.raises(SetupError, match="nothing to resolve"):
        cordon_runs("resolve", "run-1", "--not-sent")
