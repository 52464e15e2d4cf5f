"""Opens a file of rows by its extension."""

import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from orchestrator.fleet.rows.delimited import DELIMITERS, read_delimited
from orchestrator.fleet.rows.json_lines import read_json_lines
from orchestrator.fleet.rows.table import Row, check_cell_count
from orchestrator.job.node import JobError
from orchestrator.text import byte_size

MAX_SIZE = 50_000_000
MAX_ROWS = 100_000


def read_rows(path: Path, names: Collection[str]) -> list[Row]:
    """Every row has a cell for each of `names`, and keeps its other cells under their own headings."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SIZE + 1)
    except OSError as error:
        raise JobError(f"Can't read {path}: {error.strerror}. Check the path after --inputs.") from None
    if len(content) > MAX_SIZE:
        raise JobError(f"{path.name} is over {byte_size(MAX_SIZE)}. Split it into several batches.")
    rows = list(islice(_rows(content, path, names), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise JobError(f"{path.name} has over {MAX_ROWS:,} rows. Split it into several batches.")
    if not rows:
        raise JobError(f"{path.name} has no rows. Add one for each run.")
    return rows


def _rows(content: bytes, path: Path, names: Collection[str]) -> Iterator[Row]:
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            from orchestrator.fleet.rows.workbook import read_workbook

            return read_workbook(io.BytesIO(content), names, path.name)
        case ".xls" | ".xlsb" | ".ods" | ".numbers":
            raise JobError(f"{path.name} is in a format that Cordon does not read. Save it as xlsx or CSV.")
        case ".jsonl" | ".ndjson" | ".json":
            return read_json_lines(_decoded(content, path), names, path.name)
    return read_delimited(_decoded(content, path), names, path.name)


def _decoded(content: bytes, path: Path) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise JobError(
            f'{path.name}:{line}: this is not UTF-8 text. Save the file as "CSV UTF-8" or as xlsx.'
        ) from None
    # Before parsing, which takes memory for each. So a delimiter inside a value counts too.
    check_cell_count(text.count("\n") + max(map(text.count, DELIMITERS)), path.name)
    return text
