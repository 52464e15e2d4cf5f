"""`cordon worker`: lends this machine to the batches and schedules of its database."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import network_options, parallel_option, settings_from

if TYPE_CHECKING:
    from orchestrator.console.server import Console
    from orchestrator.settings import Settings


@click.command()
@parallel_option
@network_options
def worker(parallel: int | None, resolve: tuple[str, ...], local: tuple[str, ...]) -> None:
    """Take on batch rows, scheduled runs and approved work.

    On SIGTERM or Ctrl-C it finishes the work in hand. A second signal cancels that work.
    """
    run_service(settings_from(resolve, local), parallel, None)


def run_service(
    settings: "Settings",
    parallel: int | None,
    jobs: Path | None,
    open_console: "Callable[[], Console] | None" = None,
) -> None:
    from orchestrator.sandbox.nursery import NURSERY

    NURSERY.start()
    import asyncio
    import contextlib
    import logging

    from orchestrator.cli.log import start_log
    from orchestrator.cli.signals import on_stop_signals
    from orchestrator.fleet.folder import Folder
    from orchestrator.fleet.service import Service, new_worker_id
    from orchestrator.fleet.worker import Worker, capacity
    from orchestrator.store import Store

    start_log()
    log = logging.getLogger("cordon")
    folder = Folder(jobs, settings) if jobs else None
    if folder and not folder.scheduled():
        log.info("No job in %s has a `schedule` yet.", folder.path)

    async def serve(store: Store) -> None:
        console = open_console() if open_console else None
        attend = console.live.attend if console else None
        service = Service(
            Worker(new_worker_id(), settings, store, parallel or capacity(), attend=attend), folder
        )
        on_stop_signals(service.stop)
        async with console.serving(store, service.requests, jobs) if console else contextlib.nullcontext():
            if console:
                log.info("The console is at %s", console.link)
            await service.run(lambda line: log.info("%s", line))

    with contextlib.closing(Store.open(settings)) as store:
        asyncio.run(serve(store))
