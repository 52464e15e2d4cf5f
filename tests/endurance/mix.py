"""The soak's kinds of run: each with its job, what happens to it, and what must come of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.errors import Status
from tests.endurance.shop import Moment, Shop
from tests.support.stand_in import browser, finish, tool


@dataclass(frozen=True)
class Kind:
    name: str
    share: int  # Of twenty runs
    status: Status
    job: dict
    orders: int = 0
    reason: str = ""  # A part of it
    downloads: int = 0
    shop: Shop | None = None
    event: tuple[Moment, Callable[[str], object]] | None = None  # It is given the run's requisition.


def kinds(portal, new_shop, server):
    """Each kind that orders has a shop of its own. `server` acts on a run that is under way."""

    def browsing(name, share, status, steps, job=(), **expected):
        keys = {
            "name": name,
            "inputs": {"requisition": {"type": "string"}},
            "credentials": ["supplier"],
            "sites": {portal.origin: "read"},
            "steps": [{"sign_in": "supplier"}, *steps],
        }
        return Kind(name, share, status, keys | dict(job), **expected)

    def ordering(name, share, status, orders, change=lambda job: job, **expected):
        shop = new_shop(name)
        return Kind(name, share, status, change(shop.job()), orders, shop=shop, **expected)

    table = [{"goto": "/invoices"}, {"table": {"table": "Invoices"}, "as": "invoices"}]
    each = {"each": {"table": "Invoices"}, "do": [{"download": {"link": "PDF"}}]}
    datasheet = [{"goto": "/parts/X-42"}, {"click": {"link": "Maker's datasheet"}}]
    pdfs = {"downloads": {"types": ["pdf"]}}
    return [
        browsing("table", 3, Status.SUCCEEDED, table),
        browsing("downloads", 2, Status.SUCCEEDED, [table[0], each], pdfs, downloads=8),
        browsing("blocked", 1, Status.FAILED, datasheet, reason="maker.test"),
        browsing("missing-page", 1, Status.FAILED, [{"goto": "/parts/none"}], reason="404"),
        ordering("steps", 4, Status.SUCCEEDED, 1),
        ordering("model", 3, Status.SUCCEEDED, 1, _as_a_task),
        ordering("approved", 1, Status.SUCCEEDED, 1, _without_a_rule),
        ordering("denied", 1, Status.FAILED, 0, _without_a_rule, reason="denied"),
        ordering("cancelled", 1, Status.CANCELLED, 0, event=(Moment.BEFORE, server.cancel)),
        ordering("browser-killed", 1, Status.SUCCEEDED, 1, event=(Moment.BEFORE, server.kill_browser)),
        ordering("gate-killed", 1, Status.UNCERTAIN, 1, event=(Moment.DURING, server.kill_gate)),
        ordering("database-locked", 1, Status.SUCCEEDED, 1, event=(Moment.DURING, server.lock_database)),
    ]


def model_script(model):
    url, requisition = re.search(r"Order at (\S+) under (\S+)", model.prompt).groups()
    yield tool("sign_in", credential="model")
    yield browser("navigate", url=f"{url}?requisition={requisition}")
    page = yield browser("read_page")
    yield browser("screenshot")
    yield browser("form_input", target=page.ref("textbox", "Requisition"), value=requisition)
    yield browser("left_click", target=page.ref("button", "Place order"))
    yield finish()


def _as_a_task(job):
    [origin] = job["sites"]
    del job["steps"]
    return job | {"task": f"Order at {origin}/order under {{{{ requisition }}}} please."}


def _without_a_rule(job):
    for site in job["sites"].values():
        del site["allow"]
    return job
