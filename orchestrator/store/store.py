"""Runs and their writes. Each method is one transaction, and any thread may call it."""

import os
import socket
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from orchestrator.errors import CordonError, RunEnded, SetupError, Status
from orchestrator.outcome import Outcome, Write, WriteState
from orchestrator.settings import Settings
from orchestrator.store.database import cause_of, describe, open_database
from orchestrator.store.liveness import Liveness
from orchestrator.store.records import Resolution, Run
from orchestrator.store.reruns import Refusal, may_follow, refusal_after, why_not_resolvable, work_item
from orchestrator.store.tables import runs, writes
from orchestrator.text import printable

_RUN_COLUMNS = [runs.c[field.name] for field in fields(Run) if field.name in runs.c]
_WRITE_FIELDS = [field.name for field in fields(Write) if field.name in writes.c]
_SELECT_RUNS = sa.select(*_RUN_COLUMNS).order_by(runs.c.started_at.desc())


class Store:
    def __init__(self, engine: sa.Engine, liveness: Liveness) -> None:
        self._engine = engine
        self._liveness = liveness

    @classmethod
    def open(cls, settings: Settings) -> Self:
        return cls(open_database(settings), Liveness(settings.ensure_home() / "running"))

    def close(self) -> None:
        self._liveness.release_all()
        self._engine.dispose()

    def begin_run(
        self,
        run_id: str,
        *,
        job: str,
        key: str | None,
        inputs: Mapping[str, Any],
        dry_run: bool = False,
        run_dir: Path,
    ) -> Refusal | None:
        """Records the run, and any reason not to start it. A dry run sends nothing, so it always may."""
        item, now = work_item(job, key, inputs), datetime.now(UTC)
        row: dict[str, Any] = {"id": run_id, "job": job, "item": item, "key": key, "inputs": dict(inputs)}
        row |= {"started_at": now, "run_dir": str(run_dir), "host": socket.gethostname(), "pid": os.getpid()}
        with self._transaction() as db:
            # Locked, or a twin that ends between this read and the look at its lock would seem killed.
            in_the_way = _SELECT_RUNS.filter_by(item=item, may_block=True).with_for_update(read=True)
            earlier = self._load(db, in_the_way)
            if refusal := None if dry_run else refusal_after(earlier):
                row |= {"status": refusal.status, "reason": refusal.reason, "ended_at": now}
                row["refused_for"] = refusal.earlier_run
            else:
                self._liveness.hold(run_id)
            db.execute(runs.insert(), row | {"dry_run": dry_run, "cost": 0.0, "may_block": False})
        return refusal

    def commit_sending(self, run_id: str, write: Write, fingerprint: str | None = None) -> None:
        """Puts `sending` on disk and claims the run's key. No byte may leave unless this returns."""
        claim = (
            runs.update()
            .filter_by(id=run_id, status=None, resolution=None, dry_run=False)
            .values(may_block=True, claim=sa.case((runs.c.key.is_not(None), runs.c.item)))
        )
        with self._transaction() as db:
            try:
                may_send = db.execute(claim).rowcount
            except sa.exc.IntegrityError:
                raise RunEnded(
                    "Another run with the same key has sent its write, so this one was not sent. "
                    "`cordon runs` shows how that run went."
                ) from None
            if not may_send:
                raise RunEnded(
                    f"The ledger has run {run_id} as over or as a dry run, so it may send nothing."
                )
            if not _put_write(db, run_id, write, WriteState.SENDING, fingerprint):
                raise RunEnded("This write has left once already, so it was not sent again.")

    def record_write(self, run_id: str, write: Write, fingerprint: str | None = None) -> None:
        """Records any state but `sending`, which is for `commit_sending` alone."""
        with self._transaction() as db:
            _record_write(db, run_id, write, fingerprint)

    def finish_run(self, outcome: Outcome) -> None:
        try:
            with self._transaction() as db:
                for write in outcome.writes:
                    _record_write(db, outcome.run_id, write, None)
                ending = {"status": outcome.status, "reason": outcome.reason, "cost": outcome.usage.cost}
                self._settle(db, outcome.run_id, **ending, ended_at=datetime.now(UTC))
        finally:
            self._liveness.release(outcome.run_id)

    def recent_runs(self, limit: int) -> list[Run]:
        """Newest first."""
        with self._transaction(SetupError) as db:
            return self._load(db, _SELECT_RUNS.limit(limit))

    def find_run(self, name: str) -> Run:
        """The run that `name` stands for: its id, the start of its id, or `last`."""
        if name == "last":
            queries = [_SELECT_RUNS.limit(1)]
        else:
            by_prefix = _SELECT_RUNS.where(runs.c.id.startswith(name, autoescape=True))
            queries = [_SELECT_RUNS.filter_by(id=name), by_prefix.limit(2)] if name else []
        with self._transaction(SetupError) as db:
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
        with self._transaction(SetupError) as db:
            self._settle(db, run.id, **changes, resolved_at=datetime.now(UTC))
        return self.find_run(run.id)

    def _settle(self, db: sa.Connection, run_id: str, **changes: Any) -> None:
        update = runs.update().filter_by(id=run_id)
        db.execute(update, changes)
        run = self._load(db, _SELECT_RUNS.filter_by(id=run_id))
        db.execute(update, {"may_block": refusal_after(run) is not None})

    def _load(self, db: sa.Connection, query: sa.Select[Any]) -> list[Run]:
        rows = db.execute(query).mappings().all()
        if not rows:
            return []
        ledger = defaultdict(list)
        of_these_runs = writes.c.run_id.in_(query.with_only_columns(runs.c.id))
        for row in db.execute(writes.select().where(of_these_runs).order_by(writes.c.created_at)).mappings():
            values = {name: row[name] for name in _WRITE_FIELDS}
            values |= {"state": WriteState(row["state"]), "fields": list(map(tuple, row["fields"]))}
            ledger[row["run_id"]].append(Write(**values))
        return [self._run(dict(row), ledger[row["id"]]) for row in rows]

    def _run(self, row: dict[str, Any], ledger: list[Write]) -> Run:
        row["status"] = row["status"] and Status(row["status"])
        row["resolution"] = row["resolution"] and Resolution(row["resolution"])
        return Run(**row, writes=ledger, alive=not row["status"] and self._liveness.is_held(row["id"]))

    @contextmanager
    def _transaction(self, failure: type[CordonError] = RunEnded) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as db:
                yield db
        except (sa.exc.SQLAlchemyError, OSError) as error:
            raise failure(
                f"The database {describe(self._engine.url)} failed: {cause_of(error)}. "
                "Check that it can be reached and written to, and the disk's free space."
            ) from error


def _record_write(db: sa.Connection, run_id: str, write: Write, fingerprint: str | None) -> None:
    state = write.state  # Read once: the session's thread may move it on.
    if state is WriteState.SENDING:
        return
    # Writing to the run's row first also makes reports on one run take turns.
    this_run = runs.update().filter_by(id=run_id)
    db.execute(this_run.values(may_block=True if state.has_left else runs.c.may_block))
    _put_write(db, run_id, write, state, fingerprint)
    if state is WriteState.UNSENT:
        states = db.scalars(sa.select(writes.c.state).filter_by(run_id=run_id)).all()
        if not any(WriteState(other).has_left for other in states):
            db.execute(this_run, {"claim": None})


def _put_write(
    db: sa.Connection, run_id: str, write: Write, state: WriteState, fingerprint: str | None
) -> bool:
    """Adds or updates the write's row. False if the ledger holds a state that `state` can't follow."""
    this_write = {"run_id": run_id, "request_id": write.request_id}
    recorded = db.scalar(sa.select(writes.c.state).filter_by(**this_write))
    if not may_follow(WriteState(recorded) if recorded else None, state):
        return False
    now = datetime.now(UTC)
    row = {name: getattr(write, name) for name in _WRITE_FIELDS} | {"state": state, "updated_at": now}
    if fingerprint:
        row["fingerprint"] = fingerprint
    if recorded:
        db.execute(writes.update().filter_by(**this_write), row)
    else:
        db.execute(writes.insert(), row | this_write | {"created_at": now})
    return True
