"""A batch's report: each row as it was given, beside its outcome. Every cell stays text."""

import csv
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from orchestrator.errors import CordonError, SetupError
from orchestrator.fleet.items import Item
from orchestrator.fleet.notifications import label_of
from orchestrator.fleet.results import Results
from orchestrator.fleet.work import Result
from orchestrator.outcome import WriteState
from orchestrator.text import cell_text, shorten, spreadsheet_cell

_OUTCOME = ("status", "reason", "sent", "files", "cost", "run_id", "job", "row")
_LONGEST_XLSX_CELL = 32_767


def check_report_path(path: Path, sources: Iterable[Path]) -> None:
    """Before anything runs, since the report is written last."""
    if path.exists() and any(path.samefile(source) for source in sources):
        raise SetupError(f"The report would overwrite {path.name}. Give --report another name.")
    if path.suffix.lower() not in {".csv", ".tsv", ".xlsx"} or path.is_dir():
        raise SetupError(f"--report takes a file that ends in .csv, .tsv or .xlsx, not '{path}'.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise SetupError(
            f"Can't write a report in {path.parent}: {error.strerror}. Choose another folder."
        ) from None


def write_report(path: Path, items: Sequence[Item], results: Results) -> None:
    """An earlier report is replaced only by a whole one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(draft, _table(items, results))
        else:
            # The byte-order mark is how Excel knows that it is UTF-8.
            with draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
                # All in quotes, or a spreadsheet that splits at semicolons would start a cell inside one.
                writer = csv.writer(
                    file, "excel-tab" if path.suffix.lower() == ".tsv" else "excel", quoting=csv.QUOTE_ALL
                )
                writer.writerows(map(spreadsheet_cell, row) for row in _table(items, results))
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise CordonError(
            f"Can't write the report {path}: {error.strerror}. "
            "Nothing is lost: run the batch again with --resume."
        ) from None


def _table(items: Sequence[Item], results: Results) -> Iterator[list[object]]:
    given = dict.fromkeys(name for item in items for name in (*item.cells, *item.inputs))
    found = dict.fromkeys(name for place in range(len(items)) for name in _result_fields(results[place]))
    given_headings = [f"input.{name}" if name in _OUTCOME else name for name in given]
    found_headings = [f"result.{name}" if name in given or name in _OUTCOME else name for name in found]
    yield [*given_headings, *_OUTCOME[:2], *found_headings, *_OUTCOME[2:]]
    for place, item in enumerate(items):
        result = results[place]
        fields = _result_fields(result)
        yield [
            *(item.cells.get(name, item.inputs.get(name)) for name in given),
            result["status"],
            result["reason"],
            *map(fields.get, found),
            sum(WriteState(write["state"]).has_left for write in result["writes"]),
            "\n".join(file["path"] for file in result["downloads"]),
            f"{result['usage']['cost']:.4f}",
            result["run_id"],
            label_of(item.job),
            item.where,
        ]


def _result_fields(result: Result) -> dict[str, object]:
    value = result["result"]
    return value if isinstance(value, dict) else {} if value is None else {"result": value}


def _write_workbook(path: Path, table: Iterable[list[object]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Report")
    for row in table:
        cells = [
            WriteOnlyCell(sheet, shorten(_fit_for_xml(cell_text(value)), _LONGEST_XLSX_CELL)) for value in row
        ]
        for cell in cells:
            cell.data_type = "s"  # openpyxl takes whatever starts with = for a formula.
        sheet.append(cells)
    book.save(path)


def _fit_for_xml(text: str) -> str:
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
