"""What the record costs a page, and how searching and verifying do over a million events."""

import asyncio
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from benchmarks.bench import Bench, Samples, check, milliseconds
from benchmarks.contenders import Cordon
from benchmarks.report import Table, targets
from orchestrator.audit import log, read_audit_log
from tests.support.records import FakeRun, archive_in
from tests.support.web import Reply

REQUESTS_A_PAGE = 100
LOADS_A_ROUND = 4
RUNS, EVENTS_A_RUN = 5000, 200
PORTALS = 10
YEAR, MONTH = datetime(2026, 1, 1, tzinfo=UTC), "2026-06"
PIXEL = Reply(
    200,
    {"Content-Type": "image/svg+xml", "Cache-Control": "no-store"},
    '<svg xmlns="http://www.w3.org/2000/svg"/>',
)

# A child's own peak: the figure that `wait4` gives starts from its parent's.
MEASURED = """
import atexit, re, sys
from orchestrator.cli import main
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
main()
"""


async def run(bench: Bench) -> list[Table]:
    page, recording = await _page_load(bench)
    year, tenth = bench.new_folder(), bench.new_folder()
    expected = await asyncio.to_thread(_fill, year, RUNS)
    await asyncio.to_thread(_fill, tenth, RUNS // 10)

    samples = Samples(bench.rounds)
    peaks: dict[object, float] = {}
    hosts = {"portal3.example.com": expected["portal3"], "cdn.example.com": expected["cdn"]}
    for host in samples.turns(list(hosts)):
        with samples.timing(host):
            output, peaks[host] = _cordon(year, "show", "--json", "--host", host, "--month", MONTH)
        check(
            output.count("\n") == hosts[host], f"The search for {host} did not find {hosts[host]} requests."
        )
    for home, runs in ((tenth, RUNS // 10), (year, RUNS)):
        with samples.timing(home):
            output, peaks[home] = _cordon(home, "verify")
        check(output == f"{runs:,} intact.\n", f"The record did not verify: {output}")

    rows = [
        *((f"`show`: {count:,} requests for {host} in a month", host) for host, count in hosts.items()),
        (f"`verify`: {RUNS * EVENTS_A_RUN // 10:,} events", tenth),
        (f"`verify`: {RUNS * EVENTS_A_RUN:,} events", year),
    ]
    return [
        targets(
            (f"Recording, as % of a page of {REQUESTS_A_PAGE} requests", 100 * recording / page, 5),
            (
                "Seconds to search a million events by host and month",
                max(map(samples.median, hosts)) / 1000,
                1,
            ),
            ("Memory to verify ten times the events, as a multiple", peaks[year] / peaks[tenth], 1.25),
        ),
        Table(
            ("`cordon audit`, from a cold start", "Seconds", "Peak MB"),
            [(label, samples.median(key) / 1000, peaks[key]) for label, key in rows],
            f"The page loads in {page:.0f} ms, of which {recording:.1f} ms go to redacting, hashing "
            "and writing its events. That leaves out the gate's message to the host, which a request awaits. "
            f"The million events are {RUNS:,} runs over a year, in the page cache.",
        ),
    ]


async def _page_load(bench: Bench) -> tuple[float, float]:
    """Milliseconds for the page, and of those in the recorder."""
    samples, spent = Samples(bench.rounds), 0.0
    with bench.website("https") as site:
        site.route("GET /image/*")(lambda _: PIXEL)
        site.route("GET /")(
            lambda page: "".join(
                f'<img src="/image/{n}.svg?v={page.args["n"]}">' for n in range(REQUESTS_A_PAGE - 1)
            )
        )
        async with Cordon(bench, sites={site.origin: "read"}, start=site.url("/image/first")) as cordon:
            add = cordon.session.record.add

            def timed(event: str, /, **fields: object) -> None:
                nonlocal spent
                start = milliseconds()
                add(event, **fields)
                spent += milliseconds() - start

            with mock.patch.object(cordon.session.record, "add", timed):
                for number, _ in enumerate(samples.turns(range(LOADS_A_ROUND))):
                    spent, before = 0.0, len(site.requests)
                    await cordon.navigate(site.url(f"/?n={number}"))
                    took = await cordon.evaluate(
                        "performance.getEntriesByType('navigation')[0].loadEventStart"
                    )
                    check(took, "The page had not loaded.")
                    samples.add(took, "page")
                    samples.add(spent, "recording")
                    check(
                        len(site.requests) - before == REQUESTS_A_PAGE, "The page did not make its requests."
                    )
        recorded = sum(event["event"] == "request" for event in read_audit_log(cordon.session.run_dir))
        check(
            recorded == len(site.requests), f"{recorded} of {len(site.requests)} requests are on the record."
        )
    return samples.median("page"), samples.median("recording")


def _fill(home: Path, runs: int) -> dict[str, int]:
    """A year of runs, by the real writer. Returns how many requests each host got in `MONTH`."""
    archive, counts = archive_in(home), dict.fromkeys(["cdn", *(f"portal{n}" for n in range(PORTALS))], 0)
    with mock.patch.object(log, "datetime", clock := SimpleNamespace()):
        for number in range(runs):
            moment = YEAR + timedelta(days=365) * number / runs
            clock.now = lambda _, moment=moment: moment
            run = FakeRun(archive, run_id=f"{moment:%Y%m%d-%H%M%S}-{number:08x}")
            for request in range(EVENTS_A_RUN // 2 - 1):
                host = "cdn" if request % 4 == 0 else f"portal{number % PORTALS}"
                run.read(f"https://{host}.example.com/parts/{number}/photo-{request}.png?size=large")
                counts[host] += f"{moment:%Y-%m}" == MONTH
            run.seal()
    return counts


def _cordon(home: Path, *arguments: str) -> tuple[str, float]:
    """Its output, and its peak memory in MB."""
    command = [sys.executable, "-c", MEASURED, "audit", *arguments]
    done = subprocess.run(
        command, env=os.environ | {"CORDON_HOME": str(home)}, capture_output=True, text=True
    )
    return done.stdout, int(done.stderr.split()[-1]) / 1000
