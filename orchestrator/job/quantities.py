"""Durations, sizes and the other small formats of a job file. Each parser raises `ValueError`."""

import re
from decimal import Decimal
from functools import cache

from orchestrator.job.node import quote, suggest
from orchestrator.job.values import parse_integer

MAX_DAYS = 3650
MIN_VIEWPORT_SIDE = 100
MAX_VIEWPORT_SIDE = 2000

_AMOUNT = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}
_BYTES |= {"kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}
_DURATION = "".join(rf"(?:({_AMOUNT}) ?{unit} ?)?" for unit in _SECONDS)
_LOCALE = r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?"


def parse_duration(text: str) -> float:
    """In seconds."""
    found = re.fullmatch(_DURATION, text.lower())
    amounts = zip(found.groups("0"), _SECONDS.values(), strict=True) if found else ()
    if not (seconds := sum(float(amount) * unit for amount, unit in amounts)):
        raise ValueError(f"{quote(text)} is not a duration above zero. Write it like 90s, 2m, 1h30m or 7d.")
    if seconds > MAX_DAYS * _SECONDS["d"]:
        raise ValueError(f"{quote(text)} is too long. Give at most {MAX_DAYS}d.")
    return seconds


def parse_size(text: str) -> int:
    """In bytes."""
    found = re.fullmatch(rf"({_AMOUNT}) ?({'|'.join(_BYTES)})", text.lower())
    if not (size := int(Decimal(found[1]) * _BYTES[found[2]]) if found else 0):
        raise ValueError(f"{quote(text)} is not a size above zero. Write it like 500kB, 50MB or 1.5GB.")
    return size


def parse_count(text: str) -> int:
    if (count := parse_integer(text)) < 1:
        raise ValueError(f"{quote(text)} is too small. Give 1 or more.")
    return count


def parse_decimal(text: str) -> Decimal:
    if not re.fullmatch(r"[-+]?([0-9]{0,50}\.)?[0-9]{1,50}", text):
        raise ValueError(f"{quote(text)} is not a plain number. Write it like 1500 or 0.75.")
    return Decimal(text)


def parse_dollars(text: str) -> float:
    if (dollars := parse_decimal(text.removeprefix("$"))) <= 0:
        raise ValueError(f"{quote(text)} is too small. Give US dollars above zero, like 0.50.")
    return float(dollars)


def parse_viewport(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,9}) ?[xX×] ?([0-9]{1,9})", text)
    if not found or not all(MIN_VIEWPORT_SIDE <= int(side) <= MAX_VIEWPORT_SIDE for side in found.groups()):
        raise ValueError(
            f"{quote(text)} is not a viewport. Write it like 1280x720, "
            f"with {MIN_VIEWPORT_SIDE} to {MAX_VIEWPORT_SIDE} pixels a side."
        )
    return int(found[1]), int(found[2])


def parse_locale(text: str) -> str:
    if not (found := re.fullmatch(_LOCALE, text.lower())):
        raise ValueError(f"{quote(text)} is not a language tag. Write it like de, de-DE or zh-Hant-TW.")
    language, script, region = found.groups("")
    return "-".join(filter(None, (language, script.title(), region.upper())))


def parse_timezone(text: str) -> str:
    zones = _time_zones()
    if text.lower() not in zones:
        nearest = suggest(text, zones.values(), otherwise="Write it like Europe/Berlin.")
        raise ValueError(f"{quote(text)} is not a time zone. {nearest}")
    return zones[text.lower()]


@cache
def _time_zones() -> dict[str, str]:
    from importlib.resources import files

    # The `tzdata` package's list is one small file. `zoneinfo.available_timezones` opens a thousand.
    names = files("tzdata").joinpath("zones").read_text("ascii").split()
    return {name.lower(): name for name in names if name != "Factory"}


def parse_file_type(text: str) -> str:
    if not (found := re.fullmatch(r"(?:\*?\.)?([a-z0-9]+(?:\.[a-z0-9]+)?)", text.lower())):
        raise ValueError(f"{quote(text)} is not a file extension. Write a list, like [pdf, csv].")
    return found[1]


def parse_word(text: str) -> str:
    if not re.fullmatch(r"[^\s,]+", text) or not text.isprintable():
        raise ValueError(f"{quote(text)} must be one name, with no spaces or commas.")
    return text
