"""`cordon serve`: a folder's schedules, a worker to run them, and the console."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import network_options, parallel_option, settings_from, user_name
from orchestrator.cli.worker import run_service

if TYPE_CHECKING:
    from orchestrator.console.server import Console


@click.command()
@click.argument("jobs", metavar="[JOBS_DIR]", type=click.Path(path_type=Path), required=False)
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where the console listens (127.0.0.1).")
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Its port (8770, or else any that is free)."
)
@click.option("--url", metavar="URL", help="Where people reach it, if by a name or through a proxy.")
@parallel_option
@network_options
def serve(
    jobs: Path | None,
    host: str,
    port: int | None,
    url: str | None,
    parallel: int | None,
    resolve: tuple[str, ...],
    local: tuple[str, ...],
) -> None:
    """Run a folder's jobs on their schedules, be a worker, and serve the console.

    Edited files are picked up as they are saved. On SIGTERM or Ctrl-C it finishes the work in hand.
    """
    settings = settings_from(resolve, local)

    def open_console() -> "Console":
        from orchestrator.console.server import Console, Place

        return Console(settings, Place(host, port, url), user_name(), os.environ.get("CORDON_CONSOLE_TOKEN"))

    run_service(settings, parallel, jobs, open_console)
