"""The console: how soon the live view shows a change, what watching costs, and lists of a long history."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

from playwright.async_api import Page
from websockets.asyncio.client import connect

from benchmarks.bench import Bench, Samples, check
from benchmarks.contenders.cordon import opened
from benchmarks.report import Table, targets
from orchestrator import Job
from orchestrator.console.server import Console, Place
from orchestrator.console.stream import NEXT_FRAME
from orchestrator.session.session import RunOptions, Session
from orchestrator.store import Store
from orchestrator.store.tables import runs
from tests.support import backstage
from tests.support.console import Api, launch_browser

HISTORY = 100_000
CHANGES_A_ROUND = 6
CLICKS = 10
MOST_DELAY, MOST_FOR_A_LIST = 150, 200  # ms
MOST_SLOWDOWN = 1.1
FRAMES_STOP = 1.0  # Seconds after which the browser no longer films for a viewer who has stalled or left.

NO_CONSOLE, NOBODY, STALLED, WATCHED = VIEWERS = "No console", "Nobody", "A stalled viewer", "A viewer"
LISTS = (
    "/runs",
    "/runs?status=uncertain",
    "/runs?job=none",
    "/runs?before=run-000100",
    "/api/runs",
    "/metrics",
)

PAGE = """<!doctype html><h1>0</h1>
<button style="position: fixed; inset: 50% 0 0"
  onclick="document.querySelector('h1').textContent++">Count</button>"""
# Both browsers are on this machine, so they have one clock.
CHANGE = "shade => { document.body.style.background = `rgb(${shade} 0 0)`; return Date.now() }"
AWAIT_CHANGE = """shade => void (window.shown = new Promise((resolve) => {
  const context = document.querySelector("canvas").getContext("2d");
  (function look() {
    if (Math.abs(context.getImageData(900, 100, 1, 1).data[0] - shade) < 20) resolve(Date.now());
    else requestAnimationFrame(look);
  })();
}))"""


async def run(bench: Bench) -> list[Table]:
    samples, console = Samples(bench.rounds), Console(bench.settings, Place(), "bench")
    with bench.website() as site, contextlib.closing(Store.open(bench.settings)) as store:
        job = Job.load(bench.job_file(task="Count.", sites={site.origin: "read"}, limits={"actions": 10**6}))
        site.page("/", PAGE)
        async with (
            console.serving(store),
            opened(job, RunOptions(bench.settings)) as plain,
            opened(job, RunOptions(bench.settings, attend=console.live.attend)) as attended,
        ):
            frames = await _time_clicks(samples, console, plain, attended)
            async with launch_browser() as browser:
                delays = await _time_changes(bench, console, attended, await browser.new_page())
        lists = await _time_lists(bench)

    clicks = {viewer: samples.median(viewer) for viewer in VIEWERS}
    return [
        targets(
            ("Milliseconds until the live view shows a change", delays.median(), MOST_DELAY),
            ("Frames made while nobody watches", frames[NOBODY], 0),
            (
                "A click's time with a stalled viewer, over that with none",
                clicks[STALLED] / clicks[NOBODY],
                MOST_SLOWDOWN,
            ),
            (f"Milliseconds for the slowest list of {HISTORY:,} runs", max(lists.values()), MOST_FOR_A_LIST),
        ),
        Table(
            ("Who watches", "A click, ms", "Frames made"),
            [(one, clicks[one], frames[one]) for one in VIEWERS],
        ),
        Table(
            (f"With {HISTORY:,} runs, on SQLite", "ms"), [(f"`{path}`", time) for path, time in lists.items()]
        ),
    ]


async def _time_clicks(
    samples: Samples, console: Console, plain: Session, attended: Session
) -> dict[str, int]:
    """Returns how many frames the browser made during each viewer's clicks."""
    frames = dict.fromkeys(VIEWERS, 0)
    made: list[None] = []
    for session in (plain, attended):
        session.driver.stage.tabs.active.session.on("Page.screencastFrame", lambda _: made.append(None))
    for viewer in samples.turns(VIEWERS):
        driver = (plain if viewer == NO_CONSOLE else attended).driver
        async with _viewing(console, attended, viewer):
            await asyncio.sleep(FRAMES_STOP)
            made.clear()
            for _ in range(CLICKS):
                with samples.timing(viewer):
                    summary = await driver.click((20, 370))
                check(summary, "The click changed nothing.")
            frames[viewer] += len(made)
    check(frames[WATCHED], "The viewer got no frames, so their absence elsewhere would mean nothing.")
    return frames


@contextlib.asynccontextmanager
async def _viewing(console: Console, session: Session, viewer: str) -> AsyncIterator[None]:
    if viewer in (NO_CONSOLE, NOBODY):
        yield
        return
    url = f"{console.url.replace('http', 'ws')}/api/runs/{session.run_id}/live"
    async with connect(
        url, additional_headers={"Authorization": f"Bearer {console.token}"}, proxy=None
    ) as socket:

        async def keep_up() -> None:
            await socket.send(NEXT_FRAME)
            while viewer == WATCHED:
                if isinstance(await socket.recv(), bytes):
                    await socket.send(NEXT_FRAME)

        reading = asyncio.create_task(keep_up())
        yield
        reading.cancel()


async def _time_changes(bench: Bench, console: Console, session: Session, page: Page) -> Samples:
    delays = Samples(bench.rounds)
    await page.goto(console.link)
    for number, _ in enumerate(delays.turns(range(CHANGES_A_ROUND))):
        shade = (80, 160)[number % 2]
        await page.evaluate(AWAIT_CHANGE, shade)
        changed_at = await backstage.evaluate(session, f"({CHANGE})({shade})")
        delays.add(await page.evaluate("window.shown") - changed_at)
    return delays


async def _time_lists(bench: Bench) -> dict[str, float]:
    first = datetime.now(UTC) - timedelta(minutes=HISTORY + 60)
    alike = {
        "dry_run": False,
        "status": "succeeded",
        "cost": 0.01,
        "host": "bench",
        "pid": 1,
        "may_block": False,
    }
    rows = [
        {
            **alike,
            **dict.fromkeys(("id", "item", "key", "run_dir"), f"run-{number:06}"),
            **dict.fromkeys(("started_at", "ended_at"), first + timedelta(minutes=number)),
            "job": f"job-{number % 20}",
            "inputs": {"part": "X-42", "quantity": number},
        }
        for number in range(HISTORY)
    ]
    # A store of its own, so that no other benchmark has this history.
    settings = bench.settings.model_copy(update={"home": bench.new_folder()})
    samples, console = Samples(bench.rounds), Console(settings, Place(), "bench")
    with contextlib.closing(Store.open(settings)) as store, Api(console.url, console.token) as api:
        with store.transaction() as db:
            db.execute(runs.insert(), rows)
        async with console.serving(store):
            for path in samples.turns(LISTS):
                with samples.timing(path):
                    response = await asyncio.to_thread(api.get, path)
                check(response.is_success, f"{path} was answered with {response.status_code}.")
    return {path: samples.median(path) for path in LISTS}
