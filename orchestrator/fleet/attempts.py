"""Runs one piece of work to its result: waits its turn, runs, and tries again where that is safe."""

import asyncio
import contextlib
import random
import socket
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import Any

from orchestrator.agent import AccountProblem
from orchestrator.errors import SetupError, Status
from orchestrator.fleet.demand import MODEL, demand_of
from orchestrator.fleet.manners import Demand, Go, decide
from orchestrator.fleet.queue import once_reachable
from orchestrator.fleet.retries import BACK_OFF, Observed, may_retry
from orchestrator.fleet.work import (
    OUTSIDE_BATCHES,
    Result,
    Work,
    result_from_earlier,
    result_of,
    result_without_a_run,
)
from orchestrator.job import Job
from orchestrator.job.node import JobError
from orchestrator.outcome import Outcome
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from orchestrator.store import Store
from orchestrator.store.batches import Batches, Stop
from orchestrator.store.reruns import refusal_after
from orchestrator.store.seats import Kind, Seats

_LOOK_AGAIN = 0.5  # Seconds, for a seat that another process may have given up

type LastCheck = Callable[[], Stop | None]  # Made in a thread, just before each attempt.


def result_in_the_ledger(store: Store, work: str, inputs: dict[str, Any]) -> Result | None:
    """The result of work that must not run again: the queue hands it out anew when its worker dies."""
    for run in store.runs_of_work(work):
        if run.status is Status.SUCCEEDED or run.has_sent or run.cancelled_by:
            status, reason = run.status or Status.CANCELLED, run.reason
            if run.status is None and (refusal := refusal_after([run])):
                status, reason = refusal.status, refusal.reason
            return result_from_earlier(run, status, reason, inputs, writes=run.writes)
    return None


@dataclass(eq=False)
class _Attempt:
    work: Work
    demand: Demand
    run: Run = field(init=False)
    observed: Observed = field(default_factory=Observed)
    signed_in: set[str] = field(default_factory=set)
    is_called_off: bool = False
    is_throttled: bool = False
    marking: list[asyncio.Task[None]] = field(default_factory=list)


class Attempts:
    def __init__(self, options: RunOptions, store: Store, worker: str) -> None:
        self._options = options
        self._store = store
        self._seats = Seats(store, worker)
        self._running: set[_Attempt] = set()
        self._changed = asyncio.Event()
        self._is_cancelled = False

    @property
    def running(self) -> int:
        return len(self._running)

    def cancel_all(self) -> None:
        self._is_cancelled = True
        for attempt in self._running:
            attempt.run.cancel()

    async def see_through(self, work: Work, job: Job, last_check: LastCheck = lambda: None) -> Result:
        cost = 0.0
        for pause in (*BACK_OFF, None):
            try:
                result, is_final = await self._attempt(work, job, last_check)
            except SetupError as error:
                result = result_without_a_run(Status.FAILED, str(error), work.inputs)
                is_final = isinstance(error, JobError)
                if pause is None:  # Such as Docker being down, which every other row would meet too.
                    await self._stop_batch(work, f"On {socket.gethostname()}: {error}")
            cost += result["usage"]["cost"]
            if is_final or pause is None:
                break
            await asyncio.sleep(pause * random.uniform(1, 1.5))
        result["usage"]["cost"] = cost
        return result

    async def _attempt(self, work: Work, job: Job, last_check: LastCheck) -> tuple[Result, bool]:
        """Its result, and whether that is final."""
        demand = demand_of(job, self._options.settings, alone=work.scope == OUTSIDE_BATCHES)
        cost = 0.0
        try:
            verdict = await self._wait_for_turn(work, demand)
            if settled := await once_reachable(
                lambda: result_in_the_ledger(self._store, work.id, work.inputs)
            ):
                return settled, True
            verdict = await once_reachable(last_check) or verdict
            if isinstance(verdict, Stop):
                return result_without_a_run(verdict.status, verdict.reason, work.inputs), True
            if demand.cost:
                job = replace(job, limits=replace(job.limits, cost=verdict.allowance))
            attempt = _Attempt(work, demand)
            outcome = await self._run(attempt, job)
            cost = outcome.usage.cost
            await once_reachable(lambda: self._make_sure_of_ending(work, outcome))
            if isinstance(attempt.run.session.cause, AccountProblem):
                await self._stop_batch(work, str(outcome.reason))
                return result_of(outcome), True
            is_called_off = attempt.is_called_off and not outcome.writes
            return result_of(outcome), not (is_called_off or may_retry(outcome, attempt.observed))
        finally:
            await once_reachable(lambda: self._seats.give_up(work.id, work.scope, cost))
            self._announce()

    def _make_sure_of_ending(self, work: Work, outcome: Outcome) -> None:
        """A run gives up on a database that is away. Left at that, its write would count as uncertain."""
        if any(run.id == outcome.run_id and not run.status for run in self._store.runs_of_work(work.id)):
            self._store.finish_run(outcome)

    async def _wait_for_turn(self, work: Work, demand: Demand) -> Go | Stop:
        def take_turn() -> Go | Stop | None:
            with self._seats.turn(work.id, work.scope) as (situation, wanted):
                if isinstance(verdict := decide(demand, situation), Go):
                    wanted |= dict.fromkeys(demand.seats, 0.0) | {work.scope: verdict.allowance}
                return verdict

        while True:
            changed = self._changed
            verdict = await once_reachable(take_turn)
            if self._is_cancelled:
                return Stop(Status.CANCELLED, "Not run: its worker was stopped.")
            if verdict:
                return verdict
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _LOOK_AGAIN)

    async def _run(self, attempt: _Attempt, job: Job) -> Outcome:
        def watch(event: str, fields: dict[str, Any]) -> None:
            self._observe(attempt, event, fields)

        work = attempt.work
        attempt.run = Run(job, replace(self._options, watcher=watch, dry_run=work.dry_run, work=work.id))
        self._running.add(attempt)
        try:
            if self._is_cancelled:
                attempt.run.cancel()
            outcome = await _outcome_of(attempt.run)
            if outcome.status is Status.SUCCEEDED:  # It may have had no need to sign in.
                unused = [one.version for one in attempt.demand.logins if one.name not in attempt.signed_in]
                self._mark(attempt, unused, Kind.ACCEPTED)
            return outcome
        finally:
            self._running.remove(attempt)
            await asyncio.gather(*attempt.marking)  # Before its seats are free for the next run.

    def _observe(self, attempt: _Attempt, event: str, fields: dict[str, Any]) -> None:
        observed = attempt.observed
        match event, fields:
            case "sign_in", {"name": name, "rejected": True}:
                observed.was_refused = True
                self._reject(attempt, name)
            case "sign_in", {"name": name, "error": None}:
                attempt.signed_in.add(name)
                self._mark(attempt, _versions(attempt, name), Kind.ACCEPTED)
            case "action", {"decision": "denied"}:
                observed.was_refused = True
            case "model_turn", _:
                observed.model_failed_last = False
            case "model_retry", {"reason": reason}:
                observed.model_failed_last = True
                if f"HTTP {HTTPStatus.TOO_MANY_REQUESTS}" in reason:
                    self._mark(attempt, [MODEL], Kind.THROTTLED)
            case "response", {"status": HTTPStatus.TOO_MANY_REQUESTS} if not attempt.is_throttled:
                attempt.is_throttled = True
                self._mark(attempt, attempt.demand.sites, Kind.THROTTLED)

    def _reject(self, attempt: _Attempt, name: str) -> None:
        """Runs that are about to try the same password are called off too. One that writes is past that."""
        self._mark(attempt, versions := _versions(attempt, name), Kind.REJECTED)
        for other in self._running - {attempt}:
            is_past_it = name in other.signed_in or other.run.session.traffic.desk.cases
            if _versions(other, name) == versions and not is_past_it:
                other.is_called_off = True
                other.run.cancel()

    def _mark(self, attempt: _Attempt, subjects: Collection[str], kind: Kind) -> None:
        async def mark() -> None:
            await once_reachable(
                lambda: self._seats.mark(attempt.work.scope, subjects, kind, attempt.run.session.run_id)
            )
            self._announce()

        if subjects:
            attempt.marking.append(asyncio.create_task(mark()))

    async def _stop_batch(self, work: Work, cause: str) -> None:
        stop = Stop(Status.FAILED, f"Not run, since the batch was stopped: {cause}")
        await once_reachable(lambda: Batches(self._store).stop(work.scope, stop))

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


async def _outcome_of(run: Run) -> Outcome:
    """Also after a fault in Cordon, since the outcome has the run's id, its cost and a redacted reason."""
    try:
        return await run.execute()
    except Exception as error:
        if isinstance(error, SetupError) or not run.session.outcome:
            raise
        return run.session.outcome


def _versions(attempt: _Attempt, name: str) -> list[str]:
    return [login.version for login in attempt.demand.logins if login.name == name]
