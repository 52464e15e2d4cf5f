"""The formats that have one line for each request, and so can be followed."""

import csv
import io
from collections.abc import Callable, Iterable
from typing import NamedTuple

import orjson

from orchestrator.audit.exchanges import Exchange
from orchestrator.audit.export.ecs import as_ecs
from orchestrator.audit.export.ocsf import as_ocsf
from orchestrator.text import printable, spreadsheet_cell

CSV_COLUMNS = (
    *("id", "time", "run_id", "job", "host", "method", "url", "decision", "outcome", "reason", "rule"),
    *("call", "approver", "fields", "status", "error", "address", "request_size", "response_size"),
)


class LineFormat(NamedTuple):
    line: Callable[[Exchange], bytes]
    heading: bytes = b""


def _json_lines(convert: Callable[[Exchange], object]) -> LineFormat:
    return LineFormat(lambda exchange: orjson.dumps(convert(exchange), option=orjson.OPT_APPEND_NEWLINE))


def _csv_row(exchange: Exchange) -> bytes:
    values = exchange.as_json() | {"fields": exchange.fields or None}
    return _csv_line(printable(spreadsheet_cell(values[column])) for column in CSV_COLUMNS)


def _csv_line(cells: Iterable[str]) -> bytes:
    line = io.StringIO()
    # Quoted throughout, so that a `;` starts no cell where that is the spreadsheet's separator.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue().encode()


LINE_FORMATS = {
    "json": _json_lines(Exchange.as_json),
    "ocsf": _json_lines(as_ocsf),
    "ecs": _json_lines(as_ecs),
    "csv": LineFormat(_csv_row, _csv_line(CSV_COLUMNS)),
}
