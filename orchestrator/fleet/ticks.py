"""Which of a schedule's times to run, and which to report as missed. No I/O."""

from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

from orchestrator.job.schedule import Schedule


@dataclass(frozen=True)
class Tick:
    due: datetime
    missed: str | None = None


def show_time(moment: datetime, schedule: Schedule) -> str:
    return f"{moment.astimezone(schedule.zone):%a %Y-%m-%d %H:%M %Z}"


def latest_tick(schedule: Schedule, after: datetime, now: datetime) -> Tick | None:
    """Of the times that have come since `after` only the last is to run: it does the work of them all."""
    match list(takewhile(lambda time: time <= now, schedule.times_after(after))):
        case []:
            return None
        case [due]:
            return Tick(due)
        case [only, due]:
            return Tick(due, f"The run of {show_time(only, schedule)} was missed")
        case times:
            first, last = (show_time(time, schedule) for time in (times[0], times[-2]))
            return Tick(times[-1], f"{len(times) - 1:,} runs were missed, from {first} to {last}")


def why_too_late(schedule: Schedule, due: datetime, now: datetime) -> str | None:
    missed = f"The run of {show_time(due, schedule)} was missed"
    if (now - due).total_seconds() > schedule.catch_up:
        return f"{missed}: it could not start within `catch_up`, since no worker was up or free."
    if next(schedule.times_after(due)) <= now:
        return (
            f"{missed}: the next one was due before it could start. The job may be too slow for its schedule."
        )
    return None
