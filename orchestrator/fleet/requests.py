"""Runs that someone asks for now. They take their turn like any other, but stay in this process."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

from orchestrator.errors import RunEnded, Status
from orchestrator.fleet.items import STAND_IN_RUN_ID
from orchestrator.fleet.queue import once_reachable
from orchestrator.fleet.readiness import check_ready
from orchestrator.fleet.work import OUTSIDE_BATCHES, Work
from orchestrator.fleet.worker import Worker
from orchestrator.job import Job
from orchestrator.session.record import new_run_id
from orchestrator.store.job_files import keep_job_file

REQUEST_PREFIX = "request-"
MAX_PENDING = 1000


class Requests:
    def __init__(self, worker: Worker) -> None:
        self.pending: dict[str, tuple[Job, asyncio.Task[None]]] = {}
        self.is_open = asyncio.Event()
        self._worker = worker
        self._is_closing = False

    def prepare(self, job: Job, *, dry_run: bool) -> Work:
        """Blocks. Raises `SetupError` for whatever would keep the run from starting."""
        job.plan(self._worker.settings, STAND_IN_RUN_ID)
        check_ready(job, self._worker.settings)
        return Work(
            id=REQUEST_PREFIX + secrets.token_hex(8),
            scope=OUTSIDE_BATCHES,
            job_file=keep_job_file(self._worker.store, job.path, job.source),
            inputs=dict(job.given),
            dry_run=dry_run,
        )

    def start(self, work: Work, job: Job) -> None:
        if self._is_closing:
            raise RunEnded("`cordon serve` is stopping, and starts nothing new.")
        if len(self.pending) >= MAX_PENDING:
            raise RunEnded(f"{MAX_PENDING} runs are waiting already. For more, use `cordon batch`.")
        self.pending[work.id] = job, asyncio.create_task(self._see_through(work, job))

    @contextlib.asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        """For as long as the worker works. Leaving waits for all that was asked for."""
        self.is_open.set()
        yield
        self._is_closing = True
        if self.pending:
            await asyncio.wait([task for _, task in self.pending.values()])

    async def _see_through(self, work: Work, job: Job) -> None:
        store = self._worker.store
        try:
            try:
                await self.is_open.wait()
                result = await self._worker.do(work)
                status, reason = result["status"], result["reason"]
            except asyncio.CancelledError:
                status, reason = Status.CANCELLED, "It was cancelled before it started."
            if not await once_reachable(lambda: store.runs_of_work(work.id)):
                await once_reachable(
                    lambda: store.record_unstarted(new_run_id(), job.identity, work.id, status, reason)
                )
        finally:
            del self.pending[work.id]
