"""Text as a typed value, strictly: what could mean two things is an error, never a guess."""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from unicodedata import category

from orchestrator.job.locales import Conventions, conventions_of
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


def parse_number(text: str, locale: Conventions | None = None) -> Decimal:
    """`1234.5`, `1,234.50`, `1.234,5` and `12,5`. Only a locale settles `1,234` and `1.234`."""
    digits = re.sub("^[-−+]", "", text.strip())
    sign = "-" if text.strip().startswith(("-", "−")) else ""
    points = locale.point if locale else ".,"
    readings = {number for point in points if (number := _read_digits(digits, point)) is not None}
    if not readings and locale:
        raise ValueError(f"{quote(text)} is not a number in {locale.name}, such as 12{locale.point}5.")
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
    in_lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if point == "." else ""
    shape = rf"(?=.)(?P<whole>[0-9]*|{grouped}{in_lakhs})(?:[{point}](?P<part>[0-9]+))?"
    if len(text) > _MAX_DIGITS or not (found := re.fullmatch(shape, text)):
        return None
    return Decimal(f"{re.sub('[^0-9]', '', found['whole']) or 0}.{found['part'] or ''}")


def parse_integer(text: str, locale: Conventions | None = None) -> int:
    number = parse_number(text, locale)
    if number != int(number):
        raise ValueError(f"{quote(text)} is not a whole number.")
    return int(number)


def _parse_json_number(text: str, locale: Conventions | None = None) -> int | float:
    number = parse_number(text, locale)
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


def parse_date(text: str, locale: Conventions | None = None) -> date:
    """`2027-01-31`, `31 Jan 2027`, `January 31, 2027` and `31/01/2027`. A locale settles `01/02/2027`."""
    months = _MONTH_NUMBERS | locale.months if locale else _MONTH_NUMBERS
    readings = set()
    for year, month, day in _date_orders(text.strip().lower(), locale.date_order if locale else None):
        try:
            readings.add(date(int(year), months.get(month) or int(month), int(day)))
        except ValueError:
            continue
    if not readings:
        where = f" in {locale.name}" if locale else ""
        raise ValueError(f"{quote(text)} is not a date{where}, such as 2027-01-31.")
    if len(readings) > 1:
        raise ValueError(f"{quote(text)} is ambiguous: it may be {min(readings)} or {max(readings)}.")
    return readings.pop()


def _date_orders(text: str, order: str | None) -> list[tuple[str, str, str]]:
    """Each way to take `text` as a year, a month and a day."""
    if found := re.fullmatch(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?", text):
        return [(found[1], found[2], found[3])]
    part, gap = r"(\d\d?|[^\W\d]+)", r"[-/.,\s]+(?:de )?"
    if not (found := re.fullmatch(rf"{part}{gap}{part}{gap}(\d{{4}})", text)):
        return []
    first, second, year = found.groups()
    orders = {"mdy": (year, first, second), "dmy": (year, second, first)}
    return [orders[order]] if order in orders and (first + second).isdigit() else list(orders.values())


# Each type that an input or a result's field can have, and its parser, which gives a JSON value.
PARSERS: dict[str, Callable[[str], Value]] = {
    "string": str,
    "integer": parse_integer,
    "number": _parse_json_number,
    "boolean": parse_boolean,
    "date": lambda text: parse_date(text).isoformat(),
}


def parse_shown(kind: str, text: str, locale_name: str | None) -> Value:
    """What a page shows, as one of the types in `PARSERS`. A number may have a currency's symbol."""
    if kind not in {"integer", "number", "date"}:
        return PARSERS[kind](text)
    locale = conventions_of(locale_name) if locale_name else None
    if kind == "date":
        return parse_date(text, locale).isoformat()
    number = text.replace(currency_in(text), "", 1).strip()
    return (parse_integer if kind == "integer" else _parse_json_number)(number, locale)


def currency_in(text: str) -> str:
    """The currency symbol before or after a number, if it has one."""
    return next((char for char in text[:2].lstrip("-−+")[:1] + text[-1:] if category(char) == "Sc"), "")


def as_text(value: object) -> str:
    """The one spelling that a value has in templates and keys."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        return format(Decimal(str(value)), "f")
    return str(value)
