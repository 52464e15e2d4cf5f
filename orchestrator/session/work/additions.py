"""What a CSV or JSON Lines file still lacks of some rows, in that file's own spelling. No I/O."""

import csv
import io
import json
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestrator.errors import SetupError
from orchestrator.job.node import quote
from orchestrator.session.work import respelling
from orchestrator.text import cell_text, spreadsheet_cell

type Row = dict[str, Any]

csv.field_size_limit(2**31 - 1)  # A page's text can be longer than the default of 131,072.


def csv_addition(columns: Sequence[str], path: Path, text: str, rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(name for row in (columns, *rows) for name in row))
    delimiter, header, present = _read_csv(path, text, names) if text.strip() else (",", names, [])
    old = [dict(zip(header, cells, strict=False)) for cells in present]
    meanings = {name: _meanings(path, name, rows, [cells.get(name, "") for cells in old]) for name in names}

    def identity(cells: Mapping[str, str]) -> Hashable:
        return tuple(meanings[name][cells.get(name, "")] for name in names)

    ours = [{name: spreadsheet_cell(row.get(name)) for name in names} for row in rows]
    new = _not_yet_there(ours, list(map(identity, old)), identity)
    ending = "\r\n" if "\r\n" in text or not text.strip() else "\n"
    lines = [] if text.strip() else [list(map(spreadsheet_cell, header))]
    lines += [[row.get(name, "") for name in header] for row in new]
    return _after(text, "".join(_csv_line(cells, delimiter) + ending for cells in lines), ending)


def _csv_line(cells: Sequence[str], delimiter: str) -> str:
    # The writer quotes only the line breaks that its own ending has, so it keeps the default of both.
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerow(cells)
    return buffer.getvalue().removesuffix("\r\n")


def _read_csv(path: Path, text: str, names: Sequence[str]) -> tuple[str, list[str], list[list[str]]]:
    """The delimiter with which the first row names every column, that row in our spelling, and the rest."""
    ours = {name.strip().casefold(): name for name in names}
    lacking: list[list[str]] = []
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
        rows = (row for row in reader if any(map(str.strip, row)))
        header: list[str] = []
        with suppress(csv.Error):
            header = [
                ours.get(cell.strip().removeprefix("'").strip().casefold(), cell) for cell in next(rows, [])
            ]
        lacking.append([name for name in names if header.count(name) != 1])
        if not lacking[-1]:
            try:
                return delimiter, header, list(rows)
            except csv.Error as error:
                raise SetupError(
                    f"{path}:{reader.line_num}: this is not CSV ({error}). Mend its quotes."
                ) from None
    fewest = min(lacking, key=len)
    raise SetupError(
        f"{path}: its first row must name each column once, and does not name "
        f"{', '.join(map(quote, fewest))}. Change that row, or name another file in `output`."
    )


def _meanings(path: Path, name: str, rows: Sequence[Row], old: Sequence[str]) -> dict[str, Hashable]:
    try:
        return respelling.meanings([row.get(name) for row in rows], old)
    except ValueError as error:
        raise SetupError(f"{path}: column {quote(name)}: {error} Save its dates as YYYY-MM-DD.") from None


def jsonl_addition(path: Path, text: str, rows: Sequence[Row]) -> str:
    def identity(row: object) -> Hashable:
        return json.dumps(row, sort_keys=True, default=str)

    present = []
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            present += [identity(json.loads(line))] if line.strip() else []
        except (ValueError, RecursionError):
            raise SetupError(
                f"{path}:{number}: this line is not JSON. Mend it, or change `output`."
            ) from None
    return _after(
        text, "".join(f"{cell_text(row)}\n" for row in _not_yet_there(rows, present, identity)), "\n"
    )


def _not_yet_there[R](
    rows: Sequence[R], present: Sequence[Hashable], identity: Callable[[R], Hashable]
) -> list[R]:
    """Rows that are alike within one result are all kept."""
    left, new = Counter(present), []
    for row in rows:
        left[key := identity(row)] -= 1
        new += [row] if left[key] < 0 else []
    return new


def _after(text: str, addition: str, ending: str) -> str:
    return ending + addition if addition and text and not text.endswith(("\n", "\r")) else addition
