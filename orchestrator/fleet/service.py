"""`serve` and `worker`: takes rows, scheduled times and approved work until it is told to stop."""

import asyncio
import contextlib
import logging
import socket
from datetime import UTC, datetime

from orchestrator.errors import CordonError, Status
from orchestrator.fleet.folder import Folder
from orchestrator.fleet.notifications import label_of, tell
from orchestrator.fleet.queue import Queued, once_reachable
from orchestrator.fleet.requests import Requests
from orchestrator.fleet.scheduler import Scheduler
from orchestrator.fleet.ticks import why_too_late
from orchestrator.fleet.work import OUTSIDE_BATCHES, Result, Work, result_without_a_run
from orchestrator.fleet.worker import Worker
from orchestrator.job import Job
from orchestrator.job.sections import Browser
from orchestrator.sandbox.image import Progress
from orchestrator.session.record import new_run_id
from orchestrator.store.approvals import Approvals
from orchestrator.store.batches import Stop
from orchestrator.store.database import cause_of
from orchestrator.store.records import ApprovalState
from orchestrator.store.seats import Seats

_LOOK_AGAIN = 1.0  # Seconds

_log = logging.getLogger("cordon")


def new_worker_id() -> str:
    return f"worker-{socket.gethostname()}-{new_run_id().rpartition('-')[2]}"


class Service:
    def __init__(self, worker: Worker, folder: Folder | None) -> None:
        self.requests = Requests(worker)
        self._worker = worker
        self._store = worker.store
        self._approvals = Approvals(worker.store)
        self._scheduler = folder and Scheduler(folder, worker.store, worker.queues)
        self._stopping = asyncio.Event()
        self._queued_approvals: set[str] = set()
        self._last_problem: str | None = None
        worker.on_result = lambda work, result: _log_result(work.id, result)

    def stop(self) -> None:
        """The first call lets the work in hand finish. A second cancels it."""
        if self._stopping.is_set():
            _log.info("Cancelling the runs in hand.")
            self._worker.attempts.cancel_all()
        else:
            _log.info("Stopping once the runs in hand (%d) have ended.", self._worker.attempts.running)
        self._stopping.set()

    async def run(self, progress: Progress) -> None:
        if self._scheduler:  # A rejected password gets one more try: the account may have been put right.
            Seats(self._store, self._worker.name).forget(OUTSIDE_BATCHES)
        async with self._worker.working(progress, Browser(), self._do), self.requests.taken():
            _log.info("%s is ready for %d runs at once.", self._worker.name, self._worker.parallel)
            if await once_reachable(self._worker.queues.holds_another_format):
                _log.warning("Work of another version of Cordon waits. Give all workers the same version.")
            while not self._stopping.is_set():
                await asyncio.to_thread(self._look)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), _LOOK_AGAIN)
        _log.info("Stopped.")

    def _look(self) -> None:
        problem = None
        try:
            self._requeue_approved()
            if self._scheduler:
                self._scheduler.look(datetime.now(UTC))
        except Exception as error:  # A folder or a database that is away for a while ends nothing.
            problem = str(error) if isinstance(error, CordonError) else cause_of(error)
            if problem != self._last_problem:
                _log.error("Nothing new can be queued: %s", problem)
        self._last_problem = problem

    def _requeue_approved(self) -> None:
        usable = {f"approved/{one.id}/{one.expires_at}": one for one in self._approvals.usable()}
        for name in usable.keys() - self._queued_approvals:
            approval = usable[name]
            run = self._store.find_run(approval.id)
            work = Work(
                id=name, scope=OUTSIDE_BATCHES, job_file=approval.job_file, inputs=run.inputs, approval=run.id
            )
            self._worker.queues.add([Queued(work, run.job)])
        self._queued_approvals = set(usable)

    async def _do(self, work: Work, job: Job) -> Result:
        if work.missed:
            await self._report(
                work, job, _failed(f"{work.missed}: `cordon serve` was down, or the file was broken.")
            )
        result = await self._worker.attempts.see_through(work, job, lambda: self._why_not_now(work, job))
        return await self._report(work, job, result)

    def _why_not_now(self, work: Work, job: Job) -> Stop | None:
        """Work may have waited long for its turn."""
        if work.approval:
            return why_not_approved(self._approvals, work.approval)
        if work.due and job.schedule:
            reason = why_too_late(job.schedule, datetime.fromisoformat(work.due), datetime.now(UTC))
            return Stop(Status.FAILED, reason) if reason else None
        return None

    async def _report(self, work: Work, job: Job, result: Result) -> Result:
        if not result["run_id"]:
            run_id = result["run_id"] = new_run_id()
            await once_reachable(
                lambda: self._store.record_unstarted(
                    run_id, job.identity, work.id, result["status"], result["reason"]
                )
            )
        _log_result(label_of(job), result)
        await asyncio.to_thread(tell, job, result)
        return result


def why_not_approved(approvals: Approvals, run_id: str) -> Stop | None:
    approval = approvals.left_by(run_id)
    if not approval or approval.state is not ApprovalState.APPROVED:
        return Stop(Status.SKIPPED, f"The approval for run {run_id} was used, replaced or taken back.")
    if approval.is_usable:
        return None
    return Stop(
        Status.NEEDS_HUMAN,
        f"The approval expired before its run could start. Renew it: cordon approvals approve {run_id}",
    )


def _failed(reason: str) -> Result:
    return result_without_a_run(Status.FAILED, reason, {})


def _log_result(label: str, result: Result) -> None:
    run = f" in run {result['run_id']}" if result["run_id"] else ""
    _log.info("%s: %s%s. %s", label, result["status"], run, result["reason"] or "")
