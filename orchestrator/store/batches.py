"""What all the workers of a batch must agree on: what it has spent, and whether it has been stopped."""

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from orchestrator.errors import SetupError, Status
from orchestrator.store.store import Store
from orchestrator.store.tables import batches

BATCH_PREFIX = "batch-"


@dataclass(frozen=True)
class Stop:
    """How the rows that have not started end."""

    status: Status
    reason: str


@dataclass(frozen=True, kw_only=True)
class BatchState:
    max_cost: float | None = None
    spent: float = 0.0
    dearest: float = 0.0  # The most that one run has cost.
    stop: Stop | None = None


class Batches:
    def __init__(self, store: Store) -> None:
        self._store = store

    def begin(self, batch: str, files: str, max_cost: float | None, *, resume: bool) -> datetime:
        """Returns when the work began: now or, on resuming, when the last batch of these `files` did."""
        with self._store.transaction(SetupError) as db:
            last = db.scalar(sa.select(sa.func.max(batches.c.since)).filter_by(files=files))
            since: datetime = last if resume and last else datetime.now(UTC)
            row = {"id": batch, "files": files, "since": since, "max_cost": max_cost}
            db.execute(batches.insert(), row | {"spent": 0.0, "dearest": 0.0})
        return since

    def state(self, batch: str) -> BatchState:
        with self._store.reading() as db:
            return read_state(db, batch)

    def stop(self, batch: str, stop: Stop) -> bool:
        """False if there is no such batch, or it was stopped before."""
        change = batches.update().filter_by(id=batch, stop_status=None)
        with self._store.transaction() as db:
            return bool(db.execute(change, {"stop_status": stop.status, "stop_reason": stop.reason}).rowcount)


def read_state(db: sa.Connection, batch: str) -> BatchState:
    """Work outside any batch has no cap, and is never stopped."""
    if not (row := db.execute(sa.select(batches).filter_by(id=batch)).first()):
        return BatchState()
    stop = Stop(Status(row.stop_status), row.stop_reason) if row.stop_status else None
    return BatchState(max_cost=row.max_cost, spent=row.spent, dearest=row.dearest, stop=stop)
