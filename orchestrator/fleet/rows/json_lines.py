"""Rows from JSON Lines: one object a line."""

import json
import re
from collections.abc import Collection, Iterator
from decimal import Decimal

from orchestrator.fleet.rows.table import Cell, Row, name_columns
from orchestrator.job.node import JobError
from orchestrator.text import cell_text

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


class _Number(str):
    """A number as it was typed: 1.10 stays 1.10."""


def read_json_lines(text: str, names: Collection[str], file: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            where = f"{file}:{number}"
            pairs = _pairs(line, where)
            columns = name_columns([name for name, _ in pairs], names, where)
            yield Row(where, {name: _cell(value) for name, (_, value) in zip(columns, pairs, strict=False)})


def _pairs(line: str, where: str) -> tuple[tuple[str, object], ...]:
    try:
        found = json.loads(line, parse_float=_Number, parse_int=_Number, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too deep"
        )
        raise JobError(f"{where}: this is not JSON ({cause}). Write one object on each line.") from None
    if not isinstance(found, tuple):
        raise JobError(f'{where}: this is not an object. Write one on each line, like {{"part": "X-42"}}.')
    if _HALF_A_CHARACTER.search(cell_text(found)):
        raise JobError(f"{where}: a \\u escape is half a character. Type the character itself.")
    return found


def _cell(value: object) -> Cell:
    if isinstance(value, _Number):
        is_vast = re.search("[eE][-+]?[0-9]{3}", value)  # Its digits would have to be written out.
        return Cell(str(value), None if is_vast else Decimal(value))
    if isinstance(value, tuple | list | float):  # A float is NaN or Infinity.
        return Cell(cell_text(value), flaw="is not one value. Give text, a number, true or false.")
    return Cell(cell_text(value))
