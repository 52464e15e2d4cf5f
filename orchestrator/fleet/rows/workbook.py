"""Rows from an xlsx file, with each cell as its author sees it."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from datetime import datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import iterparse

import openpyxl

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
from orchestrator.job.node import JobError, quote
from orchestrator.job.values import as_text
from orchestrator.text import byte_size

MAX_UNPACKED = 300_000_000
MAX_ELEMENTS = 3_000_000  # A cell takes two to four.
_DIGITS_KEPT = 15  # By every spreadsheet


def read_workbook(source: BinaryIO, names: Collection[str], file: str) -> Iterator[Row]:
    try:
        _check_size(zipfile.ZipFile(source), file)
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which hold no value.
            book = openpyxl.load_workbook(source, read_only=True, data_only=True)
            sheet, header = _only_sheet(book, names, file)
            hidden = {f"{file}:{number}" for number in _hidden_rows(sheet)}
            for row in rows_under(header, _lines(sheet), names, file):
                if row.where in hidden:
                    raise JobError(
                        f"{row.where}: this row is hidden or filtered out, so it may not be meant to run. "
                        "Show all rows, or copy the visible ones to a new workbook."
                    )
                yield row
    except JobError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes it run into.
        raise JobError(
            f"{file} can't be read as a workbook ({error}). Save it again as xlsx, with no password."
        ) from None


def _check_size(archive: zipfile.ZipFile, file: str) -> None:
    """openpyxl takes memory for each element, of styles as well as of cells."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
        raise JobError(f"{file} unpacks to over {byte_size(MAX_UNPACKED)}. Save its rows as CSV.")
    elements = 0
    for part in archive.infolist():
        with archive.open(part) as content:
            while chunk := content.read(2**20):
                if (elements := elements + chunk.count(b"<") - chunk.count(b"</")) > MAX_ELEMENTS:
                    raise JobError(f"{file} has over {MAX_ELEMENTS:,} XML elements. Save its rows as CSV.")


def _only_sheet(book: openpyxl.Workbook, names: Collection[str], file: str) -> tuple[Any, Line]:
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    headers = {sheet: likeliest_header(islice(_lines(sheet), HEADER_WITHIN), names) for sheet in visible}
    if len(fitting := [sheet for sheet in visible if names_in(headers[sheet], names) == len(names)]) > 1:
        raise JobError(
            f"{file}: the sheets {' and '.join(quote(sheet.title) for sheet in fitting)} all have the job's "
            "columns. Hide or remove all but one."
        )
    return max(headers.items(), key=lambda pair: names_in(pair[1], names))


def _hidden_rows(sheet: Any) -> Iterator[int]:
    """In its streaming mode, openpyxl does not pass this on."""
    number = 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}row"):
                number = int(float(element.get("r", number + 1)))
                if element.get("hidden") in {"1", "true"}:
                    yield number
            element.clear()


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would lose rows.
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield Line(number, [EMPTY if c.value is None else _cell(c.value, c.number_format) for c in cells])


def _cell(value: object, number_format: str) -> Cell:
    match value:
        case bool():
            return Cell(as_text(value))
        case int() | float():
            return _number_cell(Decimal(f"{value:.{_DIGITS_KEPT}g}"), number_format)
        case datetime() if value.time() == time():
            return Cell(value.date().isoformat())
    return Cell(str(value).strip())


def _number_cell(number: Decimal, number_format: str) -> Cell:
    text, flaw = as_text(number), None
    if abs(number) >= 10**_DIGITS_KEPT:
        flaw = "has more digits than a spreadsheet keeps of a number. Format it as text, and type it again."
    elif plain := re.fullmatch(r"(?:#,##)?(0+)(?:\.(0+))?", number_format):
        whole, decimals = map(len, plain.groups(""))
        if -int(number.as_tuple().exponent) > decimals:
            flaw = "is shown rounded. Round it, or show all its decimals."
        else:
            text = f"{number:0{whole + bool(decimals) + decimals + (number < 0)}.{decimals}f}"
    elif number_format.lower() not in {"general", "@"}:
        flaw = f"is shown through the number format {quote(number_format)}. Type it as text."
    return Cell(text, number, flaw)
