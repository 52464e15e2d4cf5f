"""This process's share of the work: it takes from the queues, and runs as many at once as it can hold."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from orchestrator.approval.approval import Approver
from orchestrator.errors import CordonError, Status
from orchestrator.fleet.attempts import Attempts
from orchestrator.fleet.queue import Queues, once_reachable
from orchestrator.fleet.upkeep import Upkeep
from orchestrator.fleet.work import OUTSIDE_BATCHES, Result, Work, result_without_a_run
from orchestrator.job import Job
from orchestrator.job.sections import Browser
from orchestrator.sandbox import engine
from orchestrator.sandbox.image import Progress, ensure_image
from orchestrator.session.session import RunOptions, Session
from orchestrator.session.spares import Spares
from orchestrator.settings import Settings
from orchestrator.store import Store
from orchestrator.store.job_files import find_job_file

RUNS_PER_CORE = 2  # A run spends about half its time waiting, for a site or for the model.
MEMORY_PER_RUN = 750_000_000
_THREADS_PER_RUN = 4

_log = logging.getLogger("cordon")

type Doer = Callable[[Work, Job], Coroutine[Any, Any, Result]]


def capacity() -> int:
    """How many runs the machine that Docker is on can hold."""
    with engine.explained("describe its machine"):
        machine = engine.connect().info()
    return max(1, min(int(machine["NCPU"]) * RUNS_PER_CORE, int(machine["MemTotal"]) // MEMORY_PER_RUN))


class Worker:
    def __init__(
        self,
        name: str,
        settings: Settings,
        store: Store,
        parallel: int,
        approver: Approver | None = None,
        attend: Callable[[Session], Approver] | None = None,
    ) -> None:
        self.name = name
        self.settings = settings
        self.store = store
        self.parallel = parallel
        self.queues = Queues(store.engine.url)
        self.upkeep = Upkeep(name, store, self.queues, settings.worker_timeout)
        self._spares = Spares(settings)
        self.attempts = Attempts(
            RunOptions(settings, approver, spares=self._spares, attend=attend), store, name
        )
        self.on_result: Callable[[Work, Result], None] = lambda _work, _result: None
        self._places = asyncio.Semaphore(parallel)  # Each queue has its own limit. This is for all of them.
        self._job = functools.lru_cache(maxsize=256)(lambda digest: Job.parse(*find_job_file(store, digest)))

    @contextlib.asynccontextmanager
    async def working(
        self, progress: Progress, browser: Browser, do_standing: Doer | None = None
    ) -> AsyncIterator[None]:
        """Given `do_standing`, it takes all work. Else it is a batch, and takes its own rows.

        `browser` is what its first spare is to be like.
        """
        self._do_standing = do_standing
        # asyncio's own pool has six threads on two cores. Calls that wait for the database would fill it,
        # and no container could be removed meanwhile.
        asyncio.get_running_loop().set_default_executor(
            ThreadPoolExecutor(_THREADS_PER_RUN * (self.parallel + 1))
        )
        await asyncio.to_thread(lambda: self._ensure_image(progress))
        async with contextlib.AsyncExitStack() as stack:
            self._spares.prepare(browser)
            stack.push_async_callback(self._spares.close)
            await asyncio.to_thread(self.upkeep.join)
            stack.push_async_callback(asyncio.to_thread, self.upkeep.leave)
            queue, per_lane = (
                (OUTSIDE_BATCHES, 1) if do_standing else (self.name, self.settings.site_parallel)
            )
            await self.queues.open(
                self.name, self.do, queue, only=not do_standing, per_worker=self.parallel, per_lane=per_lane
            )
            stack.push_async_callback(self._close_queues)
            self.upkeep.start()
            yield

    async def _close_queues(self) -> None:
        self.upkeep.chores = []
        await self.queues.close(drain=bool(self._do_standing or self.attempts.running))

    def _ensure_image(self, progress: Progress) -> None:
        with engine.explained("find the browser's image"):
            ensure_image(engine.connect(), self.settings, progress)

    async def do(self, work: Work) -> Result:
        async with self._places:
            try:
                job = (await once_reachable(lambda: self._job(work.job_file))).with_inputs(work.inputs)
                if self._do_standing and work.scope == OUTSIDE_BATCHES:
                    return await self._do_standing(work, job)
                result = await self.attempts.see_through(work, job)
            except Exception as error:  # One row's fault must not cost the others theirs.
                reason = str(error) if isinstance(error, CordonError) else f"A fault in Cordon: {error!r}"
                _log.error("%s: %s", work.id, reason)
                result = result_without_a_run(Status.FAILED, reason, work.inputs)
        self.on_result(work, result)
        return result
