"""Appends a run's result to the job's `output`: under a lock, whole or not at all, and no row twice."""

import csv
import fcntl
import io
import json
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.errors import SetupError
from orchestrator.job import Plan
from orchestrator.job.contract import WHOLE, Contract
from orchestrator.job.node import quote
from orchestrator.session.work.respelling import meanings
from orchestrator.text import cell_text, spreadsheet_cell

type Row = dict[str, Any]
type Addition = Callable[[Path, str, Sequence[Row]], str]  # What a file with this text still lacks.

csv.field_size_limit(2**31 - 1)  # A page's text can be longer than the default of 131,072.


def check_output(plan: Plan) -> None:
    """Raises `SetupError` now, before any write, for a file that could not take the result."""
    for path, addition in _files(plan):
        with _locked(path) as (_, text):
            addition(path, text, [_example_row(plan)])


def append_output(plan: Plan, result: Any) -> None:
    """Raises `SetupError` if a file has become unfit since it was checked."""
    rows = _rows(plan, result)
    for path, addition in _files(plan) if rows else ():
        with _locked(path) as (file, text):
            size = file.tell()
            try:
                data = memoryview(addition(path, text, rows).encode(errors="replace"))
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise


def _files(plan: Plan) -> list[tuple[Path, Addition]]:
    if plan.output is None:
        return []
    # A field that one result lacks still has its column, which the next result may need.
    csv_addition = partial(_csv_addition, list(_example_row(plan)))
    both: list[tuple[Path | None, Addition]] = [
        (plan.output.csv, csv_addition),
        (plan.output.jsonl, _jsonl_addition),
    ]
    return [(path, addition) for path, addition in both if path]


def _rows(plan: Plan, result: Any) -> list[Row]:
    """One row, or one for each item if the result is a list of records or has just one."""
    fields = result if isinstance(result, dict) else {} if result is None else {WHOLE: result}
    common = {**dict(plan.output.added if plan.output else ()), **plan.inputs, **fields}
    lists = [name for name, value in fields.items() if _is_records(plan.contract, name, value)]
    if len(lists) != 1:
        return [common]
    items = common.pop(lists[0])
    return [common | (item if isinstance(item, dict) else {WHOLE: item}) for item in items]


def _is_records(contract: Contract, name: str, value: object) -> bool:
    item = contract.item_of(name)
    return isinstance(value, list) and (name == WHOLE or (item is not None and not item.is_whole))


def _example_row(plan: Plan) -> Row:
    return _rows(plan, _example(plan.contract) if plan.contract.schema else None)[0]


def _example(contract: Contract, depth: int = 0) -> Any:
    """A result with every field that the contract names."""
    items = {name: contract.item_of(name) if depth == 0 else None for name in contract.fields}

    def blank(name: str) -> str:
        return date.min.isoformat() if contract.type_of(name) == "date" else ""

    return contract.assemble(
        {name: [_example(item, 1)] if item else blank(name) for name, item in items.items()}
    )


@contextmanager
def _locked(path: Path) -> Iterator[tuple[io.FileIO, str]]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            yield file, file.readall().decode("utf-8-sig")
    except OSError as error:
        raise SetupError(f"Can't append to {path}: {error.strerror}. Change `output`.") from None
    except UnicodeDecodeError:
        raise SetupError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or name another file in `output`."
        ) from None


def _csv_addition(columns: Sequence[str], path: Path, text: str, rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(name for row in (columns, *rows) for name in row))
    delimiter, header, present = _read_csv(path, text, names) if text.strip() else (",", names, [])
    old = [dict(zip(header, cells, strict=False)) for cells in present]
    meanings = {name: _meanings(path, name, rows, [cells.get(name, "") for cells in old]) for name in names}

    def identity(cells: Mapping[str, str]) -> Hashable:
        return tuple(meanings[name][cells.get(name, "")] for name in names)

    ours = [{name: spreadsheet_cell(row.get(name)) for name in names} for row in rows]
    new = _not_yet_there(ours, list(map(identity, old)), identity)
    ending = "\r\n" if "\r\n" in text or not text.strip() else "\n"
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter)
    for line in [[spreadsheet_cell(name) for name in header]] * (not text.strip()) + [
        [row.get(name, "") for name in header] for row in new
    ]:
        # The writer quotes only the line breaks that its own ending has, so it keeps the default of both.
        writer.writerow(line)
        buffer.seek(buffer.tell() - 2)
        buffer.write(ending)
        buffer.truncate()
    return _after(text, buffer.getvalue(), ending)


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
        return meanings([row.get(name) for row in rows], old)
    except ValueError as error:
        raise SetupError(f"{path}: column {quote(name)}: {error} Save its dates as YYYY-MM-DD.") from None


def _jsonl_addition(path: Path, text: str, rows: Sequence[Row]) -> str:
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
