"""Mixed runs through the queue of one `cordon serve`, which must end each truly and keep nothing of it."""

import asyncio
import json
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from itertools import batched, cycle, islice
from pathlib import Path

from benchmarks import memory
from benchmarks.bench import Bench, check
from benchmarks.report import Table, targets
from orchestrator.audit import Archive
from orchestrator.audit.verification import State, verify
from orchestrator.demo.portal import DemoPortal
from orchestrator.fleet.queue import Queued, Queues
from orchestrator.fleet.work import OUTSIDE_BATCHES, Result, Work
from orchestrator.store.job_files import keep_job_file
from orchestrator.vault import Vault
from tests.endurance.faults import nursery_of
from tests.endurance.mix import Kind, kinds, model_script
from tests.endurance.server import Server
from tests.endurance.shop import Shop
from tests.support.fleet import Machine
from tests.support.stand_in import StandIn

RUNS = int(os.environ.get("SOAK_RUNS", "1000"))
STAGES = 5
LONGEST_SILENCE = 120  # Seconds in which some run must end
SETTLING = 2  # Seconds for the next spare to start
MOST_GROWTH = 1.1
# Pools of threads and of connections keep as many as were once in use together.
MOST_MORE = {"Threads": 12, "Descriptors": 16}


async def run(bench: Bench) -> list[Table]:
    with ExitStack() as stack:
        portal, model = stack.enter_context(DemoPortal()), stack.enter_context(StandIn(model_script))
        machine = stack.enter_context(Machine(bench.new_folder(), **model.env))
        machine.keep_credential(portal)
        server = Server(machine)

        def new_shop(name: str) -> Shop:
            shop: Shop = stack.enter_context(Shop(name))
            Vault(machine.settings).set(shop.credential)
            return shop

        mix = kinds(portal, new_shop, server)
        twenty = [kind for kind in mix for _ in range(kind.share)]
        random.Random(0).shuffle(twenty)
        runs = {f"R-{number}": kind for number, kind in enumerate(islice(cycle(twenty), RUNS))}

        started = time.monotonic()
        stages = await _run_in_stages(machine, server, runs)
        minutes = (time.monotonic() - started) / 60
        left = {"Processes": server.stop(), **server.leftovers()}
        check(not any(left.values()), f"The server left behind: {left}")
        _check_far_ends(mix, runs, portal)
        logs = Counter(one.state for one in verify(Archive(machine.settings), (), None, ()) if one.run_id)
        check(logs.keys() == {State.INTACT}, f"Not every log is intact: {logs}")

    first, *_, last = stages.values()
    goals = targets(
        ("Memory at the end, times that after a fifth of the runs", last["MB"] / first["MB"], MOST_GROWTH),
        *(
            (f"{name} gained since then", last[name] - first[name], MOST_MORE.get(name, 0))
            for name in first
            if name != "MB"
        ),
    )
    counts = Counter(kind.name for kind in runs.values())
    note = (
        f"All {RUNS:,} ended as they should, in {minutes:.1f} minutes. With retries that is {logs.total():,} "
        "logs, all intact. The stopped server left nothing."
    )
    return [
        goals,
        Table(
            ("Idle after so many runs", *first), [(ended, *held.values()) for ended, held in stages.items()]
        ),
        Table(
            ("Kind", "Runs", "Status", "Orders received"),
            [
                (one.name, counts[one.name], one.status, len(one.shop.orders) if one.shop else 0)
                for one in mix
            ],
            note,
        ),
    ]


async def _run_in_stages(
    machine: Machine, server: Server, runs: Mapping[str, Kind]
) -> dict[int, dict[str, float]]:
    async def take_nothing(work: Work) -> Result:
        raise AssertionError(work)

    queues, stages, ended = Queues(server.store.engine.url), {}, 0
    await queues.open("soak", take_nothing, "none", only=True, per_worker=1, per_lane=1)
    try:
        for names in batched(runs, -(-RUNS // STAGES)):
            await asyncio.to_thread(_run_stage, machine, server, queues, {name: runs[name] for name in names})
            await asyncio.sleep(SETTLING)
            megabytes = (
                sum(one.memory_info().rss for one in (server.process, nursery_of(server.process))) / memory.MB
            )
            stages[ended := ended + len(names)] = {"MB": megabytes, **server.holdings()}
            print(f"{ended} runs: {stages[ended]}", file=sys.stderr)
    finally:
        await queues.close(drain=False)
    return stages


def _run_stage(machine: Machine, server: Server, queues: Queues, waiting: dict[str, Kind]) -> None:
    queues.add([Queued(_work(machine, server, name, kind), kind.name) for name, kind in waiting.items()])
    heard_at = time.monotonic()
    while waiting:
        time.sleep(0.2)
        server.answer_questions()
        queues.forget(results := queues.results(OUTSIDE_BATCHES))
        for name, result in results.items():
            kind, heard_at = waiting.pop(name), time.monotonic()
            is_true = (
                result
                and (result["status"], len(result["downloads"])) == (kind.status, kind.downloads)
                and kind.reason in (result["reason"] or "")
                and all(Path(file["path"]).read_bytes().startswith(b"%PDF") for file in result["downloads"])
            )
            check(is_true, f"{name} ({kind.name}) should have ended as {kind.status}: {result}")
        check(time.monotonic() - heard_at < LONGEST_SILENCE, f"These never ended: {', '.join(waiting)}")


def _work(machine: Machine, server: Server, name: str, kind: Kind) -> Work:
    if kind.shop and kind.event:
        moment, happen = kind.event
        server.shops[name] = kind.shop
        kind.shop.hooks[name, moment] = partial(happen, name)
    job_file = keep_job_file(server.store, machine.folder / f"{kind.name}.yaml", json.dumps(kind.job))
    return Work(id=name, scope=OUTSIDE_BATCHES, job_file=job_file, inputs={"requisition": name})


def _check_far_ends(mix: list[Kind], runs: Mapping[str, Kind], portal: DemoPortal) -> None:
    check(not portal.maker_requests, "A blocked site was reached.")
    for kind in mix:
        if shop := kind.shop:
            due = [name for name, its in runs.items() if its is kind] * kind.orders
            check(sorted(shop.orders) == sorted(due), f"{kind.name} ordered {shop.orders}, not {due}.")
            check(not shop.unapproved, f"{kind.name} sent unapproved writes: {shop.unapproved}")
            check(not shop.hooks, f"Nothing happened to {list(shop.hooks)}.")
