"""Ties a list in the result to a table's columns, or to the pages that its rows lead to. No I/O."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from orchestrator.browser.capture import Grid
from orchestrator.errors import ActionError
from orchestrator.job import Target, steps
from orchestrator.job.contract import WHOLE, Contract
from orchestrator.job.template import fill
from orchestrator.routine import rows
from orchestrator.routine.folding import filter_for, row_starts
from orchestrator.routine.patterns import patterns_for
from orchestrator.routine.ties import Sought, best_place, places_of
from orchestrator.routine.trail import LEARNED, CannotLearn, Move, Trail, same_table, table_target, turns_page
from orchestrator.routine.wording import Wording, stems

type Insertion = tuple[int, Move]  # Before the move with this index.


@dataclass(frozen=True)
class SoughtList:
    name: str
    items: list[dict[str, Any]]  # A list of values has each under `WHOLE`.
    item: Contract
    locale: str | None

    def field(self, name: str, index: int) -> Sought:
        value = self.items[index].get(name)
        return Sought(
            self.name if name == WHOLE else name, value, self.item.type_of(name) or "string", self.locale
        )


def tie_list(sought: SoughtList, trail: Trail, wording: Wording) -> list[Insertion]:
    if not sought.items:
        raise CannotLearn(f"`{sought.name}` is empty, which shows nothing. Learn with inputs that fill it")
    for chain in reversed(list(_chains(trail))):
        index, grid = chain[0]
        whole = replace(grid, rows=tuple(row for _, part in chain for row in part.rows))
        if grid.has_header and (found := _columns_and_rows(sought, whole, wording)):
            only = filter_for(whole, found[1], wording)
            target = table_target(trail.page_before(index), grid)
            step = steps.Table(target, sought.name, found[0], only, where=LEARNED)
            return [(at, Move(step, trail.page_before(at), table=grid)) for at, _ in chain]
    for starts in row_starts(trail.moves):
        if len(starts) == len(sought.items):
            return [
                each for name in sought.items[0] for each in _by_row(sought, name, starts, trail, wording)
            ]
    raise CannotLearn(
        f"`{sought.name}` is not, in order and cell for cell, a table with headers that Claude saw, nor one "
        "item for each row that it opened. Claude may have worked it out"
    )


def _chains(trail: Trail) -> Iterator[list[tuple[int, Grid]]]:
    """Each table as it was seen, page by page, with the last moment at which each page showed."""
    pages = [trail.page_before(index) for index in range(len(trail.moves) + 1)]
    for table in {grid.columns: grid for page in pages for grid in page.tables}.values():
        chain: list[tuple[int, Grid]] = []
        for index, page in enumerate(pages):
            if not (grid := same_table(page, table)):
                continue
            if chain and chain[-1][1].rows == grid.rows:
                chain.pop()
            elif chain and not turns_page(trail.moves[index - 1], page, table):
                yield chain
                chain = []
            chain.append((index, grid))
        yield chain


def _columns_and_rows(
    sought: SoughtList, grid: Grid, wording: Wording
) -> tuple[tuple[steps.Column, ...], list[int]] | None:
    columns, cells = [], []
    for name in sought.item.fields or sought.items[0]:
        wanted = [item.get(name) for item in sought.items]
        fitting = {
            column: values
            for column in _readings(sought, name, grid, wording)
            if _positions(wanted, values := _values(sought, column, grid, wording)) is not None
        }
        if not fitting:
            return None
        column = _one_column(sought.field(name, 0).name, list(fitting))
        columns.append(column)
        cells.append(fitting[column])
    wanted_rows = [tuple(item.get(column.field) for column in columns) for item in sought.items]
    positions = _positions(wanted_rows, list(zip(*cells, strict=True)))
    return None if positions is None else (tuple(columns), positions)


def _readings(sought: SoughtList, name: str, grid: Grid, wording: Wording) -> Iterator[steps.Column]:
    """Each column and pattern that gives the field's first value in some row."""
    index = next((n for n, item in enumerate(sought.items) if item.get(name) not in (None, "")), 0)
    first = sought.field(name, index)
    for at, header in enumerate(grid.columns):
        texts = dict.fromkeys(row[at] for row in grid.rows) if not header.isdecimal() else {}
        found = (
            p
            for text in texts
            for p in patterns_for(first.value, first.kind, text, first.locale, wording.values)
        )
        if (pattern := min(found, key=len, default=None)) is not None:
            yield steps.Column(name, header, pattern or None)


def _values(sought: SoughtList, column: steps.Column, grid: Grid, wording: Wording) -> list[object]:
    filled, values = fill(column, wording.values), []
    item = sought.item
    for index in range(len(grid.rows)):
        value: object = object()  # Equal to nothing.
        with suppress(ActionError):
            [record] = rows.records(grid, [index], [filled], item, sought.locale)
            value = record if item.is_whole else record.get(column.field)
        values.append(value)
    return values


def _positions(wanted: Sequence[object], among: Sequence[object]) -> list[int] | None:
    """Where each of `wanted` is, if they come in this order."""
    remaining = enumerate(among)
    found = [next((index for index, other in remaining if other == value), -1) for value in wanted]
    return None if -1 in found else found


def _one_column(name: str, columns: Sequence[steps.Column]) -> steps.Column:
    related = [column for column in columns if stems(column.header) & stems(name)]
    for some in (columns, related, [column for column in related if stems(column.header) == stems(name)]):
        if len(some) == 1:
            return some[0]
    headers = " or ".join(f"'{column.header}'" for column in columns)
    raise CannotLearn(f"`{name}` could be the column {headers}. Name the field after its column")


def _by_row(
    sought: SoughtList, name: str, starts: Sequence[int], trail: Trail, wording: Wording
) -> list[Insertion]:
    """Reads one field of each item: from its row's cell, or else from a page that the row led to."""
    spots = [spot for start in starts if (spot := trail.moves[start].spot) and spot.grid]
    assert spots[0].grid
    opened = replace(spots[0].grid, rows=tuple(spot.grid.rows[spot.index] for spot in spots if spot.grid))
    one_field = replace(sought, items=[{name: item.get(name)} for item in sought.items])
    columns = [
        c
        for c in _readings(one_field, name, opened, wording)
        if _values(sought, c, opened, wording) == [item[name] for item in one_field.items]
    ]
    if columns and opened.has_header:
        column = _one_column(name, columns)
        step = steps.Read(Target("column", column.header), name, column.match, where=LEARNED)
        return [(at, replace(trail.moves[at], step=step, into=sought.name)) for at in starts]
    seen = [
        {
            place: at
            for at in range(start + 1, end + 1)
            for place in places_of(sought.field(name, index), trail.page_before(at), wording)
        }
        for index, (start, end) in enumerate(pairwise([*starts, len(trail.moves)]))
    ]
    place = best_place(
        sought.field(name, 0), [p for p in seen[0] if all(p in other for other in seen)], wording
    )
    step = replace(place.step, name=name)
    return [
        (at, Move(step, trail.page_before(at), into=sought.name)) for at in (found[place] for found in seen)
    ]
