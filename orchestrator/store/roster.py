"""Which workers there are, and when each last showed a sign of life. A batch's process is one too."""

import socket
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from orchestrator.store.database import upsert
from orchestrator.store.store import Store
from orchestrator.store.tables import seats, workers


@dataclass(frozen=True)
class Member:
    id: str
    seen_at: datetime | None
    is_gone: bool  # Provably: it has left, or it shared this home and its lock is free.


class Roster:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._home = f"{socket.gethostname()}:{store.liveness.folder}"

    def join(self, worker: str) -> None:
        self._store.liveness.hold(worker)
        self.beat(worker)

    def beat(self, worker: str) -> None:
        with self._store.transaction() as db:
            upsert(db, workers, id=worker, home=self._home, seen_at=datetime.now(UTC))

    def leave(self, worker: str) -> None:
        with self._store.transaction() as db:
            upsert(db, workers, id=worker, home=self._home, seen_at=None)
        self._store.liveness.release(worker)

    def members(self) -> list[Member]:
        with self._store.reading() as db:
            rows = db.execute(sa.select(workers)).all()
        is_held = self._store.liveness.is_held
        return [
            Member(row.id, row.seen_at, not row.seen_at or (row.home == self._home and not is_held(row.id)))
            for row in rows
        ]

    def strike(self, worker: str) -> None:
        with self._store.transaction() as db:
            db.execute(seats.delete().filter_by(worker=worker))
            db.execute(workers.delete().filter_by(id=worker))
