"""A learned routine against a plain Playwright script, and a long paged table against its own length."""

import asyncio
import json
import os
import sys
from collections.abc import Generator
from typing import Any

from playwright.async_api import async_playwright

from benchmarks.bench import Bench, Samples, check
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
PLAYERS = CORDON, PLAIN = "Cordon", "Playwright"
INPUTS = {"part": list(PARTS)[-1], "quantity": "7"}
ROWS_A_PAGE = 100
SIZES = (2_500, 10_000)
MOST_GROWTH = 1.25  # In the time that one row takes, from the smaller table to the larger.


async def run(bench: Bench) -> list[Table]:
    with DemoPortal() as portal:
        replays = await _replays(bench, portal, await _learn(bench, portal))
    seconds = await _tables(bench)
    ratios = {mode: replays.median(mode, CORDON) / replays.median(mode, PLAIN) for mode in MODES}
    small, large = (seconds[size] / size for size in SIZES)
    goals = targets(
        *((f"Replay, times the script's. {mode}", ratios[mode], most) for mode in MODES for most in (1, 0.5)),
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
    account = {"username": portal.username, "password": portal.password}
    Vault(bench.settings).set(Credential(name="supplier", url=portal.login_url, **account))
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
    flags = [
        "--json",
        "--resolve=*.test=127.0.0.1",
        *(f"--input={name}={text}" for name, text in INPUTS.items()),
    ]
    commands = {
        CORDON: ["-m", "orchestrator", "run", str(job.path), *flags],
        PLAIN: [order_script.__file__, json.dumps(given)],
    }
    samples = Samples(bench.rounds)
    async with async_playwright() as playwright:
        for mode, name in samples.turns([(mode, name) for mode in MODES for name in PLAYERS]):
            before = len(portal.orders)
            with samples.timing(mode, name):
                if mode == WHOLE_PROCESS:
                    result = await _result_of(bench, commands[name])
                elif name == CORDON:
                    result = (await run_job(job, settings=bench.settings)).result
                else:
                    result = await order_script.order(playwright, given)
            placed, part = portal.orders[before:], PARTS[INPUTS["part"]]
            check([(o.part, o.quantity) for o in placed] == [(part.number, 7)], f"{name} placed {placed}.")
            right = {"lead_time_days": part.lead_time_days, "order_id": placed[0].number}
            check(result == right, f"{name} gave {result}.")
    return samples


async def _result_of(bench: Bench, arguments: list[str]) -> Any:
    environment = {**os.environ, "CORDON_HOME": str(bench.settings.home), "CORDON_DATABASE_URL": ""}
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        *arguments,
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
    )
    output, errors = await process.communicate()
    check(process.returncode == 0, f"{arguments[0]} failed:\n{errors.decode()}")
    return json.loads(output)["result"]


async def _tables(bench: Bench) -> dict[int, float]:
    rows = [
        {"id": f"{n:06}", "name": f"Part {n}", "total": n * 1.25, "due": f"2027-01-{n % 28 + 1:02}"}
        for n in range(max(SIZES))
    ]
    samples = Samples(bench.rounds)
    with bench.website() as site:

        @site.route("GET /*")
        def page(request: Any) -> str:
            start = int(request.args.get("offset", 0))
            cells = "".join(
                "<tr><td>{id}<td>{name}<td>{total:,.2f}<td>{due}".format(**row)
                for row in rows[start : start + ROWS_A_PAGE]
            )
            more = f"<a href=?offset={start + ROWS_A_PAGE}>Next</a>" * (
                start + ROWS_A_PAGE < int(request.path[1:])
            )
            return f"<!doctype html><table><tr><th>Id<th>Name<th>Total<th>Due{cells}</table>{more}"

        for size in samples.turns(SIZES):
            path = bench.job_file(
                start=site.url(f"/{size}"),
                sites={site.origin: "read"},
                limits={"pages": 200, "actions": 400},
                result=[{"id": "string", "name": "string", "total": "number", "due": "date"}],
                steps=[{"pages": {"link": "Next"}, "do": [{"table": {"table": "Id"}, "as": "result"}]}],
            )
            with samples.timing(size):
                outcome = await run_job(Job.load(path), settings=bench.settings)
            check(
                outcome.result == rows[:size],
                f"The {size:,} rows did not arrive as they are. {outcome.reason}",
            )
    return {size: samples.median(size) / 1000 for size in SIZES}
