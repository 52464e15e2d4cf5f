"""Queues each scheduled time under an id of its own, so that it fires once however many machines do this.

DBOS's own scheduler would run a job at 02:30 twice when the clocks go back, and reports no missed time.
"""

import hashlib
import logging
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from orchestrator.errors import Status
from orchestrator.fleet.folder import Folder, JobFile
from orchestrator.fleet.notifications import tell
from orchestrator.fleet.queue import Queued, Queues
from orchestrator.fleet.ticks import latest_tick, show_time
from orchestrator.fleet.work import OUTSIDE_BATCHES, Work, result_without_a_run
from orchestrator.job import Job
from orchestrator.job.schedule import Schedule
from orchestrator.store import Store
from orchestrator.store.job_files import keep_job_file
from orchestrator.store.timetable import Entry, Timetable

_RECHECK = 60.0  # Seconds

_log = logging.getLogger("cordon")


class Scheduler:
    def __init__(self, folder: Folder, store: Store, queues: Queues) -> None:
        self._folder = folder
        self._store = store
        self._queues = queues
        self._timetable = Timetable(store)
        self._announced: dict[Path, object] = {}
        self._checked_at = time.monotonic()

    def look(self, now: datetime) -> None:
        """Blocks."""
        if recheck := time.monotonic() - self._checked_at > _RECHECK:
            self._checked_at = time.monotonic()
        files = self._folder.scheduled(recheck=recheck)
        entries = {Path(entry.path): entry for entry in self._timetable.entries()}
        for file in files:
            entry = entries.pop(file.path, None) or Entry(str(file.path))
            if file.problem or not (file.job and file.job.schedule):
                updated = replace(entry, problem=file.problem)
            else:
                updated = self._queue_due(file.job, file.job.schedule, entry, now)
            if updated != entry:
                self._timetable.put(updated)
            self._announce(file, now)
        for path in entries:
            if path.parent == self._folder.path:
                self._timetable.remove(str(path))
                self._announced.pop(path, None)
                _log.info("%s is no longer scheduled.", path.name)

    def _queue_due(self, job: Job, schedule: Schedule, entry: Entry, now: datetime) -> Entry:
        current = Entry(entry.path, job.identity, schedule.cron, schedule.zone.key, entry.queued_until)
        if not entry.queued_until or current != replace(entry, problem=None):
            return replace(current, queued_until=now)  # A new schedule has missed nothing.
        if not (tick := latest_tick(schedule, entry.queued_until, now)):
            return current
        work = Work(
            id=f"{hashlib.sha256(ascii(job.identity).encode()).hexdigest()[:32]}/{tick.due.isoformat()}",
            scope=OUTSIDE_BATCHES,
            job_file=keep_job_file(self._store, job.path, job.source),
            inputs={},
            due=tick.due.isoformat(),
            missed=tick.missed,
        )
        self._queues.add([Queued(work, job.identity)])
        return replace(current, queued_until=tick.due)

    def _announce(self, file: JobFile, now: datetime) -> None:
        news = file.problem or (file.job and file.job.source)
        if self._announced.get(file.path) == news:
            return
        self._announced[file.path] = news
        if file.problem:
            _log.error("%s will not run until it is corrected: %s", file.path.name, file.problem)
            if file.job:
                # The problem may quote the file, so the message only points to it.
                reason = "It will not run until it is corrected. `cordon schedules` says what is wrong."
                tell(file.job, result_without_a_run(Status.FAILED, reason, {}))
        elif file.job and (schedule := file.job.schedule):
            _log.info(
                "%s runs next on %s.", file.path.name, show_time(next(schedule.times_after(now)), schedule)
            )
