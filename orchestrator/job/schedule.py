"""When a job runs by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

# Not croniter, which runs a job at 02:30 twice in the night when the clocks go back.
from cronsim import CronSim, CronSimError

from orchestrator.job import quantities
from orchestrator.job.node import Node, quote

_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_EXAMPLE = 'Give minute, hour, day, month and weekday, like "30 6 * * 1-5".'


@dataclass(frozen=True)
class Schedule:
    cron: str
    timezone: str | None = None
    catch_up: float = 3600.0  # Seconds

    @property
    def zone(self) -> ZoneInfo:
        from tzlocal import get_localzone

        return ZoneInfo(self.timezone) if self.timezone else get_localzone()

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """The job's times, in UTC: two times of one zone compare by the wall clock, which can go back."""
        times = (time.astimezone(UTC) for time in CronSim(self.cron, moment.astimezone(self.zone)))
        # From within the repeated hour, cronsim offers that hour's first pass once more.
        return (time for time in times if time > moment)


def read_schedule(node: Node) -> Schedule:
    if not node.is_mapping:
        return Schedule(node.parse(_parse_cron))
    return Schedule(
        **node.fields(
            "cron",
            cron=lambda child: child.parse(_parse_cron),
            timezone=lambda child: child.parse(quantities.parse_timezone),
            catch_up=lambda child: child.parse(quantities.parse_duration),
        )
    )


def _parse_cron(text: str) -> str:
    fields = _NICKNAMES.get(text.lower(), text).split()
    if len(fields) != 5:
        raise ValueError(f"{quote(text)} does not have five fields. {_EXAMPLE}")
    cron = " ".join(fields)
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except CronSimError as error:
        raise ValueError(f"{quote(text)} has a {str(error).lower()}. {_EXAMPLE}") from None
    except StopIteration:
        raise ValueError(f"{quote(text)} names a day that never comes. {_EXAMPLE}") from None
    return cron
