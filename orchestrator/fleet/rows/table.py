"""Lines of cells as named rows: finds the header under any title, and leaves out empty lines. No I/O."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from orchestrator.job.node import JobError, quote

HEADER_WITHIN = 100  # Lines
MAX_CELLS = 2_000_000  # Empty ones count, and so does an empty line.


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    number: Decimal | None = None  # If the file holds a number here, and not the spelling of one.
    flaw: str | None = None  # Why the text may not be what its author sees or typed.


EMPTY = Cell("")


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    cells: Sequence[Cell]


@dataclass(frozen=True, slots=True)
class Row:
    where: str  # Such as "orders.csv:12".
    cells: dict[str, Cell]  # By the name of the input, or else by the heading as typed.


def check_cell_count(count: int, file: str) -> None:
    if count > MAX_CELLS:
        raise JobError(
            f"{file} has over {MAX_CELLS:,} cells, counting empty ones. "
            "Remove the rows and columns that are not needed, or split it into several batches."
        )


def fold(heading: str) -> str:
    """`Part No.`, `part-no` and `PartNo` are all one name."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def likeliest_header(lines: Iterable[Line], names: Collection[str]) -> Line:
    return max(lines, key=lambda line: names_in(line, names), default=Line(1, []))


def names_in(line: Line, names: Collection[str]) -> int:
    return len({fold(cell.text) for cell in line.cells if cell.text} & set(map(fold, names)))


def rows_under(header: Line, lines: Iterable[Line], names: Collection[str], file: str) -> Iterator[Row]:
    headings = name_columns([cell.text for cell in header.cells], names, f"{file}:{header.number}")
    typed = [cell.text for cell in header.cells]
    count = 0
    for line in lines:
        check_cell_count(count := count + max(len(line.cells), len(headings) if line.cells else 1), file)
        texts = [cell.text for cell in line.cells]
        # The header comes again where two files were joined.
        if line.number <= header.number or not any(texts) or texts == typed:
            continue
        where = f"{file}:{line.number}"
        if stray := next(filter(None, texts[len(headings) :]), None):
            raise JobError(
                f"{where}: {quote(stray)} stands beyond the last heading. Give its column a heading or, "
                "if a comma or semicolon has split a value in two, put that value in double quotes."
            )
        cells = [*line.cells, *[EMPTY] * (len(headings) - len(line.cells))]
        yield Row(where, {name: cell for name, cell in zip(headings, cells, strict=False) if name})


def name_columns(headings: Sequence[str], names: Collection[str], where: str) -> list[str]:
    """Each heading, or the name that it stands for. Every name must have exactly one column."""
    spellings = {fold(name): name for name in names}
    columns = [heading if heading in names else spellings.get(fold(heading), heading) for heading in headings]
    while columns and not columns[-1]:
        columns.pop()
    present = set(columns)
    if missing := [name for name in names if name not in present]:
        found = quote(", ".join(filter(None, headings))) if any(headings) else "nothing"
        raise JobError(
            f"{where}: no column is headed {' or '.join(map(quote, missing))}; the header has {found}. "
            f"Add or rename a column, or give one value for all rows as --input {missing[0]}=VALUE."
        )
    if doubled := next((name for name in names if columns.count(name) > 1), None):
        raise JobError(f"{where}: two columns are headed {quote(doubled)}. Rename or remove one.")
    return columns
