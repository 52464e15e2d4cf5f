"""The command line, from the start of a process to its exit: a small job, a large one, and no job."""

import json
import sys
from pathlib import Path

from benchmarks import paged_table
from benchmarks.bench import CORDON, RESOLVE, Bench, Samples, check
from benchmarks.contenders import chromium, heading_script, table_script
from benchmarks.report import Measure, Table, targets
from benchmarks.startup import HEADING, PAGE
from tests.support.web import Website

MOST_TIMES_SCRIPT = 1.5
LARGE = 2_500
PLAYERS = OURS, PLAIN = "`cordon run`", "A plain Playwright script"


async def run(bench: Bench) -> list[Table]:
    with bench.website() as site:
        site.page("/", PAGE)
        paged_table.serve(site)
        step = {"read": {"css": "h1"}, "as": "heading"}
        job = bench.job_file(start=site.url(), sites={site.origin: "read"}, steps=[step])
        small = await _race(bench, job, heading_script.__file__, site.url(), {"heading": HEADING})
        large = await _race(
            bench,
            paged_table.job_file(bench, site, LARGE),
            table_script.__file__,
            site.url(f"/rows/{LARGE}"),
            paged_table.rows(LARGE),
        )
        others = await _without_a_browser(bench, job, site)
    jobs = [("One step", *small), (f"{LARGE:,} rows over {LARGE // paged_table.ROWS_A_PAGE} pages", *large)]
    return [
        targets((Measure.COMMAND, small[-1], MOST_TIMES_SCRIPT)),
        Table(("A job, ms", *PLAYERS, "Ratio"), jobs),
        others,
    ]


async def _race(bench: Bench, job: Path, script: str, url: str, result: object) -> tuple[float, float, float]:
    """Cordon's time, the script's, and their ratio."""
    commands = {
        OURS: (CORDON, "run", str(job), "--json", RESOLVE),
        PLAIN: (sys.executable, script, url, chromium.SHELL, *chromium.FLAGS),
    }
    samples = Samples(bench.rounds)
    for name in samples.turns(PLAYERS):
        with samples.timing(name):
            output = await bench.output_of(*commands[name])
        check(json.loads(output)["result"] == result, f"{name} gave another result: {output[:500]}")
    ours, plain = map(samples.median, PLAYERS)
    return ours, plain, ours / plain


async def _without_a_browser(bench: Bench, job: Path, site: Website) -> Table:
    commands = {  # Each with what it must print.
        "`cordon --help`": ((CORDON, "--help"), "Usage"),
        "`cordon policy check`": ((CORDON, "policy", "check", str(job), site.url()), "allowed"),
        "Python alone": ((sys.executable, "-c", "print(1)"), "1"),
    }
    samples = Samples(bench.rounds)
    for name in samples.turns(list(commands)):
        command, expected = commands[name]
        with samples.timing(name):
            output = await bench.output_of(*command)
        check(expected in output, f"{name} printed: {output}")
    return Table(("With no browser", "ms"), [(name, samples.median(name)) for name in commands])
