"""A database that is locked or frozen holds up no call for long."""

import contextlib
import signal

import pytest

from orchestrator.errors import RunEnded
from orchestrator.outcome import Write
from orchestrator.store import Store
from orchestrator.store.database import is_outage, take_turns
from orchestrator.store.job_files import find_job_file

ORDER = Write("w1", "POST", "https://portal.test/orders", [])


@pytest.fixture
def store(database, monkeypatch, tmp_path):
    monkeypatch.setattr("orchestrator.store.database.PATIENCE", 2.0 if database.database_url else 0.1)
    with contextlib.closing(Store.open(database)) as store:
        store.begin_run("a", job="j", key="R-1", inputs={}, run_dir=tmp_path)
        yield store


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_locked_file_can_be_opened_and_read_but_takes_no_write(store, database):
    with store.transaction(), contextlib.closing(Store.open(database)) as other:
        assert other.find_run("a").alive
        with pytest.raises(RunEnded, match="locked") as caught:
            other.commit_sending("a", ORDER)
        assert is_outage(caught.value)
    store.commit_sending("a", ORDER)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_frozen_server_is_given_up_on(store, postgres):
    try:
        with pytest.raises(RunEnded, match="no answer within") as caught, store.transaction() as db:
            postgres.send_signal(signal.SIGSTOP)
            take_turns(db, b"seats")
    finally:
        postgres.send_signal(signal.SIGCONT)
    assert is_outage(caught.value)
    store.commit_sending("a", ORDER)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_worker_that_freezes_in_a_transaction_loses_its_lock(store):
    with pytest.raises(RunEnded) as caught, store.transaction() as frozen:
        take_turns(frozen, b"seats")
        with store.transaction() as other:
            take_turns(other, b"seats")
            had_its_turn = True
    assert had_its_turn
    assert is_outage(caught.value)


def test_a_missing_row_is_no_outage_to_wait_for(store):
    with pytest.raises(RunEnded) as caught:
        find_job_file(store, "unknown")
    assert not is_outage(caught.value)
