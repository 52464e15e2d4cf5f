"""Two learned routines meet 220 seeded changes of their pages. Each replay is right, or it stops."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from orchestrator import ActionError, open_session
from orchestrator.browser import driver
from orchestrator.routine.files import load_routine
from orchestrator.routine.guard import WriteGuard
from orchestrator.routine.runner import StepRunner
from tests.routine.conftest import NO_LIMITS
from tests.routine.drifting import PARTS, Portal, changed_look
from tests.routine.teaching import READ, approve, click, fill, learned_steps
from tests.support.stand_in import finish

CASES = 220
PRICES = [{"number": number, "price": part["price"]} for number, part in PARTS.items()]
ORDER = {"part": "K-103", "quantity": "8", "weight": "2.5", "express": "False"}
ORDERED = {"lead_time_days": PARTS["K-103"]["days"], "maker": PARTS["K-103"]["maker"], "order": "SO-5531"}


def order(model):
    page = yield READ
    _, page = yield [click({"type": "ref", "ref": page.search(r'K-101 .*"Open" \[(\w+)')}), READ]
    fields = [fill(page.ref("textbox", "Quantity"), "40"), fill(page.ref("textbox", "Weight"), "7")]
    *_, thanks = yield [*fields, click(page.ref("button", "Place order"))]
    facts = {"lead_time_days": int(page.search(r"(\d+) days")), "maker": page.search(r"Maker \wson")}
    yield finish({**facts, "order": thanks.search(r"SO-\d+")})


def list_prices(model):
    first = yield READ
    _, second = yield [click(first.ref("link", "Next")), READ]
    rows = re.findall(r"(K-\d+) \| €([\d.]+)", first.text + second.text)
    yield finish([{"number": number, "price": float(price)} for number, price in rows])


def is_met_in_the_list(look, changes, is_cosmetic):
    """Each case goes to a routine whose pages it changes."""
    if is_cosmetic:
        spares_the_list = any(re.search("facts|fields|colons", change) for change in changes)
        return "two pagers" in changes or (look.seed % 6 == 0 and not spares_the_list)
    touched = {*look.names, *look.doubled, *look.removed, look.unit}
    return bool(touched & {"Next", "Price"}) or ("Number" in touched and look.seed % 4 == 1)


@pytest.mark.timeout(900)
async def test_every_replay_is_right_or_stops(site, make_job, settings, monkeypatch):
    portal = Portal(site)
    common = {"sites": {site.origin: "write"}, "limits": NO_LIMITS}
    ordering = make_job(
        {
            **common,
            "task": "Give {{ part }}'s lead time and maker. Order {{ quantity }} of {{ weight }} kg.",
            "start": site.url("/stock"),
            "inputs": {"part": "K-101", "quantity": "40", "weight": "7"},
            "result": {"lead_time_days": "integer", "maker": "string", "order": "string"},
        }
    )
    result = [{"number": "string", "price": "number"}]
    listing = make_job({**common, "task": "List all prices.", "start": site.url("/prices"), "result": result})
    await learned_steps(ordering, order, settings)
    await learned_steps(listing, list_prices, settings)
    ordering = ordering.with_inputs({name: ORDER[name] for name in ordering.inputs})
    order_plan, list_plan = (
        replace(job, steps=load_routine(job)).plan(settings, "run") for job in (ordering, listing)
    )

    tally, wrong, needless_stops = Counter(), [], []
    async with open_session(listing, confirm=approve, settings=settings) as session:
        for seed in range(CASES):
            is_cosmetic = seed % 2 == 0
            portal.look, changes = changed_look(seed, is_cosmetic=is_cosmetic)
            is_list = is_met_in_the_list(portal.look, changes, is_cosmetic)
            plan = list_plan if is_list else order_plan
            # A target that is gone for good would cost each case its full wait.
            monkeypatch.setattr(driver, "ACTION_PATIENCE", 5 if "late script" in changes else 0)
            guard = WriteGuard(is_strict=True)
            session.traffic.desk.veto = guard.veto
            site.requests.clear()
            await session.driver.navigate(plan.start)
            runner = StepRunner(plan, session.driver, session.sign_in, guard)
            try:
                await runner.run()
            except ActionError as error:
                has_stopped = True
                needless_stops += [(seed, changes, str(error))] * is_cosmetic
            else:
                has_stopped = False
            tally[is_cosmetic, has_stopped] += 1

            sent = [(write.path, write.form) for write in site.writes]
            may_send = not is_list and portal.look.unit not in {"Quantity", "Weight"}
            right_writes = [("/orders", ORDER)] if may_send else []
            if is_list:
                is_right = has_stopped or sorted(runner.result["result"], key=str) == PRICES
            else:
                is_right = runner.result.items() <= ORDERED.items() and (
                    has_stopped or runner.result == ORDERED
                )
            if not is_right or (sent != right_writes and (sent or not has_stopped)):
                wrong.append((seed, portal.look, runner.result, sent))

    print(f"Cosmetic: {tally[True, False]} replayed, {tally[True, True]} stopped.", *needless_stops, sep="\n")
    print(f"Meaningful: {tally[False, False]} replayed and were right, {tally[False, True]} stopped.")
    assert wrong == []
    assert tally[True, False] >= 0.9 * CASES / 2, needless_stops
