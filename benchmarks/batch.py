"""Many jobs: how many a minute, the first page with a warm spare, queueing, and memory over a long batch."""

import asyncio
import contextlib
import csv
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil
from orchestrator.session.playwright_process import shared_playwright
from playwright.async_api import Playwright

from benchmarks import memory
from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import Cordon, PlaywrightMcp, Stagehand
from benchmarks.contenders.fresh_browsers import Sidecar, Uncontained, internal_network
from benchmarks.report import Table, targets
from benchmarks.startup import HEADING, PAGE
from orchestrator import Job
from orchestrator.demo.portal import DemoPortal
from orchestrator.fleet.batch import Batch, BatchOptions, new_batch_id
from orchestrator.fleet.items import Item, prepare
from orchestrator.fleet.worker import Worker, capacity
from orchestrator.job.sections import Browser
from orchestrator.session.session import RunOptions, Session
from orchestrator.session.spares import Spares
from orchestrator.store import Store
from orchestrator.vault import Credential, Vault
from tests.support.fleet import order_rows, ordering_job, orders_of
from tests.support.web import Website

ORDERS = 48
QUEUED_ROWS = 10_000
LONG_BATCH = 1000
MOST_SECONDS_TO_QUEUE = 10
MOST_GROWTH = 1.1

type Row = Mapping[str, Any]


async def run(bench: Bench) -> list[Table]:
    playwright = await shared_playwright()
    with bench.website() as site:
        site.page("/", PAGE)
        visit = Job.load(
            bench.job_file(
                start=site.url(),
                sites={site.origin: "read"},
                inputs={"row": {"type": "string"}},
                steps=[{"expect": {"text": HEADING}}],
            )
        )
        rates, pace = await _jobs_a_minute(bench, playwright)
        pages, page_ratio = await _first_page(bench, playwright, site, visit)
        queueing, seconds = await _queueing(bench, visit)
        sizes, growth = await _long_batch(bench, visit)
    goals = targets(
        ("Time a job, times the sidecar's", pace[Sidecar.name], 0.5),
        ("Time a job, times uncontained Playwright's", pace[Uncontained.name], 1),
        ("First page with a spare, times the fastest peer's", page_ratio, 0.5),
        (f"Seconds to check and queue {QUEUED_ROWS:,} rows", seconds, MOST_SECONDS_TO_QUEUE),
        ("Memory at the end, times that after a fifth of the runs", growth, MOST_GROWTH),
    )
    return [goals, rates, pages, queueing, sizes]


async def _jobs_a_minute(bench: Bench, playwright: Playwright) -> tuple[Table, dict[str, float]]:
    samples = Samples(bench.rounds)
    with internal_network() as network:
        peers: dict[str, Sidecar | Uncontained] = {
            Sidecar.name: Sidecar(playwright, bench, network),
            Uncontained.name: Uncontained(playwright),
        }
        async with peers[Sidecar.name].page():  # The first `mitmdump` makes the CA for them all.
            pass
        for name in samples.turns([Cordon.name, *peers]):
            rows = [row | {"requisition": secrets.token_hex(8)} for row in order_rows(ORDERS)]
            with DemoPortal() as portal:
                with samples.timing(name):
                    await (
                        _order_with(peers[name], portal, rows)
                        if name in peers
                        else _order(bench, portal, rows)
                    )
                placed = sorted(orders_of(portal), key=lambda order: order["quantity"])
                check(placed == rows, f"{name} did not place the orders.")
    ours = samples.median(Cordon.name)
    table = Table(
        (f"{ORDERS} orders, {capacity()} at once", "Jobs a minute"),
        [(name, ORDERS * 60_000 / samples.median(name)) for name in (Cordon.name, *peers)],
    )
    return table, {name: ours / samples.median(name) for name in peers}


async def _order(bench: Bench, portal: DemoPortal, rows: Sequence[Row]) -> None:
    Vault(bench.settings).set(
        Credential(name="supplier", url=portal.login_url, username=portal.username, password=portal.password)
    )
    job = Job.load(bench.job_file(**ordering_job(portal)))
    async for _ in _run_batch(bench, prepare([job], _rows_file(bench, rows), {}, bench.settings)):
        pass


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


async def _first_page(bench: Bench, playwright: Playwright, site: Website, job: Job) -> tuple[Table, float]:
    samples, spares = Samples(bench.rounds), Spares(bench.settings)
    tools = {kind.name: kind for kind in (Stagehand, PlaywrightMcp)}
    warm, peers = "Cordon, with a spare", [Uncontained.name, *tools]
    for name in samples.turns([warm, Cordon.name, *peers]):
        if name == warm:
            spares.prepare(Browser())
            assert spares.ready
            await spares.ready.connection
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(spares.close)
            asked = len(site.requests)
            with samples.timing(name):
                if name in tools:
                    await (await stack.enter_async_context(tools[name](bench))).navigate(site.url())
                elif name == Uncontained.name:
                    await (await stack.enter_async_context(Uncontained(playwright).page())).goto(site.url())
                else:
                    session = Session(
                        job.with_inputs({"row": "1"}), RunOptions(bench.settings, spares=spares)
                    )
                    stack.push_async_callback(session.close, None)
                    await session.start()
                    await session.open_start_page()
            check("GET /" in map(str, site.requests[asked:]), f"{name} opened no page.")
    table = Table(
        ("Start to first page", "ms"), [(name, samples.median(name)) for name in (warm, Cordon.name, *peers)]
    )
    return table, samples.median(warm) / min(map(samples.median, peers))


async def _queueing(bench: Bench, job: Job) -> tuple[Table, float]:
    path = _rows_file(bench, [{"row": row} for row in range(QUEUED_ROWS)])
    start = milliseconds()
    items = prepare([job], path, {}, bench.settings)
    checked = milliseconds()
    async with _working(bench, items) as batch:
        batch.stop()  # So that none runs.
        await asyncio.to_thread(batch.add_rows)
        queued = milliseconds()
        ended = [result["status"] async for some in batch.results() for _, result in some]
    check(len(ended) == QUEUED_ROWS, "Not every row was queued.")
    rows = [
        ("Read and check", (checked - start) / 1000),
        ("Start the worker, and queue", (queued - checked) / 1000),
    ]
    return Table((f"{QUEUED_ROWS:,} rows", "Seconds"), rows), (queued - start) / 1000


async def _long_batch(bench: Bench, job: Job) -> tuple[Table, float]:
    runs = LONG_BATCH
    items = prepare([job], _rows_file(bench, [{"row": row} for row in range(runs)]), {}, bench.settings)
    sizes = {}
    async for ended in _run_batch(bench, items):
        if ended % (runs // 5) == 0:
            helpers = map(memory.child_with, ("run-driver", "proxy_addons.nursery"))
            sizes[ended] = [memory.pss([process]) for process in (psutil.Process(), *helpers)]
    table = Table(
        ("MB after so many runs", "Cordon", "Playwright", "Nursery"),
        [(n, *size) for n, size in sizes.items()],
    )
    return table, sum(sizes[runs]) / sum(sizes[runs // 5])


async def _run_batch(bench: Bench, items: Sequence[Item]) -> AsyncIterator[int]:
    """Counts the rows as they succeed."""
    count = 0
    async with _working(bench, items) as batch:
        async for some in batch.results():
            for _, result in some:
                check(result["status"] == "succeeded", f"A row {result['status']}: {result['reason']}")
                yield (count := count + 1)


@contextlib.asynccontextmanager
async def _working(bench: Bench, items: Sequence[Item]) -> AsyncIterator[Batch]:
    with contextlib.closing(Store.open(bench.settings)) as store:
        worker = Worker(new_batch_id(), bench.settings, store, capacity())
        batch = Batch(items, BatchOptions(files=""), worker)
        batch.begin()
        async with worker.working(print, Browser()):
            yield batch


def _rows_file(bench: Bench, rows: Sequence[Row]) -> Path:
    path = bench.new_folder() / "rows.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return path
