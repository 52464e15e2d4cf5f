"""What counts as a write, who is asked, and what is checked at the end."""

import asyncio
import threading

import pytest

from orchestrator.approval.approval import Answer
from orchestrator.approval.desk import MAX_DENIALS
from orchestrator.audit import read_audit_log
from orchestrator.vault import Credential, Vault
from proxy_addons.masking import MASK
from tests.support.stand_in import StandIn, browser, finish, give_up
from tests.support.web import redirect
from tests.writes.shop import ALLOW, GO, ORDER, Person, Shop, arrived, attended, states

HEARTBEAT = "<script>post('/hello'); setInterval(() => post('/beat', `at=${Date.now()}`), 20)</script>"


async def test_with_nobody_to_ask_a_write_needs_a_human_and_the_reason_names_the_field(shop, run):
    outcome = await run(
        shop.job({"fill": {"label": "Quantity"}, "with": "11"}, ORDER, rules={"allow": ALLOW})
    )

    assert (outcome.status, states(outcome), arrived(shop)) == ("needs_human", ["held"], [])
    assert "quantity" in outcome.reason and "nobody to ask" in outcome.reason


async def test_a_dry_run_of_steps_sends_nothing_and_marks_no_key(shop, run, impatient):
    steps = ORDER, {"expect": {"text": "Order received"}}
    job = shop.job(*steps, rules={"allow": ALLOW}, name="order", key="R-1")

    dry = await run(job, dry_run=True)
    assert (dry.status, states(dry), arrived(shop)) == ("succeeded", ["dry_run"], [])
    assert ("quantity", "1") in dry.writes[0].fields and "would approve it" in dry.writes[0].reason

    real, again = await run(job), await run(job)
    assert (real.status, again.status, arrived(shop)) == ("succeeded", "skipped", ["POST /orders"])
    assert real.run_id in again.reason


async def test_a_dry_run_tells_the_model_and_asks_nobody(shop, run):
    def model(_):
        page = yield browser("read_page")
        assert "Dry run: POST" in (yield browser("left_click", target=page.ref("button", "Order")))
        yield give_up("There is no order number.")

    with StandIn(model) as api:
        outcome = await run(shop.job(), client=api.client(), dry_run=True, confirm=pytest.fail)

    assert (outcome.status, states(outcome), arrived(shop)) == ("succeeded", ["dry_run"], [])


async def test_this_is_a_read_lasts_for_the_run_and_for_its_like_alone(shop, make_job, settings):
    shop.button("await post('/ajax', document.forms[0].quantity.value)")
    bodies = "call=find&q=1", "call=find&q=22", "call=lock&q=1"
    steps = [step for body in bodies for step in ({"fill": {"label": "Quantity"}, "with": body}, GO)]
    person = Person([Answer.READ, Answer.NO])
    outcome = await attended(make_job(shop.job(*steps)), settings, person)

    assert [request.body for request in shop.writes] == [b"call=find&q=1", b"call=find&q=22"]
    assert (states(outcome), len(person.asked)) == (["denied"], 2)
    rulings = [event for event in read_audit_log(outcome.run_dir) if event["event"] == "approval"]
    assert (rulings[0]["decision"], rulings[0]["approver"]) == ("read", "Bea")


async def test_a_get_is_held_after_a_dialog_or_by_a_rule(any_shop, make_job, settings):
    any_shop.page("/delete", redirect("/"))
    any_shop.show(
        """<a href=/delete onclick="return confirm('Delete it?')">Delete</a> <a href=/cancel>Cancel</a>"""
    )
    steps = [{"click": {"link": name}, "optional": True} for name in ("Cancel", "Delete")]
    person = Person([Answer.NO, Answer.YES])

    outcome = await attended(
        make_job(any_shop.job(*steps, rules={"confirm": ["GET /cancel"]})), settings, person
    )

    assert [(asked.url, asked.dialog, asked.may_be_a_read) for asked in person.asked] == [
        (any_shop.url("/cancel"), None, False),
        (any_shop.url("/delete"), "Delete it?", False),
    ]
    assert [request.path for request in any_shop.requests if request.path != "/favicon.ico"] == [
        "/",
        "/delete",
        "/",
    ]
    assert (outcome.status, states(outcome)) == ("succeeded", ["denied", "answered"])


async def test_block_reads_and_graphql(shop, make_job, settings):
    shop.button(
        """const graphql = (query) => fetch('/graphql',
          {method: 'POST', headers: {'content-type': 'application/json'}, body: JSON.stringify({query})});
        await post('/search'); await graphql('{ parts { id } }');
        await post('/telemetry'); await graphql('mutation { order }')"""
    )
    rules = {"block": ["POST /telemetry"], "reads": ["POST /search"], "graphql": ["/graphql"]}
    person = Person([Answer.NO])
    outcome = await attended(make_job(shop.job(GO, rules=rules)), settings, person)

    assert arrived(shop) == ["POST /search", "POST /graphql"] and b"parts" in shop.writes[1].body
    assert [asked.fields for asked in person.asked] == [[("query", "mutation { order }")]]
    assert [blocked.url for blocked in outcome.blocked] == [shop.url("/telemetry"), shop.url("/graphql")]


async def test_a_click_fails_on_a_read_site_and_names_the_rule_that_would_pass_it(shop, run):
    outcome = await run(shop.job(ORDER, rules={"access": "read"}))

    assert (outcome.status, arrived(shop)) == ("failed", [])
    assert "add `reads: [POST /orders]`" in outcome.reason


async def test_the_pages_own_writes_are_refused_quietly_and_told_once(any_shop, make_job, settings):
    any_shop.show(HEARTBEAT + "<a href=/slow>Next</a>")
    any_shop.route("GET /slow")(lambda _: (threading.Event().wait(0.3), redirect("/"))[1])
    heard = []

    def model(me):
        heard.append(me.prompt)
        for role, name in (("link", "Next"), ("button", "Order")):
            heard.append((yield browser("wait", duration=0.2)).text)
            page = yield browser("read_page")
            heard.extend([page.text, (yield browser("left_click", target=page.ref(role, name))).text])
        yield finish()

    person = Person([lambda: asyncio.sleep(0.3, Answer.YES)])
    with StandIn(model) as api:
        outcome = await attended(make_job(any_shop.job()), settings, person, api.client())

    assert [asked.url for asked in person.asked] == [any_shop.url("/orders")]
    assert (outcome.status, states(outcome), arrived(any_shop)) == (
        "succeeded",
        ["answered"],
        ["POST /orders"],
    )
    assert {blocked.url for blocked in outcome.blocked} == {any_shop.url("/hello"), any_shop.url("/beat")}
    assert "".join(heard).count("add `reads: [POST /beat]`") == 1


async def test_a_heartbeat_on_a_read_site_fails_no_click(shop, run):
    shop.show(
        HEARTBEAT
        + "<script>setTimeout(() => document.body.innerHTML += '<a href=/slow>Next</a>', 200)</script>"
    )
    shop.route("GET /slow")(lambda _: (threading.Event().wait(0.3), redirect("/done"))[1])
    outcome = await run(shop.job({"click": {"link": "Next"}}, rules={"access": "read"}))

    assert (outcome.status, outcome.reason, arrived(shop)) == ("succeeded", None, [])


async def test_a_flood_of_the_pages_own_writes_neither_stalls_nor_fails_the_run(any_shop, run):
    any_shop.show(
        "<script>for (let n = 0; n < 4; n++) (async () => { for (;;) await post('/spam') })()</script>"
    )
    steps = {"fill": {"label": "Quantity"}, "with": "2"}, {"read": {"button": "Order"}, "as": "button"}
    outcome = await run(any_shop.job(*steps))

    assert (outcome.status, outcome.writes, arrived(any_shop)) == ("succeeded", [], [])
    assert outcome.blocked[0].count > 4


async def test_one_click_cannot_make_a_person_say_no_for_ever(shop, make_job, settings):
    shop.button("await Promise.all(Array.from({length: 200}, (_, n) => post('/orders', `n=${n}`)))")
    person = Person([Answer.NO] * 200)
    outcome = await attended(make_job(shop.job(GO)), settings, person)

    assert (outcome.status, len(person.asked), arrived(shop)) == ("failed", MAX_DENIALS, [])
    assert len(outcome.writes) < 20


async def test_actions_that_need_confirming(shop, make_job, settings, run):
    fill = {"fill": {"label": "Quantity"}, "with": "2"}
    job = shop.job(
        fill,
        fill | {"with": "3", "optional": True},
        ORDER,
        rules={"allow": ALLOW},
        actions={"confirm": ["type"]},
    )
    assert ((await run(job)).status, arrived(shop)) == ("needs_human", [])

    person = Person([Answer.YES, Answer.NO])
    outcome = await attended(make_job(job), settings, person)

    assert (outcome.status, [request.form["quantity"] for request in shop.writes]) == ("succeeded", ["2"])
    assert "Quantity" in person.asked[0].action


async def test_verify_names_each_check_that_does_not_hold(shop, run, impatient):
    holding = [{"text": "Order received"}, {"url": "/done"}, {"sent": "POST /orders"}, {"sent": 1}]
    failing = [{"text": "Shipped"}, {"url": "/paid"}, {"sent": "POST /payments"}, {"sent": 2}]
    outcome = await run(shop.job(ORDER, rules={"allow": ALLOW}, verify=holding + failing))

    assert outcome.status == "failed"
    assert len(outcome.reason.split("; ")) == len(failing)
    for problem in ('show "Shipped"', "not at /paid", "0 of 1 writes like POST /payments", "1 of 2 writes"):
        assert problem in outcome.reason


async def test_the_clocks_stand_still_while_a_person_is_asked(shop, make_job, settings):
    limit = 8  # More than an action is given, too.
    job = shop.job(ORDER, limits={"time": f"{limit}s"}, verify=[{"text": "Order received"}])
    outcome = await attended(make_job(job), settings, Person([lambda: asyncio.sleep(limit, Answer.YES)]))

    assert (outcome.status, arrived(shop)) == ("succeeded", ["POST /orders"])


async def test_no_approver_and_no_record_is_shown_a_password(shop, make_job, settings):
    password = "c0rrect-h0rse-staple"
    Vault(settings).set(Credential(name="shop", url=shop.url("/login"), username="bea", password=password))
    # The page has the password, as in the typed mode. It comes reversed, or the gate would mask it.
    shop.button(
        f"const it = [...'{password[::-1]}'].reverse().join('');"
        f"await post(`/orders?a=${{it}}`, {{quantity: it}})"
    )
    person = Person([Answer.NO])
    outcome = await attended(
        make_job(shop.job(GO, credentials=["shop"], rules={"allow": ALLOW})), settings, person
    )

    assert person.asked[0].fields == [("a", MASK), ("quantity", MASK)]
    assert (
        password not in repr(person.asked) + outcome.to_json() + (outcome.run_dir / "audit.jsonl").read_text()
    )


@pytest.mark.parametrize("access", ["read", "write"])
async def test_a_token_in_an_address_is_in_no_reason(shop, run, access):
    shop.show("<script>document.forms[0].action = '/orders;jsessionid=s3ss10n'</script>")
    steps = {"goto": "/?access_token=s3ss10n"}, ORDER | {"optional": True}
    outcome = await run(shop.job(*steps, rules={"access": access}, verify=[{"url": "/done"}]))

    assert f"jsessionid={MASK}" in outcome.blocked[0].reason and MASK in outcome.reason
    assert "s3ss10n" not in outcome.to_json()


async def test_a_streamed_body_stays_the_body_of_its_request(run, authority):
    # The browser sends it over HTTP/2 with no length, and this site speaks HTTP/1.
    text = "POST /orders HTTP/1.1\r\nHost: shop.test\r\nContent-Length: 0\r\n\r\n"
    with Shop(authority.server("shop.test")) as shop:
        shop.button(
            f"await fetch('/search', {{method: 'POST', duplex: 'half', body: new Blob([{text!r}]).stream()}})"
        )
        await run(shop.job(GO, rules={"access": "read", "reads": ["POST /search"]}))

    assert [(str(request), request.body.decode()) for request in shop.writes] == [("POST /search", text)]


async def test_a_keyed_job_that_sent_nothing_fails_and_may_run_again(shop, run):
    identity = {"rules": {"allow": ALLOW}, "name": "order", "key": "R-1"}

    idle = await run(shop.job({"fill": {"label": "Quantity"}, "with": "1"}, **identity))
    ordering = await run(shop.job(ORDER, **identity))

    assert (idle.status, ordering.status, arrived(shop)) == ("failed", "succeeded", ["POST /orders"])
    assert "must send a write" in idle.reason
