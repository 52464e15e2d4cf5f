"""Knows a CSV cell again after a spreadsheet has saved it in its own spelling. No I/O."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation

from orchestrator.job.locales import Conventions
from orchestrator.job.values import parse_date, parse_number
from orchestrator.text import spreadsheet_cell

_POINT_AND_MONTH_FIRST = Conventions("", ".", "mdy", {})
_COMMA_AND_DAY_FIRST = Conventions("", ",", "dmy", {})
_DAY_ZERO = date(1899, 12, 30)  # Of a spreadsheet's serial numbers.

type Parser = Callable[[str, Conventions | None], Hashable]


def meanings(values: Sequence[object], old: Sequence[str]) -> dict[str, Hashable]:
    """For each cell of a column, new or old, something equal for cells that mean the same.

    Raises `ValueError` for dates whose order nothing in the column shows.
    """
    ours = dict(zip(map(spreadsheet_cell, values), values, strict=True))
    texts = {cell: _text(cell) for cell in (*ours, *old)}
    if any(isinstance(value, bool) for value in values):
        return {cell: text.lower() for cell, text in texts.items()}
    if any(isinstance(value, int | float) for value in values):
        habits = _habits(parse_number, [texts[cell] for cell in old])
        return {
            cell: _number(text, _POINT_AND_MONTH_FIRST if cell in ours else habits[0])
            for cell, text in texts.items()
        }
    if any(re.fullmatch(r"\d{4}-\d\d-\d\d", cell) for cell in ours):
        habits = _habits(parse_date, [texts[cell] for cell in old])
        return {cell: _day(text, habits[0] if len(habits) == 1 else None) for cell, text in texts.items()}
    return dict(texts)


def _text(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().removeprefix("'").replace("\r\n", "\n"))


def _habits(parse: Parser, texts: Sequence[str]) -> list[Conventions]:
    """The spellings that fit the most cells, ours first."""
    fits = []
    for habit in (_POINT_AND_MONTH_FIRST, _COMMA_AND_DAY_FIRST):
        count = 0
        for text in set(texts):
            with suppress(ValueError):
                parse(text, habit)
                count += 1
        fits.append((habit, count))
    return [habit for habit, count in fits if count == max(count for _, count in fits)]


def _number(text: str, habit: Conventions) -> Hashable:
    for spelling in (habit, None):
        with suppress(ValueError):
            return parse_number(text, spelling)
    with suppress(InvalidOperation):
        return number if (number := Decimal(text)).is_finite() else text  # Such as 1.2E+03.
    return text


def _day(text: str, habit: Conventions | None) -> Hashable:
    if re.fullmatch("[0-9]{5}", text):
        return _DAY_ZERO + timedelta(days=int(text))
    try:
        return parse_date(text, habit)
    except ValueError as error:
        if "ambiguous" in str(error):
            raise
        return text
