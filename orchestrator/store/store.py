"""Runs and their writes. Each change is one transaction, and any thread may make it."""

import os
import socket
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from orchestrator.errors import CordonError, RunEnded, SetupError, Status
from orchestrator.outcome import Outcome, Write, WriteState
from orchestrator.settings import Settings
from orchestrator.store.database import MOST_PARAMETERS, connection, open_database, was_cut_off, writing
from orchestrator.store.ledger import note_write, put_write, writes_of
from orchestrator.store.liveness import Liveness
from orchestrator.store.records import OPEN_STATES, ApprovalState, Resolution, Run
from orchestrator.store.reruns import Refusal, refusal_after, why_not_resolvable, work_item
from orchestrator.store.tables import approvals, runs
from orchestrator.text import printable

_RUN_COLUMNS = [runs.c[field.name] for field in fields(Run) if field.name in runs.c]
_SELECT_RUNS = sa.select(*_RUN_COLUMNS).order_by(runs.c.started_at.desc())


class Store:
    def __init__(self, engine: sa.Engine, liveness: Liveness) -> None:
        self.engine = engine
        self.liveness = liveness

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(open_database(settings), Liveness(settings.ensure_home() / "running"))

    def close(self) -> None:
        self.liveness.release_all()
        self.engine.dispose()

    def reading(self, failure: type[CordonError] = RunEnded) -> AbstractContextManager[sa.Connection]:
        """Holds up no run's write, however long it takes."""
        return connection(self.engine, failure)

    @contextmanager
    def transaction(self, failure: type[CordonError] = RunEnded) -> Iterator[sa.Connection]:
        with connection(self.engine, failure) as db, writing(db):
            yield db

    def begin_run(
        self,
        run_id: str,
        *,
        job: str,
        key: str | None,
        inputs: Mapping[str, Any],
        dry_run: bool = False,
        run_dir: Path,
        work: str | None = None,
    ) -> Refusal | None:
        """Records the run, and any reason not to start it. A dry run sends nothing, so it always may."""
        row = _new_run(run_id, job, key, inputs, work) | {"run_dir": str(run_dir), "dry_run": dry_run}
        with ExitStack() as unless_begun:
            unless_begun.callback(self.liveness.release, run_id)
            with self.transaction() as db:
                earlier = self._load(db, _SELECT_RUNS.filter_by(item=row["item"], may_block=True))
                if refusal := None if dry_run else refusal_after(earlier):
                    row |= {"status": refusal.status, "reason": refusal.reason, "ended_at": row["started_at"]}
                    row["refused_for"] = refusal.earlier_run
                else:
                    self.liveness.hold(run_id)
                db.execute(runs.insert(), row)
            unless_begun.pop_all()
        return refusal

    def record_unstarted(self, run_id: str, job: str, work: str, status: Status, reason: str) -> None:
        """Records work that was due, and never got as far as a run of its own."""
        row = _new_run(run_id, job, None, {}, work) | {"status": status, "reason": reason}
        with self.transaction() as db:
            db.execute(runs.insert(), row | {"run_dir": "", "dry_run": False, "ended_at": row["started_at"]})

    def commit_sending(self, run_id: str, write: Write, fingerprint: str | None = None) -> None:
        """Puts `sending` on disk and claims the run's key. No byte may leave unless this returns."""
        claim = (
            runs.update()
            .filter_by(id=run_id, status=None, resolution=None, cancelled_by=None, dry_run=False)
            .values(may_block=True, claim=sa.case((runs.c.key.is_not(None), runs.c.item), else_=runs.c.work))
        )
        with self.transaction() as db:
            try:
                may_send = db.execute(claim).rowcount
            except sa.exc.IntegrityError:
                raise RunEnded(
                    "Another run with the same key has sent its write, so this one was not sent. "
                    "`cordon runs` shows how that run went."
                ) from None
            if not may_send:
                raise RunEnded(
                    f"The ledger has run {run_id} as over, cancelled or a dry run, so it may send nothing."
                )
            if not put_write(db, run_id, write, WriteState.SENDING, fingerprint):
                raise RunEnded("This write has left once already, so it was not sent again.")
            supersede_approval(db, run_id)  # Approving it now would do the work a second time.

    def record_write(self, run_id: str, write: Write, fingerprint: str | None = None) -> None:
        """Records any state but `sending`, which is for `commit_sending` alone."""
        self._repeatable(lambda db: note_write(db, run_id, write, fingerprint))

    def finish_run(self, outcome: Outcome) -> None:
        def record_ending(db: sa.Connection) -> None:
            for write in outcome.writes:
                note_write(db, outcome.run_id, write, None)
            ending = {"status": outcome.status, "reason": outcome.reason, "cost": outcome.usage.cost}
            self._settle(db, outcome.run_id, **ending, ended_at=datetime.now(UTC))

        try:
            self._repeatable(record_ending)
        finally:
            self.liveness.release(outcome.run_id)

    def recent_runs(
        self,
        limit: int,
        *,
        before: datetime | None = None,
        job: str | None = None,
        status: Status | None = None,
    ) -> list[Run]:
        """Newest first. `job` is any part of a job's name."""
        query = _SELECT_RUNS.filter_by(status=status) if status else _SELECT_RUNS
        if before:
            query = query.where(runs.c.started_at < before)
        if job:
            query = query.where(runs.c.job.icontains(job, autoescape=True))
        with self.reading(SetupError) as db:
            return self._load(db, query.limit(limit))

    def runs_of_work(self, work: str) -> list[Run]:
        """Newest first."""
        with self.reading() as db:
            return self._load(db, _SELECT_RUNS.filter_by(work=work))

    def runs_in_the_way(self, items: Iterable[str], succeeded_since: datetime | None) -> dict[str, list[Run]]:
        """By work item, newest first: the runs that may bar a rerun, and any that succeeded since then."""
        matters: sa.ColumnElement[bool] = runs.c.may_block
        if succeeded_since:
            succeeded = sa.and_(runs.c.status == Status.SUCCEEDED, runs.c.started_at >= succeeded_since)
            matters |= succeeded & ~runs.c.dry_run
        found = defaultdict(list)
        with self.reading(SetupError) as db:
            for some in batched(items, MOST_PARAMETERS):
                for run in self._load(db, _SELECT_RUNS.where(runs.c.item.in_(some), matters)):
                    found[run.item].append(run)
        return found

    def cancel_run(self, name: str, *, by: str) -> Run:
        """From now on the run can send nothing. Its own process, which looks for this, ends it."""
        run = self.find_run(name)
        with self.transaction(SetupError) as db:
            if not db.execute(runs.update().filter_by(id=run.id, status=None), {"cancelled_by": by}).rowcount:
                raise SetupError(f"Run {run.id} has already ended, so there is nothing to cancel.")
        return run

    def cancelled_by(self, run_id: str) -> str | None:
        with self.reading() as db:
            by: str | None = db.scalar(sa.select(runs.c.cancelled_by).filter_by(id=run_id))
        return by

    def find_run(self, name: str) -> Run:
        """The run that `name` stands for: its id, the start of its id, or `last`."""
        if name == "last":
            queries = [_SELECT_RUNS.limit(1)]
        else:
            by_prefix = _SELECT_RUNS.where(runs.c.id.startswith(name, autoescape=True))
            queries = [_SELECT_RUNS.filter_by(id=name), by_prefix.limit(2)] if name else []
        with self.reading(SetupError) as db:
            found = next(filter(None, (self._load(db, query) for query in queries)), [])
        if not found:
            raise SetupError(f"There is no run '{printable(name)}'. `cordon runs` lists the recent ones.")
        if len(found) > 1:
            raise SetupError(
                f"'{name}' is the start of several runs, such as {found[0].id} and {found[1].id}. "
                "Give more of the id."
            )
        return found[0]

    def resolve_run(self, name: str, resolution: Resolution, *, by: str) -> Run:
        """Records what a person found on the site, and returns the run as it now stands."""
        run = self.find_run(name)
        if problem := why_not_resolvable(run):
            raise SetupError(problem)
        changes: dict[str, Any] = {"resolution": resolution, "resolved_by": by}
        if resolution is Resolution.NOT_SENT:
            changes["claim"] = None
        with self.transaction(SetupError) as db:
            self._settle(db, run.id, **changes, resolved_at=datetime.now(UTC))
        return self.find_run(run.id)

    def _repeatable(self, change: Callable[[sa.Connection], None]) -> None:
        """Made once more if its connection is lost, though it may have been committed."""
        try:
            with self.transaction() as db:
                change(db)
        except RunEnded as error:
            if not was_cut_off(error):
                raise
            with self.transaction() as db:
                change(db)

    def _settle(self, db: sa.Connection, run_id: str, **changes: Any) -> None:
        update = runs.update().filter_by(id=run_id)
        db.execute(update, changes)
        run = self._load(db, _SELECT_RUNS.filter_by(id=run_id))
        db.execute(update, {"may_block": refusal_after(run) is not None})

    def _load(self, db: sa.Connection, query: sa.Select[Any]) -> list[Run]:
        rows = {row.id: row for row in db.execute(query)}
        unended = {run_id for run_id, row in rows.items() if not row.status}
        alive = set(filter(self.liveness.is_held, unended))
        # A run lets go of its lock after it has recorded its ending, which may have been just now.
        for some in batched(unended - alive, MOST_PARAMETERS):
            rows |= {row.id: row for row in db.execute(_SELECT_RUNS.where(runs.c.id.in_(some)))}
        ledger = writes_of(db, rows)
        return [_run(row._asdict(), ledger[row.id], alive=row.id in alive) for row in rows.values()]


def supersede_approval(db: sa.Connection, run_id: str) -> None:
    """Closes the open approval of this run's work item."""
    is_open = (approvals.c.item == item_of(run_id)) & approvals.c.state.in_(OPEN_STATES)
    db.execute(approvals.update().where(is_open), {"state": ApprovalState.SUPERSEDED})


def item_of(run_id: str) -> sa.ScalarSelect[str]:
    return sa.select(runs.c.item).filter_by(id=run_id).scalar_subquery()


def _new_run(
    run_id: str, job: str, key: str | None, inputs: Mapping[str, Any], work: str | None
) -> dict[str, Any]:
    row = {"id": run_id, "job": job, "item": work_item(job, key, inputs), "key": key, "inputs": dict(inputs)}
    place = {"started_at": datetime.now(UTC), "host": socket.gethostname(), "pid": os.getpid()}
    return {**row, **place, "work": work, "cost": 0.0, "may_block": False}


def _run(row: dict[str, Any], ledger: list[Write], *, alive: bool) -> Run:
    row["status"] = row["status"] and Status(row["status"])
    row["resolution"] = row["resolution"] and Resolution(row["resolution"])
    return Run(**row, writes=ledger, alive=alive)
