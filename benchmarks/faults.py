"""Runs that sign in and order while something under them is killed, frozen, cut off or full."""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.bench import Bench, check
from benchmarks.report import Table
from tests.endurance.faults import FAULTS
from tests.endurance.shop import Moment
from tests.endurance.trial import Finding, try_fault

AT_ONCE = 10  # Most of a trial is spent waiting.
NEED_A_BROWSER = ("renderer", "browser", "relay", "gate")


async def run(bench: Bench) -> list[Table]:
    wanted = os.environ.get("FAULTS", "").split(",")
    cases = [
        (fault, moment)
        for fault in FAULTS
        for moment in Moment
        if any(word in f"{fault} {moment}" for word in wanted)
        and not (moment is Moment.START and fault.startswith(NEED_A_BROWSER))
    ]
    with ThreadPoolExecutor(AT_ONCE) as threads:
        findings = await asyncio.gather(*(asyncio.wrap_future(threads.submit(_try, *case)) for case in cases))
    table = Table(
        ("Fault", "Status", "Seconds", "Writes received", "Log", "Rerun"),
        [
            (f"{fault}, {moment}", found.status, found.seconds, found.received, found.log, found.rerun)
            for (fault, moment), found in zip(cases, findings, strict=True)
        ],
    )
    failures = sum(bool(found.problems) for found in findings)
    check(not failures, f"{failures} of {len(cases)} trials failed, as listed above.\n{table}")
    return [table]


def _try(fault: str, moment: Moment) -> Finding:
    found: Finding = try_fault(fault, moment)
    problems = "".join(f"\n  FAILED: {problem}" for problem in found.problems)
    print(
        f"{fault}, {moment}: {found.status} in {found.seconds:.0f} s. {found.reason}{problems}",
        file=sys.stderr,
    )
    return found
