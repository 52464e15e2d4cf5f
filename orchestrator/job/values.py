"""Text as a typed value, strictly: what could mean two things is an error, never a guess."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal

from orchestrator.job.node import quote

type Value = str | int | float | bool

_MAX_DIGITS = 100
_GROUP_MARKS = ",. \u00a0\u2009\u202f'’"
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, month in enumerate(_MONTHS.split(), start=1)
    for spelling in (month, month[:3], month[:4])
}


def parse_number(text: str) -> Decimal:
    """`1234.5`, `1,234.50`, `1.234,5` and `12,5`, but neither `1,234` nor `1.234`."""
    digits = re.sub("^[-−+]", "", text.strip())
    sign = "-" if text.strip().startswith(("-", "−")) else ""
    readings = {number for point in ".," if (number := _read_digits(digits, point)) is not None}
    if not readings:
        raise ValueError(f"{quote(text)} is not a number, such as 1234 or 12.5.")
    if len(readings) > 1:
        small, large = sorted(readings)
        raise ValueError(
            f"{quote(text)} is ambiguous: its mark may set off thousands ({sign}{large}) "
            f"or decimals ({sign}{small}0)."
        )
    return Decimal(f"{sign}{readings.pop()}")


def _read_digits(text: str, point: str) -> Decimal | None:
    """The number that `text` is where `point` sets off the decimals."""
    marks = _GROUP_MARKS.replace(point, "")
    grouped = rf"[1-9][0-9]{{0,2}}(?P<mark>[{marks}])[0-9]{{3}}(?:(?P=mark)[0-9]{{3}})*"
    shape = rf"(?=.)(?P<whole>[0-9]*|{grouped})(?:[{point}](?P<part>[0-9]+))?"
    if len(text) > _MAX_DIGITS or not (found := re.fullmatch(shape, text)):
        return None
    return Decimal(f"{re.sub('[^0-9]', '', found['whole']) or 0}.{found['part'] or ''}")


def parse_integer(text: str) -> int:
    number = parse_number(text)
    if number != int(number):
        raise ValueError(f"{quote(text)} is not a whole number.")
    return int(number)


def _parse_json_number(text: str) -> int | float:
    number = parse_number(text)
    if number == int(number):
        return int(number)
    if Decimal(str(float(number))) != number:
        raise ValueError(f"{quote(text)} has more digits than a number keeps. Use the type string.")
    return float(number)


def parse_boolean(text: str) -> bool:
    try:
        return _BOOLEANS[text.strip().lower()]
    except KeyError:
        raise ValueError(f"{quote(text)} is neither true nor false.") from None


def parse_date(text: str) -> date:
    """`2027-01-31`, `31 Jan 2027`, `January 31, 2027` and `31/01/2027`, but not `01/02/2027`."""
    readings = set()
    for year, month, day in _date_orders(text.strip().lower()):
        try:
            readings.add(date(int(year), _MONTH_NUMBERS.get(month) or int(month), int(day)))
        except ValueError:
            continue
    if not readings:
        raise ValueError(f"{quote(text)} is not a date, such as 2027-01-31.")
    if len(readings) > 1:
        raise ValueError(f"{quote(text)} is ambiguous: it may be {min(readings)} or {max(readings)}.")
    return readings.pop()


def _date_orders(text: str) -> list[tuple[str, str, str]]:
    if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        return [(found[1], found[2], found[3])]
    if found := re.fullmatch(r"(\d\d?|[a-z]+)[-/.,\s]+(\d\d?|[a-z]+)[-/.,\s]+(\d{4})", text):
        return [(found[3], found[1], found[2]), (found[3], found[2], found[1])]
    return []


# Each type that an input or a result's field can have, and its parser, which gives a JSON value.
PARSERS: dict[str, Callable[[str], Value]] = {
    "string": str,
    "integer": parse_integer,
    "number": _parse_json_number,
    "boolean": parse_boolean,
    "date": lambda text: parse_date(text).isoformat(),
}


def as_text(value: object) -> str:
    """The one spelling that a value has in templates and keys."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f")
    return str(value)
