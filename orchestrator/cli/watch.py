"""A console for the length of one command, on a free port of loopback."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace

import click

from orchestrator.approval.terminal import is_attended
from orchestrator.cli.options import user_name
from orchestrator.cli.signals import on_stop_signals
from orchestrator.console.server import Console, Place
from orchestrator.errors import CordonError
from orchestrator.outcome import Outcome
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from orchestrator.settings import Settings
from orchestrator.store import Store

VIEWER_WAIT = 30  # Seconds. A job of steps would be over before anyone had opened the link.
_LAST_LOOK = 2.0  # For an open page to fetch the outcome.


@contextlib.asynccontextmanager
async def own_console(settings: Settings, port: int = 0) -> AsyncIterator[Console]:
    console = Console(settings, Place(port=port), user_name())
    with contextlib.closing(await asyncio.to_thread(Store.open, settings)) as store:
        async with console.serving(store):
            yield console
            if console.live.is_watched.is_set():
                await asyncio.sleep(_LAST_LOOK)


async def run_watched(make_run: Callable[[RunOptions], Run], options: RunOptions) -> Outcome:
    async with own_console(options.settings) as console:
        running = make_run(replace(options, attend=console.live.attend))
        on_stop_signals(running.cancel)
        click.echo(f"Watch at {console.link}", err=True)
        if is_attended():
            click.echo(f"The run starts when you open it, or in {VIEWER_WAIT} s.", err=True)
            with contextlib.suppress(TimeoutError, CordonError):
                async with asyncio.timeout(VIEWER_WAIT):
                    await running.session.ending.cutting_short(console.live.is_watched.wait())
        return await running.execute()
