"""docs/recipes.md, on the sample portal."""

import csv
import re

import pytest
from pypdf import PdfReader

from orchestrator.demo.catalogue import INVOICES, PARTS
from tests.docs.reader import Reader
from tests.support.apps.application import hidden_field, loopback_client


@pytest.fixture(scope="module")
def reader(sandbox_image, tmp_path_factory):
    with Reader("docs/recipes.md", tmp_path_factory.mktemp("recipes")) as reader:
        reader.follow("The sample portal")
        yield reader


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def orders_at(origin):
    with loopback_client() as client:
        token = hidden_field(client.get(f"{origin}/login").text, "csrf_token")
        client.post(
            f"{origin}/login", {"username": "purchasing", "password": "correct-horse-9", "csrf_token": token}
        )
        rows = client.get(f"{origin}/orders").text.split("<tr>")[2:]
    return [re.findall(r">([^<>]+)</(?:a|td)>", row)[:5] for row in rows]


def test_invoices(reader):
    reader.follow("Invoices")
    saved = {file.name: PdfReader(file).pages[0].extract_text() for file in reader.folder.glob("invoices/*")}
    unpaid = [invoice for invoice in INVOICES.values() if invoice.status == "Open"]
    assert len(saved) == len(unpaid)
    for invoice in unpaid:
        assert invoice.number in saved[f"{invoice.issued}_{invoice.number}.pdf"]


def test_a_daily_table(reader):
    reader.follow("A daily table")
    prices = [(row["number"], float(row["unit_price"])) for row in rows_of(reader.folder / "prices.csv")]
    assert prices == [(part.number, float(part.price)) for part in PARTS.values()]


def test_orders_from_a_spreadsheet(reader):
    reader.follow("Orders from a spreadsheet")
    (reader.folder / "large.csv").write_text(
        "requisition,part,quantity,warehouse\nR-9,X-42,501,Warehouse 1\n"
    )
    warning = "succeeded large.csv:2 (R-9): ... would need a person's approval ... is above its `max`"
    reader.type("cordon batch order.yaml --inputs large.csv --dry-run", [warning])

    columns = "order_id", "part", "quantity", "warehouse", "requisition"
    reported = [[row[column] for column in columns] for row in rows_of(reader.folder / "done.csv")]
    assert len(reported) == 3
    assert sorted(orders_at(f"http://localhost:{reader.port}")) == sorted(reported)
