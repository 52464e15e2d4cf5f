"""One batch, from queueing its rows to the last result. It lives as long as its process does."""

import asyncio
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from orchestrator.errors import Status
from orchestrator.fleet.attempts import result_in_the_ledger
from orchestrator.fleet.demand import sites_of
from orchestrator.fleet.items import Item
from orchestrator.fleet.queue import Queued, once_reachable
from orchestrator.fleet.work import Result, Work, result_from_earlier, result_without_a_run
from orchestrator.fleet.worker import Worker
from orchestrator.session.record import new_run_id
from orchestrator.store import Run
from orchestrator.store.batches import BATCH_PREFIX, Batches, Stop
from orchestrator.store.job_files import keep_job_file
from orchestrator.store.reruns import refusal_after

_LOOK_AGAIN = 0.25  # Seconds
_QUEUED_AHEAD = 200  # Rows of a lane. Each look at the queue takes time for all that it holds.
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
        self._jobs = {id(item.job): item.job for item in items}
        self._lanes = {known: next(iter(sites_of(job)), "") for known, job in self._jobs.items()}
        self._job_files: dict[int, str] = {}
        self._unqueued: dict[str, deque[int]] = defaultdict(deque)  # By lane, the places of items
        self._queued: dict[str, int] = {}  # By the id of its work, the place of each that has no result
        self._stop_wanted: Stop | None = None

    @property
    def is_stopping(self) -> bool:
        return self._stop_wanted is not None

    @property
    def rows_at_once(self) -> str:
        """With the setting that holds it below `--parallel`, if one does."""
        settings, jobs = self._worker.settings, self._jobs.values()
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
                self._unqueued[self._lanes[id(item.job)]].append(place)
        self._job_files = {
            known: keep_job_file(self._store, job.path, job.source) for known, job in self._jobs.items()
        }
        return settled

    def stop(self) -> None:
        """The first call lets the running rows finish. A second cancels those on this machine."""
        if self.is_stopping:
            self._worker.attempts.cancel_all()
        self._stop_wanted = Stop(Status.CANCELLED, "Not run: the batch was cancelled.")

    async def results(self) -> AsyncIterator[Iterable[tuple[int, Result]]]:
        """A few times a second, the items that have ended since, if any. The worker must be working."""
        while self._queued or self._unqueued:
            stop = await once_reachable(self._stop)
            if stop:
                unqueued, self._unqueued = self._unqueued, {}
                yield self._not_run(chain(*unqueued.values()), stop)
            else:
                await once_reachable(self._top_up)
            ended = await once_reachable(partial(self._collect, stop))
            yield [(self._queued.pop(work), result) for work, result in ended.items()]
            if self._queued:
                await asyncio.sleep(_LOOK_AGAIN)
        await once_reachable(self._end)

    def _end(self) -> None:
        self._batches.stop(self.id, Stop(Status.CANCELLED, "Not run: the batch has ended."))
        self._worker.queues.forget(self._worker.queues.results(self.id))
        self._worker.queues.remove(self.id)

    def _stop(self) -> Stop | None:
        if self._stop_wanted:
            self._batches.stop(self.id, self._stop_wanted)
        return self._batches.state(self.id).stop

    def _not_run(self, places: Iterable[int], stop: Stop) -> Iterator[tuple[int, Result]]:
        for place in places:
            yield place, result_without_a_run(stop.status, stop.reason, self._items[place].inputs)

    def _top_up(self) -> None:
        """Safe to repeat: the queue leaves out work that it knows."""
        most = self._worker.settings.site_parallel + _QUEUED_AHEAD
        held = Counter(self._lanes[id(self._items[place].job)] for place in self._queued.values())
        entries = [
            Queued(self._work(place), lane, place + 1)
            for lane, places in self._unqueued.items()
            for place in islice(places, most - held[lane])
        ]
        self._worker.queues.add(entries)
        for work, lane, _ in entries:
            self._queued[work.id] = self._unqueued[lane].popleft()
            if not self._unqueued[lane]:
                del self._unqueued[lane]

    def _work(self, place: int) -> Work:
        item = self._items[place]
        return Work(
            id=f"{self.id}/{place + 1}",
            scope=self.id,
            job_file=self._job_files[id(item.job)],
            inputs=item.inputs,
            dry_run=self._options.dry_run,
        )

    def _collect(self, stop: Stop | None) -> dict[str, Result]:
        queues = self._worker.queues
        if stop:
            queues.withdraw_waiting(self.id)
        # Forgotten a round after it was taken in, so that no failure in between can lose it.
        results = queues.results(self.id)
        queues.forget(results.keys() - self._queued.keys())
        return {
            work: result or self._result_of_unfinished(work, stop)
            for work, result in results.items()
            if work in self._queued
        }

    def _result_of_unfinished(self, work: str, stop: Stop | None) -> Result:
        inputs = self._items[self._queued[work]].inputs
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
