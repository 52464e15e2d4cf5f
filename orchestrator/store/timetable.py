"""Each scheduled job file, and how far its times have been queued. It is how a missed time is noticed."""

from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from orchestrator.store.database import upsert
from orchestrator.store.store import Store
from orchestrator.store.tables import schedules


@dataclass(frozen=True)
class Entry:
    """For a file that has never loaded, only `path` and `problem` are known."""

    path: str
    job: str | None = None
    cron: str | None = None
    timezone: str | None = None
    queued_until: datetime | None = None
    problem: str | None = None


class Timetable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def entries(self) -> list[Entry]:
        with self._store.reading() as db:
            return [Entry(**row) for row in db.execute(sa.select(schedules).order_by("path")).mappings()]

    def put(self, entry: Entry) -> None:
        with self._store.transaction() as db:
            upsert(db, schedules, **asdict(entry))

    def remove(self, path: str) -> None:
        with self._store.transaction() as db:
            db.execute(schedules.delete().filter_by(path=path))
