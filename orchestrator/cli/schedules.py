"""`cordon schedules`: when each job runs next."""

import json
import sys
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import network_options, open_store, settings_from
from orchestrator.cli.tables import Cell, print_table

if TYPE_CHECKING:
    from orchestrator.settings import Settings
    from orchestrator.store.timetable import Entry

_TIMES_SHOWN = 3
_OVERDUE = timedelta(minutes=1)


@click.command()
@click.argument("jobs", metavar="[JOBS_DIR]", type=click.Path(path_type=Path), required=False)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a job.")
@network_options
def schedules(jobs: Path | None, as_json: bool, resolve: tuple[str, ...], local: tuple[str, ...]) -> None:
    """Show when each job runs next.

    Without JOBS_DIR, shows the jobs that `cordon serve` knows. Exits with 1 if one is broken or overdue.
    """
    from orchestrator.store.timetable import Timetable

    entries = _in_folder(jobs, settings_from(resolve, local)) if jobs else Timetable(open_store()).entries()
    outlooks = [(entry, *_outlook(entry, datetime.now(UTC))) for entry in entries]
    rows: list[list[Cell]] = []
    for entry, times, problem in outlooks:
        if as_json:
            about = {"job": entry.job, "path": entry.path, "cron": entry.cron, "timezone": entry.timezone}
            click.echo(json.dumps(about | {"next": [time.isoformat() for time in times], "problem": problem}))
        lines: list[Cell] = [(line, "red") for line in (problem or "").splitlines()]
        lines += [f"{time:%a %Y-%m-%d %H:%M %Z}" for time in times]
        rows.append([Path(entry.path).name, entry.cron or "", entry.timezone or "", lines[0]])
        rows += [["", "", "", line] for line in lines[1:]]
    if not as_json and rows:
        print_table(rows, ["Job", "Cron", "Time zone", "Next"])
    elif not as_json:
        click.echo(
            "No job there has a `schedule`." if jobs else "No schedules yet. Try: cordon serve JOBS_DIR"
        )
    sys.exit(any(problem for *_, problem in outlooks))


def _in_folder(path: Path, settings: "Settings") -> "list[Entry]":
    from orchestrator.fleet.folder import Folder
    from orchestrator.store.timetable import Entry

    return [
        Entry(str(file.path), file.job.identity, schedule.cron, schedule.zone.key, problem=file.problem)
        if file.job and (schedule := file.job.schedule)
        else Entry(str(file.path), problem=file.problem)
        for file in Folder(path, settings).scheduled()
    ]


def _outlook(entry: "Entry", now: datetime) -> tuple[list[datetime], str | None]:
    from orchestrator.fleet.ticks import show_time
    from orchestrator.job.schedule import Schedule

    if entry.problem or not entry.cron:
        return [], entry.problem
    schedule = Schedule(entry.cron, entry.timezone)
    times = [time.astimezone(schedule.zone) for time in islice(schedule.times_after(now), _TIMES_SHOWN)]
    if entry.queued_until and (due := next(schedule.times_after(entry.queued_until))) < now - _OVERDUE:
        return times, f"Overdue since {show_time(due, schedule)}. Is `cordon serve` running?"
    return times, None
