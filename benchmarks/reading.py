"""Large things through the cordon: a long table, a page of many files, and a big download."""

import asyncio
import hashlib
import random
from contextlib import AsyncExitStack
from itertools import repeat

import psutil

from benchmarks import memory
from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import BareShell, Cordon, PlaywrightMcp
from benchmarks.losses import lost_rows
from benchmarks.report import Measure, Table, targets
from tests.support.web import Reply

FEW_ROWS, MANY_ROWS = 500, 5000
MOST_GROWTH_A_ROW = 1.25
SUBRESOURCES = 100
MOST_TIMES_DIRECT = 1.25
DOWNLOAD_MEGABYTES = 500
MOST_ADDED_MEGABYTES = 50
_SAMPLE_EVERY = 0.1
_DOWNLOAD_LIMIT = 300


async def run(bench: Bench) -> list[Table]:
    tables, growth = await _long_tables(bench)
    subresources, slowdowns = await _subresources(bench)
    download, added = await _download(bench)
    goals = targets(
        *((f"{Measure.GATE}: {scheme}", times, MOST_TIMES_DIRECT) for scheme, times in slowdowns.items()),
        (f"Time a row at {MANY_ROWS:,} rows, times that at {FEW_ROWS}", growth, MOST_GROWTH_A_ROW),
        (f"MB that a {DOWNLOAD_MEGABYTES} MB download adds", added, MOST_ADDED_MEGABYTES),
    )
    return [goals, tables, subresources, download]


async def _long_tables(bench: Bench) -> tuple[Table, float]:
    samples, sizes = Samples(bench.rounds), (FEW_ROWS, MANY_ROWS)
    rows = [(f"P-{n:05}", f"Bolt {n % 40} mm", f"{n * 37 % 500} in stock") for n in range(MANY_ROWS)]
    lines = [f"<tr><td><a href=/{number}>{number}</a><td>{name}<td>{stock}" for number, name, stock in rows]
    with bench.website() as site:
        for size in sizes:
            site.page(
                f"/{size}", f"<!doctype html><table><tr><th>Part<th>Name<th>Stock{''.join(lines[:size])}"
            )
        async with Cordon(bench, sites={site.origin: "read"}) as cordon, PlaywrightMcp(bench) as peer:
            for contender, size in samples.turns([(each, size) for size in sizes for each in (cordon, peer)]):
                await contender.navigate(site.url(f"/{size}"))
                with samples.timing(contender.name, size):
                    reading = await contender.read()
                check(not lost_rows(rows[:size], reading), f"{contender.name} lost rows of {size}.")
                await contender.navigate(site.url("/nothing"))  # Or it would tidy up in the next one's time.
    times = {each.name: [samples.median(each.name, size) for size in sizes] for each in (cordon, peer)}
    growth = {name: (many / MANY_ROWS) / (few / FEW_ROWS) for name, (few, many) in times.items()}
    header = ("Read a whole table, ms", *(f"{size:,} rows" for size in sizes), "Ratio of time a row")
    return Table(header, [(name, *times[name], growth[name]) for name in times]), growth[Cordon.name]


async def _subresources(bench: Bench) -> tuple[Table, dict[str, float]]:
    samples = Samples(bench.rounds)
    script = Reply(
        headers={"Content-Type": "text/javascript", "Cache-Control": "no-store"},
        body=f"loaded++; // {'.' * 10_000}",
    )
    tags = "".join(f"<script async src=/files/{n}.js></script>" for n in range(SUBRESOURCES))
    async with AsyncExitStack() as stack:
        sites = {scheme: stack.enter_context(bench.website(scheme)) for scheme in ("http", "https")}
        for site in sites.values():
            site.page("/", f"<!doctype html><script>loaded = 0</script>{tags}")
            site.page("/files/*", script)
        listed = {site.origin: "read" for site in sites.values()}
        browsers: list[Cordon | BareShell] = [
            await stack.enter_async_context(Cordon(bench, sites=listed)),
            await stack.enter_async_context(BareShell()),
        ]
        for scheme, browser in samples.turns([(scheme, each) for scheme in sites for each in browsers]):
            sites[scheme].requests.clear()
            await browser.navigate(sites[scheme].url())
            served = sum(request.path.startswith("/files/") for request in sites[scheme].requests)
            check(
                served == await browser.evaluate("loaded") == SUBRESOURCES, f"{browser.name} skipped files."
            )
            load = await browser.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
            samples.add(load, scheme, browser.name)
    rows = []
    for scheme in sites:
        gated, direct = (samples.median(scheme, browser.name) for browser in browsers)
        rows.append((scheme.upper(), gated, direct, gated / direct, (gated - direct) / (SUBRESOURCES + 1)))
    title = f"Load {SUBRESOURCES} scripts of 10 kB, ms"
    table = Table((title, "Through the gate", "Direct", "Ratio", "Added a request"), rows)
    return table, {scheme: times for scheme, _, _, times, _ in rows}


async def _download(bench: Bench) -> tuple[Table, float]:
    """Runs once: it is long, and its figure is a peak."""
    megabyte, digest = random.Random(0).randbytes(memory.MB), hashlib.sha256()
    for chunk in repeat(megabyte, DOWNLOAD_MEGABYTES):
        digest.update(chunk)
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": "attachment; filename=archive.bin",
        "Content-Length": str(DOWNLOAD_MEGABYTES * memory.MB),
    }
    with bench.website() as site:
        site.page("/", "<!doctype html><a href=/archive>Archive</a>")
        site.page("/archive", Reply(headers=headers, body=repeat(megabyte, DOWNLOAD_MEGABYTES)))
        async with Cordon(bench, sites={site.origin: "read"}, downloads={"max_size": "1GB"}) as cordon:
            await cordon.navigate(site.url())
            link = cordon.ref(await cordon.read(), "link")
            looks, start = [_megabytes(cordon)], milliseconds()
            arrival = asyncio.create_task(_fetch(cordon, link))
            while not (await asyncio.wait([arrival], timeout=_SAMPLE_EVERY))[0]:
                looks.append(await asyncio.to_thread(_megabytes, cordon))
            seconds = (await arrival - start) / 1000
            with cordon.session.driver.downloads[0].path.open("rb") as file:
                check(
                    hashlib.file_digest(file, "sha256").digest() == digest.digest(), "The download differs."
                )
    before, peak = looks[0], max(looks, key=lambda look: look["all"])
    rows = [(part, before[part], peak[part], peak[part] - before[part]) for part in before]
    note = f"It took {seconds:.1f} s: {DOWNLOAD_MEGABYTES / seconds:.0f} MB/s."
    header = ("Memory in a download, MB", "Before", "At the peak", "Added")
    return Table(header, rows, note), peak["all"] - before["all"]


async def _fetch(cordon: Cordon, link: str) -> float:
    """Returns when the file has arrived, and says when that was."""
    async with asyncio.timeout(_DOWNLOAD_LIMIT):
        await cordon.click(link)
        while not cordon.session.driver.downloads:
            await cordon.call("wait", duration=_SAMPLE_EVERY)
    return milliseconds()


def _megabytes(cordon: Cordon) -> dict[str, float]:
    parts = {
        "orchestrator": memory.pss([psutil.Process()]),
        **cordon.own_megabytes(),
        **cordon.shared_megabytes(),
    }
    return {**parts, "all": sum(parts.values())}
