"""Whatever the page, the site, the hook or the model does, a write arrives once at most."""

import asyncio
import threading

import pytest

from orchestrator import open_session
from orchestrator.approval.approval import Answer
from orchestrator.audit import read_audit_log
from orchestrator.errors import RunEnded
from orchestrator.sandbox import container, engine
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from tests.support.stand_in import StandIn, browser, finish
from tests.support.web import Reply, redirect
from tests.writes.shop import ALLOW, GO, ORDER, Person, Shop, arrived, attended, never, states

ONCE = ["POST /orders"]
OFTEN = {"allow": [ALLOW[0] | {"times": 5}]}


async def test_an_approved_write_arrives_once_and_is_on_the_record_first(any_shop, run):
    any_shop.show(
        "<script>document.write(`<h1>${performance.getEntries()[0].nextHopProtocol}</h1>`)</script>"
    )
    protocol = {"read": {"css": "h1"}, "as": "protocol"}
    outcome = await run(any_shop.job(protocol, ORDER, rules={"allow": ALLOW}))

    assert (outcome.status, arrived(any_shop)) == ("succeeded", ONCE)
    assert outcome.result == {"protocol": "h2" if any_shop.tls else "http/1.1"}
    [write] = outcome.writes
    events = [
        event for event in read_audit_log(outcome.run_dir) if event.get("request_id") == write.request_id
    ]
    assert [(event["event"], event.get("decision") or event.get("state")) for event in events] == [
        ("request", "held"),
        ("approval", "approved"),
        ("write", "sending"),
        ("response", None),
        ("write", "answered"),
    ]
    assert events[1]["approver"].startswith("rule POST /orders")
    assert ["quantity", "1"] in events[1]["fields"]


@pytest.mark.parametrize("script", [None, "post('/orders')"], ids=["form", "script"])
async def test_a_double_click(any_shop, run, script):
    if script:
        any_shop.button(script)

    def model(_):
        page = yield browser("read_page")
        yield browser("double_click", target=page.ref("button", "Go" if script else "Order"))
        yield finish()

    with StandIn(model) as api:
        outcome = await run(any_shop.job(rules=OFTEN), client=api.client())

    assert arrived(any_shop) == ONCE
    assert states(outcome).count("answered") == 1
    # The second press either replaces the first in time, or is a repeat.
    assert outcome.status == ("needs_human" if "held" in states(outcome) else "succeeded")


async def test_a_form_submitted_again_while_held_replaces_its_question(any_shop, make_job, settings):
    asked = threading.Event()
    any_shop.route("GET /asked")(lambda _: str(asked.wait(60)))
    any_shop.button("fetch('/asked').then(() => document.forms[0].submit()); document.forms[0].submit()")
    person = Person([lambda: (asked.set(), never())[1], Answer.YES])

    outcome = await attended(make_job(any_shop.job(GO)), settings, person)

    assert (outcome.status, states(outcome)) == ("succeeded", ["abandoned", "answered"])
    assert arrived(any_shop) == ONCE


async def test_a_script_that_sends_twice_needs_a_person_who_is_told(any_shop, make_job, settings):
    any_shop.button("post('/orders'); post('/orders')")
    person = Person([Answer.NO])

    outcome = await attended(make_job(any_shop.job(GO, rules=OFTEN)), settings, person)

    assert (outcome.status, states(outcome), arrived(any_shop)) == ("failed", ["answered", "denied"], ONCE)
    assert person.asked[0].is_repeat
    assert "Bea denied a repeat of a write that was already sent" in outcome.reason


@pytest.mark.parametrize("fault", ["drop", 408, 503])
async def test_no_clear_answer_is_uncertain_and_nothing_is_sent_again(any_shop, run, fault):
    any_shop.on_order(any_shop.drop if fault == "drop" else lambda _: Reply(fault))
    any_shop.show("<img src=/a><img src=/b><img src=/c>")  # Idle connections are what Chromium resends on.
    job = any_shop.job(ORDER | {"optional": True}, {"goto": "/"}, ORDER, rules=OFTEN, name="order")

    outcome, rerun = await run(job), await run(job)

    assert (outcome.status, states(outcome)[0], arrived(any_shop)) == ("uncertain", "uncertain", ONCE)
    assert rerun.status == "uncertain"
    assert f"cordon runs resolve {outcome.run_id}" in rerun.reason


@pytest.mark.parametrize("status", [421, 422])
async def test_a_write_that_the_site_refuses_is_no_success(any_shop, run, status):
    any_shop.on_order(lambda _: Reply(status, body="No."))
    outcome = await run(any_shop.job(ORDER, rules=OFTEN))

    assert (arrived(any_shop), outcome.writes[0].status) == (ONCE, status)
    # Chromium may resend on 421, and that is a repeat.
    assert outcome.status == ("needs_human" if "held" in states(outcome) else "failed")


async def test_a_307_hop_is_a_new_write(any_shop, run):
    any_shop.on_order(lambda _: redirect("/elsewhere", 307))
    outcome = await run(any_shop.job(ORDER, rules=OFTEN))

    assert (outcome.status, states(outcome), arrived(any_shop)) == ("needs_human", ["answered", "held"], ONCE)
    assert outcome.writes[1].url == any_shop.url("/elsewhere")


async def test_a_page_that_gives_up_withdraws_the_question(any_shop, run):
    asked, withdrawn = threading.Event(), asyncio.Event()
    any_shop.route("GET /asked")(lambda _: str(asked.wait(60)))
    any_shop.button(
        "const stop = new AbortController(); fetch('/asked').then(() => stop.abort());"
        "await post('/orders', 'quantity=1', {signal: stop.signal})"
    )

    async def approves_too_late(_):
        asked.set()
        try:
            await never()
        except asyncio.CancelledError:
            withdrawn.set()
        return True

    outcome = await run(any_shop.job(GO), confirm=approves_too_late)

    assert withdrawn.is_set()
    assert (outcome.status, states(outcome), arrived(any_shop)) == ("failed", ["abandoned"], [])


@pytest.mark.parametrize(("role", "status"), [("link", "succeeded"), ("button", "failed")])
async def test_a_write_dropped_as_the_page_leaves_fails_a_button_but_no_link(shop, run, role, status):
    asked = threading.Event()
    shop.route("GET /next")(lambda _: str(asked.wait(60)))
    shop.show(f"<a href=/next role={role} onclick=\"post('/lock')\">Go</a>")

    outcome = await run(shop.job({"click": {role: "Go"}}), confirm=lambda _: (asked.set(), never())[1])

    assert (outcome.status, arrived(shop)) == (status, [])
    assert [each.url for each in (outcome.blocked if role == "link" else outcome.writes)] == [
        shop.url("/lock")
    ]


async def test_a_write_that_has_left_is_followed_though_the_page_gives_up(any_shop, run):
    received, given_up = threading.Event(), threading.Event()
    any_shop.on_order(lambda _: (received.set(), given_up.wait(60), "Thanks.")[-1])
    any_shop.route("GET /received")(lambda _: str(received.wait(60)))
    any_shop.route("GET /given-up")(lambda _: str(given_up.set()))
    any_shop.button(
        "const stop = new AbortController(); fetch('/received').then(() => stop.abort());"
        "await post('/orders', 'quantity=1', {signal: stop.signal}).catch(() => fetch('/given-up'))"
    )
    outcome = await run(any_shop.job(GO, rules=OFTEN))

    assert given_up.is_set()
    assert (outcome.status, states(outcome), arrived(any_shop)) == ("succeeded", ["answered"], ONCE)


async def test_only_true_from_a_hook_approves(any_shop, run):
    async def raises():
        raise KeyError("a bug")

    answers = [
        raises,
        never,
        *(lambda value=value: asyncio.sleep(0, value) for value in ("yes", 1, None, True)),
    ]
    steps = [
        step
        for quantity in range(len(answers))
        for step in ({"fill": {"label": "Quantity"}, "with": str(quantity)}, ORDER | {"optional": True})
    ]

    async def hook(approval):
        return await answers[int(dict(approval.fields)["quantity"])]()

    outcome = await run(any_shop.job(*steps, approval={"wait": "1s"}), confirm=hook)

    assert states(outcome) == ["denied"] * 5 + ["answered"]
    assert [request.form["quantity"] for request in any_shop.writes] == ["5"]


async def test_a_model_that_tries_again_after_a_no_asks_nobody_twice(any_shop, run):
    asked = []

    async def hook(approval):
        asked.append(approval)
        return len(asked) > 1

    def model(_):
        page = yield browser("read_page")
        for reason in ("denied it", "was denied earlier"):
            said = yield browser("left_click", target=page.ref("button", "Order"))
            assert said.is_error and reason in said
        yield finish(summary="Ordered!")

    with StandIn(model) as api:
        outcome = await run(any_shop.job(), client=api.client(), confirm=hook)

    assert (outcome.status, len(asked), arrived(any_shop)) == ("failed", 1, [])


async def test_a_model_that_orders_again_with_a_new_token_has_used_up_its_rule(any_shop, run):
    any_shop.show("<script>document.forms[0].csrf.value = Math.random()</script>")

    def model(_):
        while True:
            yield browser("navigate", url=any_shop.url())
            page = yield browser("read_page")
            yield browser("left_click", target=page.ref("button", "Order"))

    with StandIn(model) as api:
        outcome = await run(any_shop.job(rules={"allow": ALLOW}), client=api.client())

    assert (outcome.status, states(outcome), arrived(any_shop)) == ("needs_human", ["answered", "held"], ONCE)
    assert "as many `times` as it may" in outcome.reason


@pytest.mark.parametrize("secure", [False, True])
async def test_a_site_that_is_down_gets_nothing_and_the_key_stays_free(shop, run, authority, secure):
    with Shop(authority.server("shop.test") if secure else None) as gone:
        pass
    shop.show(f"<script>document.forms[0].action = '{gone.url('/orders')}'</script>")
    job = shop.job(ORDER, name="order", key="R-1")
    job["sites"] = {site.origin: {"access": "write", "allow": ALLOW} for site in (shop, gone)}

    outcome = await run(job)
    assert (outcome.status, states(outcome)) == ("failed", ["unsent"])
    assert "nothing accepts connections" in outcome.reason

    shop.show()
    assert ((await run(job)).status, arrived(shop)) == ("succeeded", ONCE)


async def test_a_browser_that_dies_after_a_write_is_no_fault_of_the_set_up(shop, make_job, settings):
    running = Run(make_job(shop.job(ORDER, rules=OFTEN)), RunOptions(settings))
    shop.show("<script>console.error('No usable sandbox in this namespace')</script>")
    shop.on_order(lambda _: (engine.connect().kill(container.name_of(running.session.run_id)), shop.hang()))

    outcome = await running.execute()

    assert (outcome.status, arrived(shop)) == ("uncertain", ONCE)
    assert "the browser stopped" in str(running.session.cause)


async def test_a_session_that_has_ended_sends_nothing_though_it_is_still_open(shop, make_job, settings):
    has_ended, has_tried = threading.Event(), threading.Event()
    shop.route("GET /ended")(lambda _: str(has_ended.wait(60)))
    shop.route("GET /tried")(lambda _: str(has_tried.set()))
    shop.show("<script>fetch('/ended').then(() => post('/orders')).then(() => fetch('/tried'))</script>")

    async with open_session(make_job(shop.job(rules=OFTEN)), settings=settings) as session:
        session.ending.end(RunEnded("The time is up."))
        has_ended.set()
        assert await asyncio.to_thread(has_tried.wait, 60)

    assert arrived(shop) == []
