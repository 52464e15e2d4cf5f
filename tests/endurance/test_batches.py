"""A batch whose database fails under it."""

import contextlib
import signal
import sqlite3

import pytest

from orchestrator.fleet.attempts import Attempts
from orchestrator.fleet.work import Work
from orchestrator.session.session import RunOptions
from orchestrator.store import Store
from orchestrator.vault import Vault
from tests.endurance.shop import Moment, Shop
from tests.support.fleet import Machine, until

BATCH = ("batch", "job.yaml", "--input", "requisition=R-1", "--json")


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def machine(tmp_path, sandbox_image, shop):
    with Machine(tmp_path, CORDON_WORKER_TIMEOUT="1") as machine:
        Vault(machine.settings).set(shop.credential)
        machine.write_job("job.yaml", shop.job())
        yield machine


def test_a_row_whose_end_the_queue_could_not_record_is_reported_and_not_repeated(machine, shop):
    def on_the_queue(statement):
        with contextlib.closing(sqlite3.connect(machine.folder / "home/cordon.db.queue")) as queue:
            queue.execute(statement)

    shop.hooks["R-1", Moment.DURING] = lambda: on_the_queue(
        "CREATE TRIGGER no_room BEFORE UPDATE ON workflow_status "
        "WHEN NEW.status IN ('SUCCESS', 'ERROR') BEGIN SELECT RAISE(FAIL, 'no room'); END"
    )
    batch = machine.start(*BATCH)
    batch.says("no room")
    on_the_queue("DROP TRIGGER no_room")
    until(lambda: batch.popen.poll() is not None, 30)
    assert (batch.ended().statuses, shop.orders) == (["succeeded"], ["R-1"])


async def test_an_ending_that_a_run_could_not_record_is_recorded_later(settings, make_job, shop, monkeypatch):
    monkeypatch.setattr("orchestrator.store.database.PATIENCE", 0.2)
    Vault(settings).set(shop.credential)
    with contextlib.closing(Store.open(settings)) as store:
        other = sqlite3.connect(settings.home / "cordon.db", check_same_thread=False)
        shop.hooks["R-1", Moment.AFTER] = lambda: other.execute("BEGIN IMMEDIATE")
        finish_run = Store.finish_run

        def unlock_after(*arguments):
            with contextlib.closing(other):
                finish_run(*arguments)

        monkeypatch.setattr(Store, "finish_run", unlock_after)
        work = Work(id="row", scope="batch", job_file="", inputs={})
        job = make_job(shop.job(), {"requisition": "R-1"})
        result = await Attempts(RunOptions(settings), store, "worker").see_through(work, job)
        assert (result["status"], store.find_run("last").status) == ("succeeded", "succeeded")


def test_a_second_signal_ends_a_batch_that_waits_for_its_database(machine, shop):
    (machine.folder / "hasty.py").write_text(
        "from orchestrator.cli import main, signals\nsignals.LAST_CHANCE = 0.5\nmain()"
    )
    with contextlib.ExitStack() as stack:

        def lock():
            other = sqlite3.connect(machine.folder / "home/cordon.db", check_same_thread=False)
            stack.callback(other.close)
            other.execute("BEGIN IMMEDIATE")

        shop.hooks["R-1", Moment.DURING] = lock
        batch = machine.start(*BATCH, module="hasty")
        until(lambda: shop.orders)
        batch.popen.send_signal(signal.SIGINT)
        batch.says("Stopping once")
        batch.popen.send_signal(signal.SIGINT)
        assert batch.popen.wait(15) == 130
    assert "Stopped without waiting" in batch.log
