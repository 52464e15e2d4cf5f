"""One batch, from queueing its rows to the last result. It lives as long as its process does."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from orchestrator.errors import Status
from orchestrator.fleet.attempts import result_in_the_ledger
from orchestrator.fleet.demand import sites_of
from orchestrator.fleet.items import Item
from orchestrator.fleet.queue import once_reachable
from orchestrator.fleet.work import Result, Work, result_from_earlier, result_without_a_run
from orchestrator.fleet.worker import Worker
from orchestrator.session.record import new_run_id
from orchestrator.store import Run
from orchestrator.store.batches import BATCH_PREFIX, Batches, Stop
from orchestrator.store.job_files import keep_job_file
from orchestrator.store.reruns import refusal_after

_LOOK_AGAIN = 0.25  # Seconds
_OUTLIVED_ITS_WORKERS = Stop(Status.FAILED, "Each worker that took this row was lost before it ended.")


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    files: str  # What `resume` knows the batch by
    resume: bool = False
    max_cost: float | None = None
    dry_run: bool = False


def new_batch_id() -> str:
    return BATCH_PREFIX + new_run_id()


class Batch:
    """Its id is the name of its worker."""

    def __init__(self, items: Sequence[Item], options: BatchOptions, worker: Worker) -> None:
        self.id = worker.name
        self._items = items
        self._options = options
        self._worker = worker
        self._store = worker.store
        self._batches = Batches(worker.store)
        self._open: dict[str, int] = {}  # By the id of its work, the place of each item that has no result.
        self._stop_wanted: Stop | None = None

    @property
    def is_stopping(self) -> bool:
        return self._stop_wanted is not None

    @property
    def rows_at_once(self) -> str:
        """With the setting that holds it below `--parallel`, if one does."""
        settings, jobs = self._worker.settings, {id(item.job): item.job for item in self._items}.values()
        limits = {"": self._worker.parallel}
        if set.intersection(*(set(sites_of(job)) for job in jobs)):
            limits[" (CORDON_SITE_PARALLEL)"] = settings.site_parallel
        if set.intersection(*(set(job.credentials) for job in jobs)):
            limits[" (CORDON_CREDENTIAL_PARALLEL)"] = settings.credential_parallel
        setting, limit = min(limits.items(), key=lambda pair: pair[1])
        return f"{limit} at once{setting}"

    def begin(self) -> dict[int, Result]:
        """By their place, the results of the items that earlier runs have settled."""
        options = self._options
        since = self._batches.begin(self.id, options.files, options.max_cost, resume=options.resume)
        earlier = self._store.runs_in_the_way(
            {item.work_item for item in self._items}, since if options.resume else None
        )
        settled = {}
        for place, item in enumerate(self._items):
            if result := _settled_by(earlier.get(item.work_item, []), item):
                settled[place] = result
            else:
                self._open[f"{self.id}/{place + 1}"] = place
        return settled

    def stop(self) -> None:
        """The first call lets the running rows finish. A second cancels those on this machine."""
        if self.is_stopping:
            self._worker.attempts.cancel_all()
        self._stop_wanted = Stop(Status.CANCELLED, "Not run: the batch was cancelled.")

    async def results(self) -> AsyncIterator[list[tuple[int, Result]]]:
        """A few times a second, the items that have ended since, if any. The worker must be working."""
        adding = asyncio.ensure_future(once_reachable(self.add_rows))
        while self._open:
            if adding.done():
                adding.result()
            ended = await once_reachable(self._collect)
            for work in ended:
                del self._open[work]
            yield list(ended.values())
            if self._open:
                await asyncio.sleep(_LOOK_AGAIN)
        await adding
        await once_reachable(self._end)

    def _end(self) -> None:
        self._batches.stop(self.id, Stop(Status.CANCELLED, "Not run: the batch has ended."))
        self._worker.queues.forget(self._worker.queues.results(self.id))
        self._worker.queues.remove(self.id)

    def add_rows(self) -> None:
        """Blocks. `results` does this too, and no row is queued twice."""
        jobs = {id(item.job): item.job for item in self._items}
        files = {known: keep_job_file(self._store, job.path, job.source) for known, job in jobs.items()}
        lanes = {known: next(iter(sites_of(job)), "") for known, job in jobs.items()}
        dry_run = self._options.dry_run
        self._worker.queues.add(
            (
                Work(
                    id=work, scope=self.id, job_file=files[id(item.job)], inputs=item.inputs, dry_run=dry_run
                ),
                lanes[id(item.job)],
            )
            for work, item in [(work, self._items[place]) for work, place in list(self._open.items())]
        )

    def _collect(self) -> dict[str, tuple[int, Result]]:
        queues = self._worker.queues
        if self._stop_wanted:
            self._batches.stop(self.id, self._stop_wanted)
        if stop := self._batches.state(self.id).stop:
            queues.withdraw_waiting(self.id)
        # Forgotten a round after it was taken in, so that no failure in between can lose it.
        results = queues.results(self.id)
        queues.forget(results.keys() - self._open.keys())
        return {
            work: (self._open[work], result or self._result_of_unfinished(work, stop))
            for work, result in results.items()
            if work in self._open
        }

    def _result_of_unfinished(self, work: str, stop: Stop | None) -> Result:
        inputs = self._items[self._open[work]].inputs
        stop = stop or self._batches.state(self.id).stop or _OUTLIVED_ITS_WORKERS
        known = result_in_the_ledger(self._store, work, inputs)
        return known or result_without_a_run(stop.status, stop.reason, inputs)


def _settled_by(earlier: list[Run], item: Item) -> Result | None:
    if refusal := refusal_after(earlier):
        run = next(run for run in earlier if run.id == refusal.earlier_run)
        return result_from_earlier(run, refusal.status, refusal.reason, item.inputs)
    if done := next((run for run in earlier if run.status is Status.SUCCEEDED), None):
        return result_from_earlier(done, Status.SKIPPED, f"It succeeded in run {done.id}.", item.inputs)
    return None
