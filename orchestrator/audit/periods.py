"""Months, days, moments and ages, as a search is given them. No I/O."""

import re
from datetime import UTC, datetime, timedelta

_AGO = re.compile(r"([0-9]{1,5}) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_period(text: str, now: datetime) -> tuple[datetime, datetime]:
    """Where a month, a day, a moment or an age begins and ends. Raises `ValueError`."""
    text = text.strip().upper()
    try:
        if ago := _AGO.fullmatch(text.lower()):
            moment = now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
            return moment, moment
        if month := re.fullmatch(r"([0-9]{4})-([0-9]{1,2})", text):
            start = datetime(int(month[1]), int(month[2]), 1, tzinfo=UTC)
            return start, (start + timedelta(days=31)).replace(day=1)
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return moment, moment + timedelta(days=len(text) <= len("2027-01-31"))
    except (ValueError, OverflowError):
        raise ValueError(
            "is not a time. Write it like 2027-01, 2027-01-31, 2027-01-31T14:00 or 7d."
        ) from None


def parse_month(text: str, now: datetime) -> tuple[datetime, datetime]:
    named = {"this": now, "last": now.replace(day=1) - timedelta(days=1)}.get(text.strip().lower())
    if not named and not re.fullmatch(r"[0-9]{4}-(0?[1-9]|1[0-2])", text.strip()):
        raise ValueError("is not a month. Write it like 2027-01, or `last` or `this`.")
    return parse_period(f"{named:%Y-%m}" if named else text, now)
