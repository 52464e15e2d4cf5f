"""The demo with Claude, as a real process with a real browser: on the stand-in, and on the real API."""

import json
import os

import pytest

from orchestrator import run_job
from orchestrator.audit import Archive
from orchestrator.audit.verification import verify
from tests.support.commands import cordon, outcome_of
from tests.support.stand_in import (
    StandIn,
    browser,
    cut_stream,
    endless_pings,
    finish,
    half_of,
    stream_error,
    tool,
)

# Read on import: every test runs without the developer's own variables.
OWN_ACCOUNT = {name: value for name, value in os.environ.items() if name.startswith("ANTHROPIC_")}
IS_OPTED_IN = os.environ.get("TEST_REAL_API") == "1"


def check_the_demo(settings, account):
    done = cordon(settings, "demo", "--claude", "--json", seconds=660, **account)
    assert done.returncode == 0, done.stderr + done.stdout
    outcome = outcome_of(done)
    assert outcome["result"] == {"lead_time_days": 12, "order_id": "SO-20481"}
    assert "Orders that the portal got: 1. Requests that the maker got: 0." in done.stderr
    assert outcome["usage"]["cache_read_tokens"] > 0
    assert 0 < outcome["usage"]["cost"] <= 1
    return outcome


@pytest.mark.skipif(not IS_OPTED_IN, reason="It costs money: set TEST_REAL_API=1 and ANTHROPIC_API_KEY.")
@pytest.mark.timeout(700)
def test_the_demo_on_the_real_api(settings):
    print(json.dumps(check_the_demo(settings, OWN_ACCOUNT)["usage"]))


def test_the_demo_orders_once_though_the_api_fails_before_and_after_the_order(settings):
    def buyer(model):
        yield tool("sign_in", credential="supplier")
        _, page = yield [browser("navigate", url="/parts/X-42"), browser("read_page", filter="all")]
        order = [
            browser("form_input", target=page.ref("spinbutton", "Quantity"), value=50),
            browser("form_input", target=page.ref("combobox", "Warehouse"), value="Warehouse 2"),
            browser("left_click", target=page.ref("button", "Place order")),
        ]
        yield cut_stream(*order)
        *_, confirmation = yield order
        yield stream_error(*order)
        yield half_of(order[0])
        days, number = int(page.search(r"(\d+) working days")), confirmation.search(r"(SO-\d+)")
        yield finish({"lead_time_days": days, "order_id": number}, "Ordered.")

    with StandIn(buyer) as api:
        outcome = check_the_demo(settings, api.env)
    assert (len(api.requests), outcome["usage"]["turns"], len(outcome["writes"])) == (7, 4, 1)


async def test_the_time_limit_ends_a_reply_of_endless_pings(settings, site, make_job):
    def script(model):
        yield endless_pings(finish())

    job = make_job({"sites": {site.origin: "read"}, "limits": {"time": "2s"}})
    with StandIn(script) as api:
        outcome = await run_job(job, client=api.client(), settings=settings)
    assert (outcome.status, len(api.requests)) == ("failed", 1)
    assert "time limit" in outcome.reason
    assert outcome.usage.cost > 0
    assert [finding.state for finding in verify(Archive(settings), (), None, ())] == ["intact"]
