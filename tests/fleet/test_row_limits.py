"""A small file of rows that would take much time or memory is refused."""

import io
import zipfile

import openpyxl
import pytest

from orchestrator.errors import SetupError
from orchestrator.fleet.rows import read_rows, table

SHEET = (
    '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
    '<row><c t="inlineStr"><is><t>part</t></is></c></row>{}</sheetData></worksheet>'
)


def xlsx(rows):
    openpyxl.Workbook().save(plain := io.BytesIO())
    with (
        zipfile.ZipFile(plain) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, SHEET.format(rows) if name.endswith("sheet1.xml") else old.read(name))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "below", "above"),
    [
        ("a.csv", lambda count: b"part\na" + b"," * count, 9900, 10**7),
        ("a.csv", lambda count: b"part\ra" + b"\r" * count, 9900, 10**7),
        ("a.csv", lambda count: b"part" + b",b" * count + b"\na" * count, 95, 5000),
        ("a.jsonl", lambda count: b'{"part": [' + b"1," * count + b"1]}", 9900, 10**7),
        ("a.xlsx", lambda number: xlsx(f'<row r="{number}"><c><v>1</v></c></row>'), 9900, 10**9),
    ],
)
def test_cells(tmp_path, monkeypatch, name, content, below, above):
    monkeypatch.setattr(table, "MAX_CELLS", 10_000)
    (path := tmp_path / name).write_bytes(content(below))
    assert read_rows(path, ["part"])
    path.write_bytes(content(above))
    with pytest.raises(SetupError, match=r"over 10,000 cells.*split it"):
        read_rows(path, ["part"])


def test_a_zip_bomb(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(xlsx(f"<row>{'<c/>' * 4_000_000}</row>"))
    assert path.stat().st_size < 50_000
    with pytest.raises(SetupError, match=r"over 3,000,000 XML elements\. Save its rows as CSV"):
        read_rows(path, ["part"])
