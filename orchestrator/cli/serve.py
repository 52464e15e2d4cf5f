"""`cordon serve`: a folder's schedules, and a worker to run them."""

from pathlib import Path

import click

from orchestrator.cli.options import network_options, parallel_option, settings_from
from orchestrator.cli.worker import run_service


@click.command()
@click.argument("jobs", metavar="[JOBS_DIR]", type=click.Path(path_type=Path), required=False)
@parallel_option
@network_options
def serve(jobs: Path | None, parallel: int | None, resolve: tuple[str, ...], local: tuple[str, ...]) -> None:
    """Run a folder's jobs on their schedules, and be a worker.

    Edited files are picked up as they are saved. On SIGTERM or Ctrl-C it finishes the work in hand.
    """
    run_service(settings_from(resolve, local), parallel, jobs)
