"""What it takes to start and stop: inside a running process, and as a whole command."""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import CONTENDERS, BareShell, Cordon, chromium
from benchmarks.report import Cell, Table, targets
from tests.support.web import Website

HEADING = "Welcome to the portal"
PAGE = f"<!doctype html><title>Portal</title><h1>{HEADING}</h1>"
MOST_TIMES_BARE = 2
MOST_MEGABYTES = 250


async def run(bench: Bench) -> list[Table]:
    with bench.website("http") as plain, bench.website("https") as secure:
        sites = {"HTTP": plain, "HTTPS": secure}
        for site in sites.values():
            site.page("/", PAGE)
        pages, ratios = await _first_page(bench, sites)
        reads, megabytes = await _first_read(bench, plain)
        commands = await _commands(bench, plain)
    goals = targets(
        *(
            (f"First {scheme} page, times the bare shell's", ratios[scheme], MOST_TIMES_BARE)
            for scheme in sites
        ),
        ("MB a run", megabytes, MOST_MEGABYTES),
    )
    return [goals, pages, reads, commands]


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


async def _first_read(bench: Bench, site: Website) -> tuple[Table, float]:
    samples = Samples(bench.rounds)
    figures = read, teardown, memory = "Start to first read, ms", "Teardown, ms", "Memory a run, MB"
    for kind in samples.turns(CONTENDERS):
        start = milliseconds()
        async with kind(bench, sites={site.origin: "read"}) as contender:
            await contender.navigate(site.url())
            check(HEADING in await contender.read(), f"{kind.name} did not read the page.")
            samples.add(milliseconds() - start, read, kind)
            samples.add(contender.megabytes(), memory, kind)
            if isinstance(contender, Cordon):
                for part, size in (contender.own_megabytes() | contender.shared_megabytes()).items():
                    samples.add(size, part)
            stop = milliseconds()
        samples.add(milliseconds() - stop, teardown, kind)
    rows: list[tuple[Cell, ...]] = []
    for figure in figures:
        ours, *peers = (samples.median(figure, kind) for kind in CONTENDERS)
        rows.append((figure, ours, *peers, ours / min(peers)))
    note = (
        f"Cordon's run is a container of {samples.median('container'):.0f} MB and a gate of "
        f"{samples.median('gate'):.0f} MB. All the runs of a process share "
        f"the nursery ({samples.median('nursery'):.0f} MB)."
    )
    header = ("", *(kind.name for kind in CONTENDERS), "Ratio to the better peer")
    return Table(header, rows, note), samples.median(memory, Cordon)


async def _commands(bench: Bench, site: Website) -> Table:
    cordon = Path(sys.executable).with_name("cordon")
    script = Path(__file__).parent / "contenders" / "playwright_script.py"
    step = {"read": {"css": "h1"}, "as": "heading"}
    job = bench.job_file(start=site.url(), sites={site.origin: "read"}, steps=[step])
    ours, plain = "`cordon run`, one step", "A plain Playwright script"
    commands: dict[str, tuple[Sequence[str | Path], str]] = {  # Each with what it must print.
        ours: ([cordon, "run", job, "--json", "--resolve", f"{site.name}=127.0.0.1"], HEADING),
        plain: ([sys.executable, script, site.url(), chromium.SHELL, *chromium.FLAGS], HEADING),
        "`cordon --help`": ([cordon, "--help"], "Usage"),
        "`cordon policy check`": ([cordon, "policy", "check", job, site.url()], "allowed"),
        "Python alone": ([sys.executable, "-c", "print(1)"], "1"),
    }
    environment = {**os.environ, "CORDON_HOME": str(bench.settings.home), "CORDON_DATABASE_URL": ""}
    samples = Samples(bench.rounds)
    for name in samples.turns(list(commands)):
        command, expected = commands[name]
        with samples.timing(name):
            process = await asyncio.create_subprocess_exec(
                *command,
                env=environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
            )
            output = (await process.communicate())[0].decode()
        check(process.returncode == 0 and expected in output, f"{name} failed:\n{output}")
    note = (
        f"`cordon run` takes {samples.median(ours) / samples.median(plain):.2f} times as long as the script."
    )
    return Table(("Whole process", "ms"), [(name, samples.median(name)) for name in commands], note)
