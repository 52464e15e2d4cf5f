"""Routines learned on real applications replay for other inputs, with no request to the model."""

import re

import pytest

from orchestrator.demo.catalogue import INVOICES, PARTS
from orchestrator.demo.portal import DemoPortal
from orchestrator.routine.files import routine_path
from orchestrator.vault import Credential, Vault
from tests.routine.teaching import READ, click, fill, learned_steps, replay
from tests.support.stand_in import browser, finish, tool

SIGN_IN = tool("sign_in", credential="account")


@pytest.fixture
def portal():
    with DemoPortal() as portal:
        yield portal


@pytest.fixture
def job_on(make_job, settings):
    def make(application, access, **keys):
        account = {"username": application.username, "password": application.password}
        Vault(settings).set(Credential(name="account", url=application.login_url, **account))
        return make_job({"sites": {application.origin: access}, "credentials": ["account"], **keys})

    return make


def ref_in(line, name):
    return {"type": "ref", "ref": re.search(rf'"{name}[^"]*"[^\[]*\[(ref_\d+)', line)[1]}


async def test_an_order_on_the_demo_portal(portal, job_on, settings):
    job = job_on(
        portal,
        "write",
        task="Find the lead time of part {{ part }}, then order {{ quantity }} units to Warehouse 2.",
        inputs={"part": "X-42", "quantity": {"type": "integer", "default": 2}},
        result={"lead_time_days": "integer", "order_id": "string"},
    )

    def script(model):
        _, page = yield [SIGN_IN, READ]
        _, page = yield [click(page.ref("link", "Invoices")), READ]  # A dead end.
        _, page = yield [click(page.ref("link", "Parts")), READ]
        search = [
            click(page.ref("textbox", "Part")),
            browser("type", text="X-42"),
            browser("key", text="Enter"),
        ]
        *_, page = yield [*search, READ]
        _, page = yield [click(page.ref("link", "X-42")), READ]
        days = int(page.search(r"(\d+) working days"))
        *_, page = yield [
            fill(page.ref("spinbutton", "Quantity"), 20),  # A slip.
            fill(page.ref("spinbutton", "Quantity"), 2),
            fill(page.ref("combobox", "Warehouse"), "Warehouse 2"),
            click(page.ref("button", "Place order")),
            READ,
        ]
        yield finish({"lead_time_days": days, "order_id": page.search(r"SO-\d+")})

    assert await learned_steps(job, script, settings) == (
        r"""  - sign_in: account
  - fill: {label: Part}
    with: "{{ part }}"
  - press: Enter
    on: {label: Part}
  - click: {link: "{{ part }}"}
    row: {Number: "{{ part }}"}
  - fill: {label: Quantity}
    with: "{{ quantity }}"
  - select: {label: Warehouse}
    with: Warehouse 2
  - read: {beside: Lead time}
    as: lead_time_days
    match: '^([-\d.,]+) working days?$'
  - click: {button: Place order}
    sends: POST /orders
  - read: {beside: Order number}
    as: order_id
"""
    )
    assert len(portal.orders) == 1
    assert portal.password not in routine_path(job).read_text()

    other = next(part for part in PARTS.values() if part.lead_time_days != PARTS["X-42"].lead_time_days)
    outcome = await replay(job, settings, part=other.number, quantity=7)
    order = portal.orders[1]
    assert (order.part, order.quantity, order.warehouse) == (other.number, 7, "Warehouse 2")
    assert outcome.result == {"lead_time_days": other.lead_time_days, "order_id": order.number}


async def test_invoices_page_by_page_on_the_demo_portal(portal, job_on, settings):
    job = job_on(
        portal,
        "read",
        task="Download each invoice whose status is {{ status }}, and list them.",
        inputs={"status": "Open"},
        downloads={"types": ["pdf"]},
        result={"invoices": [{"number": "string", "amount": "number"}]},
    )

    def script(model):
        _, page = yield [SIGN_IN, READ]
        _, page = yield [click(page.ref("link", "Invoices")), READ]
        found = []
        while True:
            for line in re.findall(r".*\| Open \|.*", page.text):
                amount = float(re.search(r"€([\d.,]+)", line)[1].replace(",", ""))
                found.append({"number": re.search(r"INV-[\d-]+", line)[0], "amount": amount})
                yield click(ref_in(line, "PDF"))
            if not page.refs("link", "Next"):
                yield finish({"invoices": found})
            _, page = yield [click(page.ref("link", "Next")), READ]

    steps = await learned_steps(job, script, settings)
    assert len(steps.splitlines()) < 20, steps

    outcome = await replay(job, settings, status="Paid")
    paid = [invoice for invoice in INVOICES.values() if invoice.status == "Paid"]
    assert outcome.result == {"invoices": [{"number": i.number, "amount": float(i.amount)} for i in paid]}
    assert [file.path.name for file in outcome.downloads] == [f"{invoice.number}.pdf" for invoice in paid]


async def test_a_change_in_django_admin(django_admin, job_on, settings):
    job = job_on(
        django_admin,
        "write",
        task="Give the price of part {{ number }}, and set its quantity to {{ quantity }}.",
        start=django_admin.url("/admin/"),
        inputs={"number": "P-0171", "quantity": "171"},
        result={"price": "number"},
    )

    def script(model):
        _, page = yield [SIGN_IN, READ]
        _, page = yield [click(page.ref("link", "Parts")), browser("find", query="search")]
        *_, page = yield [fill(page.ref("textbox"), "P-0171"), click(page.ref("button", "Search")), READ]
        _, page = yield [browser("navigate", url="/admin/inventory/part/171/change/"), READ]
        price = float(page.search(r'"Price" \[\w+\] value="([\d.]+)"'))
        yield [fill(page.ref("spinbutton", "Quantity"), 171), click(page.ref("button", "Save"))]
        yield finish({"price": price})

    steps = await learned_steps(job, script, settings)
    assert "171" not in steps, steps

    before = len(django_admin.history())
    outcome = await replay(job, settings, number="P-0172", quantity="33")
    part = django_admin.part("P-0172")
    assert (part["quantity"], outcome.result) == (33, {"price": part["price"]})
    assert django_admin.part("P-0171")["quantity"] == 171
    assert len(django_admin.history()) == before + 1


async def test_a_list_with_numbered_pages_in_django_admin(django_admin, job_on, settings):
    job = job_on(
        django_admin,
        "read",
        task="List the parts whose category is {{ category }}.",
        start=django_admin.url(django_admin.parts_path),
        inputs={"category": "Seals"},
        result=[{"number": "string", "price": "number", "active": "boolean"}],
    )

    def script(model):
        yield SIGN_IN
        found = []
        for number in (2, 3, None):
            page = yield READ
            for line in re.findall(r".*\| Seals \|.*", page.text):
                part = django_admin.part(re.search(r"P-\d+", line)[0])
                found.append(
                    {"number": part["number"], "price": part["price"], "active": bool(part["active"])}
                )
            yield click(page.ref("button", str(number))) if number else finish(found)

    steps = await learned_steps(job, script, settings)
    outcome = await replay(job, settings, category="Valves")
    assert outcome.result == [
        {"number": part["number"], "price": part["price"], "active": bool(part["active"])}
        for part in django_admin.parts()
        if part["category"] == "VALVES"
    ], steps


async def test_every_attachment_in_roundcube(roundcube, job_on, settings):
    job = job_on(
        roundcube,
        "read",
        task="Search the inbox for {{ words }}, and download the attachment of every message that has one.",
        inputs={"words": "i"},
        downloads={"types": ["pdf", "csv"]},
    )

    def script(model):
        _, page = yield [SIGN_IN, READ]
        *_, page = yield [fill(page.ref("textbox", "Search"), "i"), browser("key", text="Enter"), READ]
        while True:
            for line in re.findall(r'.*link "(?:Invoice|Price list).*', page.text):
                shown = yield click(ref_in(line, "(?:Invoice|Price list)"))
                menu = yield click(
                    ref_in(shown.text[re.search(r"\.(pdf|csv)", shown.text).start() :], "Options")
                )
                yield click(ref_in(menu.text, "Download"))
            if re.search(r'"Show next page".*disabled', page.text):
                yield finish()
            _, page = yield [click(ref_in(page.text, "Show next page")), READ]

    steps = await learned_steps(job, script, settings)
    assert len(steps.splitlines()) < 20, steps
    outcome = await replay(job, settings, words="e")  # Every subject has one, so all three pages come.
    assert {file.path.name: file.path.read_bytes() for file in outcome.downloads} == roundcube.attachments()
