"""A learned routine against a plain Playwright script, and a long paged table against its own length."""

import json
import sys
from collections.abc import Generator
from typing import Any

from playwright.async_api import async_playwright

from benchmarks import paged_table
from benchmarks.bench import CORDON, RESOLVE, Bench, Samples, check
from benchmarks.contenders import chromium, order_script
from benchmarks.report import Cell, Table, targets
from orchestrator import Job, run_job
from orchestrator.demo.catalogue import PARTS
from orchestrator.demo.portal import DemoPortal
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from orchestrator.vault import Credential, Vault
from tests.support.stand_in import StandIn, browser, finish, tool

MODES = IN_PROCESS, WHOLE_PROCESS = "In a running process", "As a whole process"
PLAYERS = OURS, PLAIN = "Cordon", "Playwright"
INPUTS = {"part": list(PARTS)[-1], "quantity": "7"}
SIZES = (2_500, 10_000)
MOST_TIMES_SCRIPT = 0.5
TABLE_ROUNDS = 2  # Each is long, and steady.
MOST_GROWTH = 1.25  # In the time that one row takes, from the smaller table to the larger.


async def run(bench: Bench) -> list[Table]:
    with DemoPortal() as portal:
        replays = await _replays(bench, portal, await _learn(bench, portal))
    seconds = await _tables(bench)
    ratios = {mode: replays.median(mode, OURS) / replays.median(mode, PLAIN) for mode in MODES}
    small, large = (seconds[size] / size for size in SIZES)
    goals = targets(
        *((f"Replay, times the script's. {mode}", ratios[mode], MOST_TIMES_SCRIPT) for mode in MODES),
        (f"Time a row at {SIZES[1]:,} rows, times that at {SIZES[0]:,}", large / small, MOST_GROWTH),
    )
    times: list[tuple[Cell, ...]] = [
        (mode, *(replays.median(mode, name) for name in PLAYERS)) for mode in MODES
    ]
    return [
        goals,
        Table(("Sign in, search, read and order, ms", *PLAYERS), times),
        Table(("Rows of a paged table", "Whole run, s"), [(f"{size:,}", seconds[size]) for size in SIZES]),
    ]


def _lesson(model: Any) -> Generator[Any, Any]:
    def on(page: Any, role: str, name: str, value: str | None = None) -> Any:
        target = page.ref(role, name)
        return (
            browser("form_input", target=target, value=value)
            if value
            else browser("left_click", target=target)
        )

    read = browser("read_page", filter="all")
    _, page = yield [tool("sign_in", credential="supplier"), read]
    *_, page = yield [on(page, "textbox", "Part", "X-42"), on(page, "button", "Search"), read]
    _, page = yield [on(page, "link", "X-42"), read]
    fields = on(page, "spinbutton", "Quantity", "50"), on(page, "combobox", "Warehouse", "Warehouse 2")
    *_, thanks = yield [*fields, on(page, "button", "Place order"), read]
    yield finish({"lead_time_days": int(page.search(r"(\d+) working")), "order_id": thanks.search(r"SO-\d+")})


async def _learn(bench: Bench, portal: DemoPortal) -> Job:
    Vault(bench.settings).set(
        Credential(name="supplier", url=portal.login_url, username=portal.username, password=portal.password)
    )
    path = bench.job_file(
        task="Find the lead time of {{ part }}, and order {{ quantity }} to Warehouse 2.",
        sites={portal.origin: {"access": "write", "allow": [{"request": "POST /orders", "fields": "any"}]}},
        credentials=["supplier"],
        inputs={"part": "X-42", "quantity": "50"},
        result={"lead_time_days": "integer", "order_id": "string"},
    )
    with StandIn(_lesson) as api:
        learning = Run(Job.load(path), RunOptions(bench.settings), api.client(), learn=True)
        outcome = await learning.execute()
    check(learning.routine, f"No routine was learned: {outcome.reason or outcome.summary}")
    return Job.load(path, INPUTS)


async def _replays(bench: Bench, portal: DemoPortal, job: Job) -> Samples:
    given = {"binary": chromium.SHELL, "flags": chromium.FLAGS, "start": portal.origin, **INPUTS}
    given |= {"username": portal.username, "password": portal.password}
    inputs = [f"--input={name}={text}" for name, text in INPUTS.items()]
    commands = {
        OURS: [CORDON, "run", str(job.path), "--json", RESOLVE, *inputs],
        PLAIN: [sys.executable, order_script.__file__, json.dumps(given)],
    }
    samples = Samples(bench.rounds)
    async with async_playwright() as playwright:
        for mode, name in samples.turns([(mode, name) for mode in MODES for name in PLAYERS]):
            before = len(portal.orders)
            with samples.timing(mode, name):
                if mode == WHOLE_PROCESS:
                    result = json.loads(await bench.output_of(*commands[name]))["result"]
                elif name == OURS:
                    result = (await run_job(job, settings=bench.settings)).result
                else:
                    result = await order_script.order(playwright, given)
            placed, part = portal.orders[before:], PARTS[INPUTS["part"]]
            check([(o.part, o.quantity) for o in placed] == [(part.number, 7)], f"{name} placed {placed}.")
            right = {"lead_time_days": part.lead_time_days, "order_id": placed[0].number}
            check(result == right, f"{name} gave {result}.")
    return samples


async def _tables(bench: Bench) -> dict[int, float]:
    samples = Samples(min(bench.rounds, TABLE_ROUNDS))
    with bench.website() as site:
        paged_table.serve(site)
        for size in samples.turns(SIZES):
            path = paged_table.job_file(bench, site, size)
            with samples.timing(size):
                outcome = await run_job(Job.load(path), settings=bench.settings)
            check(outcome.result == paged_table.rows(size), f"The {size:,} rows differ. {outcome.reason}")
    return {size: samples.median(size) / 1000 for size in SIZES}
