"""The signals that ask a command to stop."""

import asyncio
import itertools
import os
import signal
from collections.abc import Callable

import click

from orchestrator.errors import Status

LAST_CHANCE = 15.0  # Seconds from the second signal. Ending a run takes under ten.


def on_stop_signals(stop: Callable[[], object]) -> None:
    """Calls `stop` for each. After the second, the process ends even if Docker or the database hangs."""
    loop, count = asyncio.get_running_loop(), itertools.count(1)

    def heed() -> None:
        if next(count) == 2:
            loop.call_later(LAST_CHANCE, _leave)
        stop()

    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:  # As under nohup.
            loop.add_signal_handler(ending, heed)


def _leave() -> None:
    """As safe as a crash: the ledger has each write that left, and containers remove themselves."""
    try:
        click.echo("Stopped without waiting any longer. `cordon runs` shows what was sent.", err=True)
    finally:
        os._exit(Status.CANCELLED.exit_code)
