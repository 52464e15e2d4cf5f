"""Choosing a table's rows and columns by name, and typing its cells. No I/O."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from orchestrator.browser.capture import Grid
from orchestrator.errors import ActionError
from orchestrator.job.contract import Contract
from orchestrator.job.matching import find_all
from orchestrator.job.node import quote, suggest
from orchestrator.job.steps import Cells, Column
from orchestrator.job.template import ROW
from orchestrator.job.values import Value, currency_in
from orchestrator.text import shorten
from proxy_addons.masking import MASK

if TYPE_CHECKING:
    from regex import Match

type Row = tuple[str, ...]

# What stands before or after a part of a number: more digits, a sign, or the start of a range.
_NUMBER_BEGUN = re.compile(r"(?:\d[-–/.,'’\u00a0\u202f]?|(?<!\w)[-−.][$€£¥]?)\Z")
_NUMBER_GOES_ON = re.compile(r"[.,'’\u00a0\u202f]?\d")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def column_index(grid: Grid, header: str) -> int:
    """The one column called `header`. A field's name will do: `unit_price` for "Unit price"."""
    for spelling in (str, folded, lambda text: re.sub(r"[\s_.-]", "", folded(text))):
        found = [index for index, name in enumerate(grid.columns) if spelling(name) == spelling(header)]
        if len(found) > 1:
            raise ActionError(f"The table has {len(found)} columns called {quote(header)}.")
        if found:
            return found[0]
    raise ActionError(f"The table has no column {quote(header)}. {suggest(header, grid.columns)}")


def says(cell: str, text: str) -> bool:
    """A cell of icons has their names on lines of their own, and says each."""
    return folded(text) in map(folded, [cell, *cell.splitlines()])


def rows_where(grid: Grid, cells: Cells) -> list[int]:
    wanted = [(column_index(grid, header), text) for header, text in cells]
    return [n for n, row in enumerate(grid.rows) if all(says(row[at], text) for at, text in wanted)]


def check_unmoved(grid: Grid, cells: Cells) -> None:
    """With no header to go by, a text that is only in other columns means that the columns have moved."""
    for header, text in cells if not grid.has_header else ():
        if not rows_where(grid, ((header, text),)) and any(
            says(cell, text) for row in grid.rows for cell in row
        ):
            raise ActionError(f"{quote(text)} is no longer in column {header}, but in another.")


def find_again(before: Grid, index: int, now: Grid) -> int | None:
    """Where a row is after its table was drawn again: by all its cells, or else by its key."""
    if now.columns != before.columns:
        raise ActionError("The table's columns changed while its rows were being worked through.")
    row = before.rows[index]
    if len(now.rows) == len(before.rows) and now.rows[index] == row:
        return index
    found = [n for n, other in enumerate(now.rows) if other == row]
    if not found and (key := _key_column(before)) is not None:
        found = [n for n, other in enumerate(now.rows) if other[key] == row[key]]
    if len(found) > 1:
        raise ActionError(f"The table changed, and {len(found)} rows could be {describe_row(row)}.")
    return found[0] if found else None


def _key_column(grid: Grid) -> int | None:
    """The first column that tells all rows apart, unless it only counts them."""
    for index, cells in enumerate(zip(*grid.rows, strict=True)):
        are_numbers = all(cell.isdecimal() and len(cell) < 20 for cell in cells)
        counts = are_numbers and int(cells[-1]) - int(cells[0]) == len(cells) - 1
        if len(set(cells)) == len(cells) > 1 and all(cells) and not counts:
            return index
    return None


def without_earlier(grid: Grid, earlier: Sequence[Row]) -> Grid:
    """For a list that grows in place, as with "Load more": the rows that are new."""
    count = len(earlier)
    if count < len(grid.rows) and grid.rows[:count] == tuple(earlier):
        return replace(grid, rows=grid.rows[count:], refs=grid.refs[count:])
    return grid


def placeholders(grid: Grid, index: int) -> dict[str, str]:
    """A row's cells as `row.HEADER`. A header that two columns have names neither."""
    cells = zip(grid.columns, grid.rows[index], strict=True)
    return {ROW + header: text for header, text in cells if grid.columns.count(header) == 1}


def describe_row(row: Row) -> str:
    return quote(" | ".join(filter(None, row)))


def captured(text: str, pattern: str | None, *, is_number: bool = False) -> str:
    """The part of `text` that a step's `match` picks out."""
    if MASK in text:
        raise ActionError("The text holds a password, which was masked, so it can't be captured.")
    if pattern is None:
        return text
    matches = find_all(pattern, text)
    found = {match[match.lastindex or 0] for match in matches}
    if len(found) != 1:
        problem = "matches in more than one way in" if found else "does not match"
        raise ActionError(f"'{pattern}' {problem} \"{shorten(text, 200)}\".")
    if is_number and any(map(_cuts_a_number, matches)):
        raise ActionError(f"'{pattern}' takes only a part of the number in \"{shorten(text, 200)}\".")
    return found.pop()


def _cuts_a_number(match: "Match[str]") -> bool:
    """As `(\\d+) days` does in "2.5 days". A pattern that names what stands there means to."""
    text, (start, end) = match.string, match.span(match.lastindex or 0)
    return bool(
        (start == match.start() and _NUMBER_BEGUN.search(text, max(start - 2, 0), start))
        or (end == match.end() and _NUMBER_GOES_ON.match(text, end))
    )


def typed(text: str, pattern: str | None, contract: Contract, name: str, locale: str | None) -> Value:
    """What `pattern` picks out of `text`, as the type of the field `name`."""
    is_number = contract.type_of(name) in {"integer", "number"}
    return contract.convert(name, captured(text, pattern, is_number=is_number), locale)


def records(
    grid: Grid, indexes: Sequence[int], columns: Sequence[Column], item: Contract, locale: str | None
) -> list[Any]:
    """These rows as items of a list. With no `columns`, a field takes the column of its name."""
    columns = columns or [Column(name, name) for name in item.fields or grid.columns]
    items: list[dict[str, Value | None]] = [{} for _ in indexes]
    for column in columns:
        at, name = column_index(grid, column.header), column.field
        is_text = item.type_of(name) == "string"
        for index, fields in zip(indexes, items, strict=True):
            text = grid.rows[index][at]
            try:
                if text or is_text:
                    fields[name] = typed(text, column.match if text else None, item, name, locale)
                elif item.may_be_null(name):
                    fields[name] = None
                elif name in item.required_fields:
                    raise ActionError(f"It is empty. If it may be, give `{name}` the type [..., 'null'].")
            except ActionError as error:
                raise ActionError(f"Row {index + 1}, column {quote(column.header)}: {error}") from None
        if not is_text and len(signs := {currency_in(grid.rows[n][at]) for n in indexes} - {""}) > 1:
            raise ActionError(
                f"{quote(column.header)} mixes {' and '.join(sorted(signs))}. Make it a string."
            )
    return list(map(item.assemble, items))
