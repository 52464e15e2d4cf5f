"""Who is using which site and credential now, across all workers, and what runs have learned about them."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto

import sqlalchemy as sa

from orchestrator.store.batches import BatchState, read_state
from orchestrator.store.database import take_turns, upsert
from orchestrator.store.store import Store
from orchestrator.store.tables import batches, marks, seats


class Kind(StrEnum):
    ACCEPTED = auto()
    REJECTED = auto()
    THROTTLED = auto()


@dataclass(frozen=True)
class Mark:
    run_id: str
    at: datetime


@dataclass(frozen=True, kw_only=True)
class Situation:
    now: datetime
    taken: Counter[str] = field(default_factory=Counter)  # Seats, by subject
    marks: dict[tuple[str, Kind], Mark] = field(default_factory=dict)
    batch: BatchState = field(default_factory=BatchState)
    reserved: float = 0.0  # What the batch's running rows may yet spend.


class Seats:
    """A scope is a batch, or all the work outside batches."""

    def __init__(self, store: Store, worker: str) -> None:
        self._store = store
        self._worker = worker

    @contextmanager
    def turn(self, work: str, scope: str) -> Iterator[tuple[Situation, dict[str, float]]]:
        """The situation, which no other work changes meanwhile, and a dict for the seats to take.

        It maps each subject to the US dollars that are reserved with it.
        """
        with self._store.transaction() as db:
            take_turns(db, b"seats")
            others = db.execute(sa.select(seats).where(seats.c.work != work)).all()
            noted = db.execute(sa.select(marks).filter_by(scope=scope))
            situation = Situation(
                now=datetime.now(UTC),
                taken=Counter(seat.subject for seat in others),
                marks={(row.subject, Kind(row.kind)): Mark(row.run_id, row.at) for row in noted},
                batch=read_state(db, scope),
                reserved=sum(seat.reserved for seat in others if seat.subject == scope),
            )
            wanted: dict[str, float] = {}
            yield situation, wanted
            for subject, reserved in wanted.items():
                upsert(db, seats, work=work, subject=subject, worker=self._worker, reserved=reserved)

    def give_up(self, work: str, scope: str, cost: float) -> None:
        """Frees the work's seats, and adds its cost to the batch's."""
        with self._store.transaction() as db:
            take_turns(db, b"seats")
            db.execute(seats.delete().filter_by(work=work, worker=self._worker))
            if cost:
                dearest = sa.case((batches.c.dearest < cost, cost), else_=batches.c.dearest)
                db.execute(
                    batches.update().filter_by(id=scope).values(spent=batches.c.spent + cost, dearest=dearest)
                )

    def mark(self, scope: str, subjects: Collection[str], kind: Kind, run_id: str) -> None:
        with self._store.transaction() as db:
            for subject in subjects:
                upsert(
                    db, marks, scope=scope, subject=subject, kind=kind, run_id=run_id, at=datetime.now(UTC)
                )

    def forget(self, scope: str) -> None:
        """Its marks."""
        with self._store.transaction() as db:
            db.execute(marks.delete().filter_by(scope=scope))
