"""What it takes to start and stop a browser, inside a running process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import CONTENDERS, BareShell, Contender, Cordon, CordonOnSpare
from benchmarks.report import Measure, Table, comparison, ratio, targets
from orchestrator.job.sections import Browser
from orchestrator.session.spares import Spares
from tests.support.web import Website

HEADING = "Welcome to the portal"
PAGE = f"<!doctype html><title>Portal</title><h1>{HEADING}</h1>"
MOST_OF_PEER_COLD, MOST_OF_PEER_WARM = 0.5, 0.25
MOST_TIMES_BARE = 2
MOST_MEGABYTES = 250
SPARE_AGE = 1.0  # Seconds, in which its Chromium starts.
FIRST_READ, TEARDOWN, MEMORY = "Start to first read, ms", "Teardown, ms", "Memory a run, MB"


async def run(bench: Bench) -> list[Table]:
    with bench.website("http") as plain, bench.website("https") as secure:
        sites = {"HTTP": plain, "HTTPS": secure}
        for site in sites.values():
            site.page("/", PAGE)
        pages, ratios = await _first_page(bench, sites)
        samples = await _first_read(bench, plain)
    names = [kind.name for kind in CONTENDERS]
    cold, teardown, memory = (
        [samples.median(figure, name) for name in names] for figure in (FIRST_READ, TEARDOWN, MEMORY)
    )
    warm = [samples.median(FIRST_READ, CordonOnSpare.name), *cold[1:]]
    goals = targets(
        (Measure.COLD_START, ratio(cold), MOST_OF_PEER_COLD),
        (Measure.WARM_START, ratio(warm), MOST_OF_PEER_WARM),
        *(
            (f"First {scheme} page, times the bare shell's", ratios[scheme], MOST_TIMES_BARE)
            for scheme in sites
        ),
        ("MB a run", memory[0], MOST_MEGABYTES),
    )
    rows = {FIRST_READ: cold, "The same, Cordon with a spare": warm, TEARDOWN: teardown, MEMORY: memory}
    note = (
        f"Cordon's run is a container of {samples.median('container'):.0f} MB and a gate of "
        f"{samples.median('gate'):.0f} MB. All the runs of a process share "
        f"the nursery ({samples.median('nursery'):.0f} MB)."
    )
    return [goals, comparison("", names, rows, note), pages]


async def _first_page(bench: Bench, sites: dict[str, Website]) -> tuple[Table, dict[str, float]]:
    samples = Samples(bench.rounds)
    for scheme, name in samples.turns([(s, each.name) for s in sites for each in (Cordon, BareShell)]):
        site = sites[scheme]
        browser = Cordon(bench, sites={site.origin: "read"}) if name == Cordon.name else BareShell()
        start = milliseconds()
        async with browser:
            await browser.navigate(site.url())
            samples.add(milliseconds() - start, scheme, name)
            check(await browser.evaluate("document.body.innerText") == HEADING, f"{name} shows no page.")
    times = {s: (samples.median(s, Cordon.name), samples.median(s, BareShell.name)) for s in sites}
    ratios = {scheme: ours / bare for scheme, (ours, bare) in times.items()}
    header = ("Start to first page, ms", Cordon.name, BareShell.name, "Ratio")
    return Table(header, [(scheme, *times[scheme], ratios[scheme]) for scheme in sites]), ratios


async def _first_read(bench: Bench, site: Website) -> Samples:
    samples = Samples(bench.rounds)
    kinds: list[type[Contender]] = [*CONTENDERS, CordonOnSpare]
    for kind in samples.turns(kinds):
        async with _prepared(kind, bench, site) as contender:
            start = milliseconds()
            async with contender:
                await contender.navigate(site.url())
                check(HEADING in await contender.read(), f"{kind.name} did not read the page.")
                samples.add(milliseconds() - start, FIRST_READ, kind.name)
                if kind is CordonOnSpare:
                    continue  # The next spare is starting by now, which would count in the other figures.
                samples.add(contender.megabytes(), MEMORY, kind.name)
                if isinstance(contender, Cordon):
                    for part, size in (contender.own_megabytes() | contender.shared_megabytes()).items():
                        samples.add(size, part)
                stop = milliseconds()
            samples.add(milliseconds() - stop, TEARDOWN, kind.name)
    return samples


@asynccontextmanager
async def _prepared(kind: type[Contender], bench: Bench, site: Website) -> AsyncIterator[Contender]:
    """A contender that has not started, and its spare if it takes one."""
    sites = {site.origin: "read"}
    if kind is not CordonOnSpare:
        yield kind(bench, sites=sites)
        return
    spares = Spares(bench.settings)
    spares.prepare(Browser())
    try:
        await asyncio.sleep(SPARE_AGE)
        check(spares.ready and not spares.ready.has_failed, "The spare did not start.")
        yield CordonOnSpare(bench, spares, sites=sites)
    finally:
        await spares.close()
