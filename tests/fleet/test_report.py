import contextlib
import csv

import openpyxl
import pytest

from orchestrator.errors import SetupError, Status
from orchestrator.fleet.items import prepare
from orchestrator.fleet.report import check_report_path, write_report
from orchestrator.fleet.results import Results
from orchestrator.fleet.work import result_without_a_run
from orchestrator.job import Job
from orchestrator.settings import load_settings

FOUND = {"part": "=1+1", "note": " @SUM(A1)", "delta": -5, "lines": [1], "odd": "a;=1\x00"}


@pytest.fixture
def report(tmp_path):
    (tmp_path / "rows.csv").write_text("Part,status\n0042,urgent\n+A1,\n")
    job = Job.parse("task: Look.\nsites: {portal.test: read}\ninputs: {part: X}")
    items = prepare([job], tmp_path / "rows.csv", {}, load_settings())

    def write(name):
        with contextlib.closing(Results()) as results:
            results[1] = result_without_a_run(Status.FAILED, "-cmd|' /C calc'!A0", {})
            results[0] = result_without_a_run(Status.SUCCEEDED, None, {}) | {"result": FOUND}
            write_report(tmp_path / name, items, results)
        return tmp_path / name

    return write


def test_a_csv_report_has_each_row_in_order_and_no_formula(report):
    with report("out.csv").open(encoding="utf-8-sig", newline="") as file:
        first, second = csv.DictReader(file)
    expected = {"part": "0042", "input.status": "urgent", "status": "succeeded", "result.part": "'=1+1"}
    expected |= {"note": "' @SUM(A1)", "delta": "-5", "lines": "[1]", "row": "rows.csv:2"}
    assert expected.items() <= first.items()
    assert (second["part"], second["status"], second["reason"]) == ("'+A1", "failed", "'-cmd|' /C calc'!A0")


def test_a_workbook_report_is_all_text(report):
    headings, first, _ = sheet = list(openpyxl.load_workbook(report("out.xlsx")).active.iter_rows())
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    row = {heading.value: cell.value for heading, cell in zip(headings, first, strict=True)}
    assert (row["part"], row["result.part"], row["odd"]) == ("0042", "=1+1", "a;=1\ufffd")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rows.csv", "would overwrite"),
        ("out.pdf", "ends in .csv"),
        ("nowhere/out.csv", "Can't write a report"),
    ],
)
def test_a_report_that_could_not_be_kept_is_refused_first(report, tmp_path, name, message):
    with pytest.raises(SetupError, match=message):
        check_report_path(tmp_path / name, [tmp_path / "rows.csv"])
