import asyncio
import contextlib

import sqlalchemy as sa

from orchestrator.fleet.queue import Queued, Queues
from orchestrator.fleet.work import Work
from orchestrator.settings import load_settings
from orchestrator.store import Store
from tests.support.fleet import until


async def test_work_whose_ending_was_lost_is_queued_again_and_work_in_hand_is_not(tmp_path):
    begun, may_end = [], asyncio.Event()

    async def do(work):
        begun.append(work.id)
        if work.id == "in hand":
            await may_end.wait()
        return {"status": "succeeded"}

    async def ended(name):
        await asyncio.to_thread(until, lambda: name in queues.results("batch"), 30)

    with contextlib.closing(Store.open(load_settings(home=tmp_path))) as store:
        queues = Queues(store.engine.url)
        await queues.open("worker", do, "batch", only=True, per_worker=2, per_lane=2)
        try:
            works = [Work(id=name, scope="batch", job_file="", inputs={}) for name in ("in hand", "lost")]
            await asyncio.to_thread(queues.add, [Queued(work, "site") for work in works])
            await ended("lost")
            with queues._engine.begin() as db:  # As DBOS leaves it when the disk is full.
                forget = "UPDATE workflow_status SET status = 'PENDING' WHERE workflow_uuid = 'lost'"
                db.execute(sa.text(forget))
            for _ in range(2):
                await asyncio.to_thread(queues.requeue_dropped)
            await ended("lost")
            assert sorted(begun) == ["in hand", "lost", "lost"]
        finally:
            may_end.set()
            await queues.close(drain=True)
