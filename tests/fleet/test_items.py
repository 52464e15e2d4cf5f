"""Rows as people and spreadsheets save them give the runs of a clean file, or a message with the cause."""

import csv
import io
import json
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import SetupError
from orchestrator.fleet.items import prepare
from orchestrator.fleet.rows import files, read_rows, workbook
from orchestrator.job import Job
from orchestrator.settings import load_settings

JOB = """
name: reorder
task: Order {{ quantity }} of {{ part_no }} at {{ price }}.
inputs: {requisition: {type: string}, part_no: X-1, quantity: {type: integer}, price: {type: number}}
key: "{{ requisition }}"
sites: {portal.test: write}
"""
HEADER = "requisition,part_no,quantity,price\n"
ORDERS = [
    {"requisition": "0042", "part_no": "Öl 1.10", "quantity": 5, "price": 12.5},
    {"requisition": "42", "part_no": "no", "quantity": 1200, "price": 3},
]


@pytest.fixture
def inputs_of(tmp_path):
    def read(content, name="rows.csv", job=JOB, **given):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [item.inputs for item in prepare([Job.parse(job)], tmp_path / name, given, load_settings())]

    return read


def xlsx(*sheets):
    """A cell is a value, or a value and its number format."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for line, row in enumerate(rows, start=1):
            for column, cell in enumerate(row, start=1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(line, column, value).number_format = number_format
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": HEADER + "0042,Öl 1.10,5,12.5\n42,no,1200,3\n",
    "decimal commas": "requisition;part_no;quantity;price\n0042;Öl 1.10;5;12,5\n42;no;1 200;3,00\n",
    "a byte-order mark and CRLF": "\ufeff" + HEADER + "0042,Öl 1.10,5,12.5\r\n42,no,1200,3\r\n",
    "old Mac line ends": (HEADER + "0042,Öl 1.10,5,12.5\n42,no,1200,3").replace("\n", "\r"),
    "a title": '"Urgent" orders; price, in euros\n\n' + HEADER + "0042,Öl 1.10,5,12.5\n42,no,1200,3",
    "a sep line": "sep=;\nrequisition;part_no;quantity;price\n0042;Öl 1.10;5;12.5\n42;no;1200;3\n",
    "empty rows": HEADER + "\n0042,Öl 1.10,5,12.5\n,,,\n \n42,no,1200,3\n,,,\n\n",
    "empty columns": ",requisition,part_no,quantity,price,,\n,0042,Öl 1.10,5,12.5,,\n,42,no,1200,3\n",
    "other spellings": "Price,QUANTITY, Part No. ,Requisition\n12.5,5,Öl 1.10,0042\n3,1200,no,42\n",
    "spaces and quotes": HEADER + '0042, "Öl 1.10", 5 , "12,5"\n"42",no\xa0,"1,200.00",3\n',
    "tabs": (HEADER + "0042,Öl 1.10,5,12.5\n42,no,1200,3\n").replace(",", "\t"),
    "a column of notes": 'note,requisition,part_no,quantity,price\n"a\nb",0042,Öl 1.10,5,12.5\n,42,no,1200,3',
    "guarded zeros": HEADER + '="0042",Öl 1.10,5,12.5\n42,no,1200,3\n',
    "two files joined": HEADER + "0042,Öl 1.10,5,12.5\n" + HEADER + "42,no,1200,3\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_it_is_really_saved(inputs_of, how):
    assert inputs_of(SAVED[how]) == ORDERS


def test_a_workbook_is_read_as_it_is_shown(inputs_of):
    rows = [["Week 12"], [], HEADER.title().split(","), [(42, "0000"), "Öl 1.10", 5.0, (12.5, "#,##0.00 €")]]
    rows += [[], [42, "no", (1200, "#,##0"), 0.1 * 30]]
    assert inputs_of(xlsx([["Notes"]], rows), "rows.xlsx") == ORDERS


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ((1.1, "0.00"), "1.10"),
        ((-7, "000"), "-007"),
        (datetime(2027, 1, 2), "2027-01-02"),
        (1e14, "100000000000000"),
    ],
)
def test_a_workbooks_values_as_text(inputs_of, cell, text):
    cell = (cell, "dd/mm/yyyy") if isinstance(cell, datetime) else cell
    [inputs] = inputs_of(xlsx([HEADER.split(","), ["R", cell, 1, 1.234]]), "rows.xlsx")
    assert (inputs["part_no"], inputs["price"]) == (text, 1.234)


def test_json_lines_keep_numbers_as_typed(inputs_of):
    lines = '{"requisition": 1.10, "Part No": true, "quantity": "7", "price": 1234e-3}\r\n\n'
    assert inputs_of(lines, "rows.jsonl") == [
        {"requisition": "1.10", "part_no": "true", "quantity": 7, "price": 1.234}
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", HEADER + "1,X,5,12,5", "r.csv:2: '5' stands beyond the last heading"),
        ("r.csv", HEADER.strip() + ",note\n1,X,5,12,5,", "r.csv:2: this row has 6 cells, and the header 5"),
        ("r.csv", HEADER + "1,X,1.200,3", "r.csv:2: 'quantity' is wrong: '1.200' is ambiguous"),
        ("r.csv", HEADER + "1,,5,3", "r.csv:2: 'part_no' is empty"),
        ("r.csv", HEADER + "1,X,5", "r.csv:2: 'price' is empty"),
        ("r.csv", HEADER + '1,"a\nb",5,3\n2,X,x,3', "r.csv:4: 'quantity' is wrong"),
        ("r.csv", HEADER + "1,X,5,3\n 1 ,Y,6,3", "r.csv:3: the key '1' is also that of r.csv:2"),
        ("r.csv", HEADER + '1,X,5,3\n2,"X,5,3\n3,X,5,3', "r.csv:3: this row can't be read"),
        ("r.csv", HEADER + "1.23457E+11,X,5,3", "a spreadsheet has rounded"),
        ("r.csv", HEADER + "1,#N/A,5,3", "the spreadsheet's error #N/A"),
        ("r.csv", "requisition,prat_no,quantity,price\n1,X,5,3", "no column is headed 'part_no'"),
        ("r.csv", "Price," + HEADER + "3,1,X,5,3", "two columns are headed 'price'"),
        ("r.csv", HEADER, "r.csv has no rows"),
        ("r.csv", "", "the header has nothing"),
        ("r.csv", (HEADER + "1,Öl,5,3").encode("cp1252"), "r.csv:2: this is not UTF-8"),
        ("r.csv", HEADER.encode("utf-16"), "not UTF-8"),
        ("r.xls", "", "Save it as xlsx or CSV"),
        ("r.xlsx", HEADER, "can't be read as a workbook"),
        ("r.xlsx", xlsx([HEADER.split(",")], [HEADER.split(",")]), "all have the job's columns"),
        ("r.xlsx", xlsx([HEADER.split(","), [(7, '"PO-"000'), "X", 1, 1]]), "through the number format"),
        ("r.xlsx", xlsx([HEADER.split(","), [(7.4, "0"), "X", 1, 1]]), "is shown rounded"),
        ("r.xlsx", xlsx([HEADER.split(","), [4111111111111111, "X", 1, 1]]), "more digits than"),
        ("r.xlsx", xlsx([HEADER.split(","), ["R", "X", "=1+1", 1]]), "'quantity' is empty"),
        ("r.jsonl", '{"requisition": 1}', "r.jsonl:1: no column is headed 'part_no'"),
        ("r.jsonl", "\n[1]", "r.jsonl:2: this is not an object"),
        ("r.jsonl", '{"a": ', "this is not JSON"),
        ("r.jsonl", "[" * 100_000, "too deep"),
        ("r.jsonl", '{"requisition": [1], "part_no": 1, "quantity": 1, "price": 1}', "is not one value"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "bytes",
)
def test_what_is_unclear_is_refused_with_its_cause(inputs_of, name, content, message):
    with pytest.raises(SetupError) as caught:
        inputs_of(content, name)
    assert message in str(caught.value)


def test_a_row_that_a_filter_hides_is_neither_run_nor_dropped_in_silence(inputs_of):
    book = openpyxl.load_workbook(io.BytesIO(xlsx([HEADER.split(","), [], ["R", "X", 1, 1]])))

    def read_without(number):
        book.worksheets[-1].row_dimensions[number].hidden = True
        book.save(file := io.BytesIO())
        return inputs_of(file.getvalue(), "r.xlsx")

    assert len(read_without(2)) == 1
    with pytest.raises(SetupError, match=r"r\.xlsx:3: this row is hidden or filtered out"):
        read_without(3)


def test_several_problems_are_reported_at_once(inputs_of):
    with pytest.raises(SetupError) as caught:
        inputs_of(HEADER + "".join(f"{number},X,many,3\n" for number in range(100)))
    assert len(str(caught.value).splitlines()) == 20


def test_an_input_for_all_rows_takes_the_place_of_a_column(inputs_of):
    assert inputs_of("requisition,quantity,price\n1,2,3", part_no="Y")[0]["part_no"] == "Y"
    with pytest.raises(SetupError, match="both a column"):
        inputs_of(SAVED["other spellings"], part_no="Y")
    with pytest.raises(SetupError, match="Did you mean 'price'"):
        inputs_of(SAVED["clean"], prize="1")


def test_only_a_batch_that_can_write_needs_a_key(inputs_of):
    keyless = JOB.replace('key: "{{ requisition }}"', "")
    with pytest.raises(SetupError, match="needs a `name` and a `key`"):
        inputs_of(SAVED["clean"], job=keyless)
    assert len(inputs_of(HEADER + "1,X,1,1\n" * 2, job=keyless.replace("write", "read"))) == 2


def test_the_limits(inputs_of, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROWS", 1)
    with pytest.raises(SetupError, match="has over 1 rows"):
        inputs_of(SAVED["clean"])
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 10_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    with pytest.raises(SetupError, match="unpacks to over"):
        inputs_of(packed.getvalue(), "rows.xlsx")


VALUES = (
    st.text(st.sampled_from('ab0 ,;"\t\n|é.'), min_size=1)
    .map(str.strip)
    .filter(lambda text: text not in {"", "a"})
)


@given(st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_is_written_is_read(tmp_path_factory, rows, delimiter):
    folder = tmp_path_factory.getbasetemp()
    with (folder / "any.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("a", "b"), *rows])
    (folder / "any.jsonl").write_text("\n".join(json.dumps({"a": a, "b": b}) for a, b in rows))
    for name in ("any.csv", "any.jsonl"):
        assert [(row.cells["a"].text, row.cells["b"].text) for row in read_rows(folder / name, "ab")] == rows


@given(st.text(st.sampled_from('ab1,;"\n\r\0{}[]: ')), st.sampled_from(["csv", "jsonl", "xlsx"]))
def test_any_file_gives_rows_or_a_message(tmp_path_factory, text, kind):
    path = tmp_path_factory.getbasetemp() / f"noise.{kind}"
    path.write_text(text, newline="")
    try:
        assert all("a" in row.cells for row in read_rows(path, ["a"]))
    except SetupError as error:
        assert str(error).startswith(path.name)
