"""Real applications, driven through the toolset alone once a fixture has signed in."""

import csv
import io
import re
from contextlib import asynccontextmanager

import pytest

from tests.browser.model import ref_in
from tests.support import backstage


@pytest.fixture
def signed_in(open_model):
    @asynccontextmanager
    async def signed_in(application, **rules):
        sites = {application.origin: {"access": "read", **rules}}
        async with open_model(sites=sites, downloads={"types": ["pdf", "csv"]}) as model:
            await backstage.add_cookies(model.session, application.signed_in_cookies())
            yield model

    return signed_in


async def test_django_admin(signed_in, django_admin):
    export = {"request": f"POST {django_admin.parts_path}", "fields": "any"}
    async with signed_in(django_admin, reads=[export]) as model:
        await model.go(django_admin.url(django_admin.parts_path))
        page = await model.read()
        for part in django_admin.parts()[:100]:
            row = rf'\| checkbox \[\w+\] \| link "{part["number"]}" \[\w+\] \| .* \| {part["quantity"]} \|'
            assert re.search(row, page)

        await model.fill(ref_in(await model.call("find", query="search field"), "textbox"), "P-0242")
        await model.call("key", text="Enter")
        await model.click(ref_in(await model.call("find", query="checkbox of P-0242"), "checkbox"))
        await model.fill('combobox "Action"', "Export selected parts as CSV")
        await model.click('button "Run"')
        [row] = csv.DictReader(
            io.StringIO(await model.driver.read_download(model.driver.downloads[0].path.name))
        )
        assert row["number"] == "P-0242"

        quantity = django_admin.part("P-0242")["quantity"]
        assert re.search(rf'"Quantity" \[\w+\] value="{quantity}"', await model.click('link "P-0242"'))


async def test_dokuwiki(signed_in, dokuwiki):
    async with signed_in(dokuwiki) as model:
        start = await model.go(dokuwiki.page_url("start"))
        assert 'Downloaded "handbook.pdf"' in await model.click(ref_in(start, "Purchasing handbook"))
        assert model.driver.downloads[0].path.read_bytes() == dokuwiki.media("handbook.pdf")
        assert "Always get three quotes." in await model.driver.read_download("handbook.pdf")

        assert "add `reads:" in await model.fill('textbox "Search"', "Kassel")  # Suggestions come by POST.
        await model.call("key", text="Enter")
        said = await model.click(ref_in(await model.call("find", query="suppliers link"), "link"))
        assert re.search(r"\| Müller Präzision \| [^|]*Kassel[^|]* \| 12 days \| Net 14", said)


async def test_roundcube(signed_in, roundcube):
    async with signed_in(roundcube) as model:
        await model.go(roundcube.url())
        assert "Invoice INV-1015" in await model.click('"Show next page"')
        message = await model.click('link "Invoice INV-1015"')
        assert "Total: 720.50 EUR" in message
        await model.click(ref_in(message[message.index("INV-1015.pdf") :], 'link "Options"'))
        await model.click('"Download"')
        assert model.driver.downloads[0].path.read_bytes() == roundcube.attachments()["INV-1015.pdf"]


async def test_jupyterlab(signed_in, jupyterlab):
    housekeeping = ("POST /api/contents/*/checkpoints", "PUT /lab/api/workspaces/*")
    async with signed_in(
        jupyterlab, reads=[{"request": rule, "fields": "any"} for rule in housekeeping]
    ) as model:
        await model.go(jupyterlab.url("/lab"))
        for _ in range(60):
            if "stock.csv" in await model.read():
                break
            await model.call("wait", duration=0.5)
        menu = await model.click("stock.csv", "right_click")
        await model.click(ref_in(menu, '"Download"'))
        assert model.driver.downloads[0].path.read_bytes() == jupyterlab.files()["stock.csv"]

        await model.click("notes.txt", "double_click")
        assert "Count the bearings on Friday." in await model.call("get_page_text")
