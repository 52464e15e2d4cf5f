"""Rows from CSV and TSV. The delimiter is the one under which the header names the job's inputs."""

import contextlib
import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

from orchestrator.fleet.rows.table import (
    EMPTY,
    HEADER_WITHIN,
    Cell,
    Line,
    Row,
    likeliest_header,
    names_in,
    rows_under,
)
from orchestrator.job.node import JobError

DELIMITERS = ",;\t|"

_GUARDED = re.compile(r'="([^"]*)"')  # How exports keep a spreadsheet off leading zeros.
_ROUNDED = re.compile(r"[0-9][.,][0-9]{1,5}E\+[0-9]{2}")


def read_delimited(text: str, names: Collection[str], file: str) -> Iterator[Row]:
    headers = {delimiter: likeliest_header(_top(text, delimiter), names) for delimiter in DELIMITERS}
    delimiter = max(headers, key=lambda one: (names_in(headers[one], names), len(headers[one].cells)))
    header = headers[delimiter]
    lines = _lines(text, delimiter, file, strict_after=header.number)
    # A row that is pushed to the right ends in an empty cell only if its last column may be empty.
    if header.cells and not names_in(Line(0, header.cells[-1:]), names):
        lines = _unshifted(lines, header, file)
    return rows_under(header, lines, names, file)


def _unshifted(lines: Iterator[Line], header: Line, file: str) -> Iterator[Line]:
    width = len(header.cells)
    for line in lines:
        if line.number > header.number and len(line.cells) > width and line.cells[width - 1].text:
            raise JobError(
                f"{file}:{line.number}: this row has {len(line.cells)} cells, and the header {width}. "
                "If a comma or semicolon has split a value in two, put that value in double quotes."
            )
        yield line


def _top(text: str, delimiter: str) -> list[Line]:
    lines: list[Line] = []
    with contextlib.suppress(JobError):  # Under the right delimiter, the full reading reports it.
        lines.extend(islice(_lines(text, delimiter, "", strict_after=None), HEADER_WITHIN))
    return lines


def _lines(text: str, delimiter: str, file: str, *, strict_after: int | None) -> Iterator[Line]:
    """Quotes in a title may be anyhow. In a row, one that is left open would swallow the rows after it."""
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    number, lines_before = 1, 0
    try:
        while (texts := next(reader, None)) is not None:
            yield Line(number, [_cell(text) for text in texts])
            is_header, number = number == strict_after, lines_before + reader.line_num + 1
            if is_header:
                lines_before = reader.line_num
                reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise JobError(
            f"{file}:{number}: this row can't be read ({error}). "
            "Close each double quote, and write one inside a value twice."
        ) from None


def _cell(text: str) -> Cell:
    if not (text := text.strip()):
        return EMPTY
    if guarded := _GUARDED.fullmatch(text):
        return Cell(guarded[1])
    if _ROUNDED.fullmatch(text):
        return Cell(text, flaw="looks like a long number that a spreadsheet has rounded. Format it as text.")
    return Cell(text)
