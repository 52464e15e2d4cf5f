"""A write that nobody answered can be approved later: that write, for that work item, once."""

import contextlib
import secrets
from dataclasses import replace

import pytest
from click.testing import CliRunner

from orchestrator import run_job
from orchestrator.cli import main
from orchestrator.fleet.service import why_not_approved
from orchestrator.store import Store
from orchestrator.store.approvals import Approvals

LONG = "x" * 3000


@pytest.fixture
def shop(site):
    """Its form has a new token each time, and whatever is in `hidden`."""
    site.hidden = {"account": "1001", "terms": LONG}

    @site.route("GET /")
    def form(_request):
        hidden = {"csrf_token": secrets.token_hex(), **site.hidden}
        inputs = "".join(f"<input type=hidden name={name} value='{value}'>" for name, value in hidden.items())
        visible = (
            "<input name=pin aria-label=PIN><input type=file name=scan aria-label=Scan><button>Order</button>"
        )
        return f"<form method=post action=/order enctype=multipart/form-data>{inputs}{visible}</form>"

    site.route("POST /*")(lambda _: "<form method=post action=/second><button>Again</button></form>")
    return site


@pytest.fixture
def order(shop, make_job, settings):
    def run(*more_steps, access="write", pin="4711", scan="first", key="R-1", **keys):
        steps = [
            {"goto": "/"},
            {"fill": {"label": "PIN"}, "with": pin},
            {"upload": {"label": "Scan"}, "with": "scan.txt"},
        ]
        steps += [{"click": {"button": "Order"}}, *more_steps]
        job = make_job(
            {
                "name": "order",
                "key": key,
                "sites": {shop.origin: access},
                "uploads": {"from": "."},
                "steps": steps,
                **keys,
            }
        )
        (job.path.parent / "scan.txt").write_text(scan)
        return run_job(job, settings=settings)

    return run


@pytest.fixture
def cordon(settings):
    return lambda *arguments: CliRunner().invoke(
        main, ["approvals", *arguments], env={"CORDON_HOME": str(settings.home)}
    )


@pytest.fixture
def book(settings):
    with contextlib.closing(Store.open(settings)) as store:
        yield Approvals(store)


async def test_the_approved_write_leaves_once_and_for_its_own_key(order, shop, cordon, settings):
    asked = await order()
    assert asked.status == "needs_human"
    assert "cordon approvals" in asked.reason
    shown = " ".join(cordon().output.split())
    assert "account = 1001" in shown
    assert "pin = [masked]" in shown
    assert "May differ csrf_token Answer with" in shown
    assert "Give the id" in cordon("approve", "last").output
    assert "No worker is up" in cordon("approve", asked.run_id).output

    assert (await order(key="R-2")).status == "needs_human"
    assert not shop.writes
    rerun = await order()
    assert rerun.status == "succeeded"
    assert asked.run_id in rerun.writes[0].approver
    assert len(shop.writes) == 1
    assert "it was used" in cordon("approve", asked.run_id).output


async def test_any_other_difference_asks_again(order, shop, cordon, book):
    def approve(*flags):
        return cordon("approve", book.find("last").id, *flags)

    async def asks_again(about, *flags, **changes):
        assert approve(*flags).exit_code == 0
        assert (await order(**changes)).status == "needs_human"
        assert about in " ".join(cordon().output.split())

    await order()
    shop.hidden["terms"] = LONG[:-1] + "y"  # Beyond what is stored of it.
    await asks_again("'terms' has another value")
    await asks_again("'pin' has another value", pin="4712")  # Masked, but no token.
    await asks_again("its files", pin="4712", scan="other")  # The same name and size.
    shop.hidden["express"] = "1"
    await asks_again("the fields are not the same", "--may-differ", "pin", scan="other")
    assert not shop.writes

    shop.hidden["account"] = "1002"
    assert "no field 'acount'" in approve("--may-differ", "acount").output
    approve("--may-differ", "account")
    assert (await order(scan="other")).status == "succeeded"


async def test_an_approval_that_has_expired_or_was_taken_back_sends_nothing(order, shop, book, cordon):
    expired = book.approve(replace(book.find((await order()).run_id), valid=-1), [], by="me")
    assert why_not_approved(book, expired.id).status == "needs_human"
    assert "expired" in cordon().output
    asked = await order()
    cordon("approve", asked.run_id)
    assert why_not_approved(book, asked.run_id) is None
    cordon("deny", asked.run_id)
    assert why_not_approved(book, asked.run_id).status == "skipped"
    assert (await order()).status == "needs_human"
    assert not shop.writes


async def test_none_is_offered_once_a_write_has_left(order, shop, book):
    await order()
    assert len(book.all_open()) == 1
    access = {"access": "write", "allow": [{"request": "POST /order", "fields": "any"}]}
    outcome = await order({"click": {"button": "Again"}}, access=access)
    assert (outcome.status, len(shop.writes)) == ("needs_human", 1)
    assert book.all_open() == []
