"""Many jobs: how many a minute, the memory that each further run takes, and queueing."""

import asyncio
import contextlib
import csv
import secrets
import shutil
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from playwright.async_api import Playwright, async_playwright

from benchmarks import memory
from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import Cordon, PlaywrightMcp, Stagehand
from benchmarks.contenders.fresh_browsers import Sidecar, Uncontained, internal_network
from benchmarks.report import Measure, Table, targets
from benchmarks.startup import HEADING, PAGE
from orchestrator import Job
from orchestrator.demo.portal import DemoPortal
from orchestrator.fleet.batch import Batch, BatchOptions, new_batch_id
from orchestrator.fleet.items import Item, prepare
from orchestrator.fleet.worker import Worker, capacity
from orchestrator.job.sections import Browser
from orchestrator.sandbox import engine
from orchestrator.store import Store
from orchestrator.vault import Credential, Vault
from tests.support.commands import containers_of
from tests.support.fleet import order_rows, ordering_job, orders_of
from tests.support.web import Website

ORDERS = 32
MOST_ROUNDS = 2  # A round takes nearly a minute.
TOGETHER = 4
SETTLING = 2  # Seconds for the next spare to start. Peers get them too.
MANY_ROWS = 10_000
MOST_MEGABYTES = 250
MOST_SECONDS_TO_START = 10

type Row = Mapping[str, Any]


async def run(bench: Bench) -> list[Table]:
    async with async_playwright() as playwright:
        rates, pace = await _jobs_a_minute(bench, playwright)
        sizes, further = await _memory(bench, playwright)
    with bench.website() as site:
        queueing, seconds = await _queueing(bench, site)
    ours = further.pop(Cordon.name)
    goals = targets(
        (f"{Measure.MEMORY}: MB", ours, MOST_MEGABYTES),
        (f"{Measure.MEMORY}: times the smallest peer's", ours / min(further.values()), 1),
        ("Time a job, times the sidecar's", pace[Sidecar.name], 0.5),
        ("Time a job, times uncontained Playwright's", pace[Uncontained.name], 1),
        (f"Seconds to check {MANY_ROWS:,} rows and start", seconds, MOST_SECONDS_TO_START),
    )
    return [goals, rates, sizes, queueing]


async def _jobs_a_minute(bench: Bench, playwright: Playwright) -> tuple[Table, dict[str, float]]:
    samples = Samples(min(bench.rounds, MOST_ROUNDS))
    with internal_network() as network:
        orderers = {
            Cordon.name: partial(_order, bench),
            Sidecar.name: partial(_order_with, Sidecar(playwright, bench, network)),
            Uncontained.name: partial(_order_with, Uncontained(playwright)),
        }
        for turn, name in enumerate(samples.turns(list(orderers))):
            # One order warms up. With it, the first `mitmdump` makes the CA for them all.
            count = 1 if turn < len(orderers) else ORDERS
            rows = [row | {"requisition": secrets.token_hex(8)} for row in order_rows(count)]
            with DemoPortal() as portal:
                with samples.timing(name):
                    await orderers[name](portal, rows)
                placed = sorted(orders_of(portal), key=lambda order: order["quantity"])
                check(placed == rows, f"{name} did not place the orders.")
    table = Table(
        (f"{ORDERS} orders, {capacity()} at once", "Jobs a minute"),
        [(name, ORDERS * 60_000 / samples.median(name)) for name in orderers],
    )
    return table, {name: samples.median(Cordon.name) / samples.median(name) for name in orderers}


async def _order(bench: Bench, portal: DemoPortal, rows: Sequence[Row]) -> None:
    Vault(bench.settings).set(
        Credential(name="supplier", url=portal.login_url, username=portal.username, password=portal.password)
    )
    job = Job.load(bench.job_file(**ordering_job(portal)))
    await _run_batch(bench, prepare([job], _rows_file(bench, rows), {}, bench.settings), capacity())


async def _order_with(peer: Sidecar | Uncontained, portal: DemoPortal, rows: Sequence[Row]) -> None:
    origin, places = portal.origin.replace("portal.test", "127.0.0.1"), asyncio.Semaphore(capacity())

    async def order(row: Row) -> None:
        async with places, peer.page() as page:
            await page.goto(f"{origin}/login")
            await page.get_by_label("Username").fill(portal.username)
            await page.get_by_label("Password").fill(portal.password)
            await page.get_by_role("button", name="Sign in").click()
            await page.wait_for_url("**/parts")
            await page.goto(f"{origin}/parts/{row['part']}")
            await page.get_by_label("Quantity").fill(str(row["quantity"]))
            await page.get_by_label("Warehouse").select_option(row["warehouse"])
            await page.get_by_label("Requisition").fill(row["requisition"])
            await page.get_by_role("button", name="Place order").click()
            await page.locator(":text('Order number') + *").inner_text()

    async with asyncio.TaskGroup() as tasks:
        for row in rows:
            tasks.create_task(order(row))


async def _memory(bench: Bench, playwright: Playwright) -> tuple[Table, dict[str, float]]:
    openers: dict[str, Callable[[Website, int], AbstractAsyncContextManager[None]]] = {
        Cordon.name: partial(_rows_at_a_page, bench),
        Uncontained.name: partial(_peers_at_a_page, Uncontained(playwright).page, "goto"),
        PlaywrightMcp.name: partial(_peers_at_a_page, partial(PlaywrightMcp, bench), "navigate"),
        Stagehand.name: partial(_peers_at_a_page, partial(Stagehand, bench), "navigate"),
    }
    sizes = {}
    for name, at_a_page in openers.items():
        for count in (1, TOGETHER):
            with bench.website() as site:
                site.page("/", PAGE)
                async with at_a_page(site, count):
                    await asyncio.sleep(SETTLING)
                    sizes[name, count] = _all_megabytes()
                check(list(map(str, site.requests)).count("GET /") == count, f"{name} opened no page.")
    further = {name: (sizes[name, TOGETHER] - sizes[name, 1]) / (TOGETHER - 1) for name in openers}
    return Table(("Each further run", "MB"), list(further.items())), further


@contextlib.asynccontextmanager
async def _rows_at_a_page(bench: Bench, site: Website, count: int) -> AsyncIterator[None]:
    """Each row shows the page, and waits for the next to be sent."""
    may_go_on = threading.Event()
    site.route("GET /next")(lambda _: PAGE if may_go_on.wait() else "")
    job = _visit(bench, site.origin, {"goto": "/"}, {"expect": {"text": HEADING}}, {"goto": "/next"})
    items = prepare([job], _rows_file(bench, [{"row": row} for row in range(count)]), {}, bench.settings)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_run_batch(bench, items, count))
        while list(map(str, site.requests)).count("GET /next") < count:
            await asyncio.sleep(0.05)
        try:
            yield
        finally:
            may_go_on.set()


@contextlib.asynccontextmanager
async def _peers_at_a_page(
    launch: Callable[[], AbstractAsyncContextManager[Any]], verb: str, site: Website, count: int
) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        for _ in range(count):
            await getattr(await stack.enter_async_context(launch()), verb)(site.url())
        yield


def _all_megabytes() -> float:
    """This process and all that it started, but for the Python launcher of Playwright MCP."""
    this = psutil.Process()
    launchers = {child for child in this.children() if "mcp" in _command(child)}
    total = memory.pss(set(memory.family(this)) - launchers)
    for container in containers_of(this.pid):
        init = psutil.Process(engine.connect().inspect_container(container)["State"]["Pid"])
        total += memory.pss([init.parent() or init, *memory.family(init)])  # Docker's shim is the parent.
        total += shutil.disk_usage(f"/proc/{init.pid}/root/tmp").used / memory.MB  # A tmpfs is memory too.
    return total


def _command(process: psutil.Process) -> list[str]:
    return [] if process.status() == psutil.STATUS_ZOMBIE else process.cmdline()


def _visit(bench: Bench, origin: str, *steps: Row) -> Job:
    return Job.load(bench.job_file(sites={origin: "read"}, inputs={"row": {"type": "string"}}, steps=steps))


async def _queueing(bench: Bench, site: Website) -> tuple[Table, float]:
    job = _visit(bench, site.origin, {"goto": site.page("/", PAGE)})
    path = _rows_file(bench, [{"row": row} for row in range(MANY_ROWS)])
    start = milliseconds()
    items = prepare([job], path, {}, bench.settings)
    checked = milliseconds()
    async with _working(bench, items, capacity()) as batch:
        statuses = []
        async for some in batch.results():
            if not batch.is_stopping:
                queued = milliseconds()
                batch.stop()
            statuses += [result["status"] for _, result in some]
    stopped = milliseconds()
    check(len(statuses) == MANY_ROWS, "Not every row has a result.")
    rows = [
        ("Read and check", (checked - start) / 1000),
        ("Start the worker, and queue the first", (queued - checked) / 1000),
        ("Cancel, and let the running rows end", (stopped - queued) / 1000),
    ]
    return Table((f"{MANY_ROWS:,} rows", "Seconds"), rows), (queued - start) / 1000


async def _run_batch(bench: Bench, items: Sequence[Item], parallel: int) -> None:
    async with _working(bench, items, parallel) as batch:
        async for some in batch.results():
            for _, result in some:
                check(result["status"] == "succeeded", f"A row {result['status']}: {result['reason']}")


@contextlib.asynccontextmanager
async def _working(bench: Bench, items: Sequence[Item], parallel: int) -> AsyncIterator[Batch]:
    with contextlib.closing(Store.open(bench.settings)) as store:
        worker = Worker(new_batch_id(), bench.settings, store, parallel)
        batch = Batch(items, BatchOptions(files=""), worker)
        batch.begin()
        async with worker.working(print, Browser()):
            yield batch


def _rows_file(bench: Bench, rows: Sequence[Row]) -> Path:
    path = bench.new_folder() / "rows.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path
