"""`cordon run`: one job, with its progress on standard error."""

import sys
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, settings_from
from orchestrator.errors import SetupError, Status

if TYPE_CHECKING:
    from orchestrator.job import Job
    from orchestrator.outcome import Outcome
    from orchestrator.session.work.run import MakeRun
    from orchestrator.settings import Settings

json_option = click.option("--json", "as_json", is_flag=True, help="Print the outcome as one JSON object.")


@click.command()
@click.argument("job_file", metavar="JOB")
@input_option
@json_option
@click.option("--dry-run", is_flag=True, help="Show each write, and send none.")
@click.option("--watch", is_flag=True, help="Serve the console, to watch, approve and take over.")
@network_options
def run(
    job_file: str,
    inputs: dict[str, str],
    as_json: bool,
    dry_run: bool,
    watch: bool,
    resolve: tuple[str, ...],
    local: tuple[str, ...],
) -> None:
    """Run a job in a fresh container.

    Exits with 0 if it succeeded or was skipped, 1 if it failed, 2 if nothing ran, 3 if it needs a person,
    4 if a write's outcome is unknown, and 130 if it was cancelled.
    """
    from orchestrator.sandbox.nursery import NURSERY

    NURSERY.start()  # First, so that it loads on another core while this process does.
    from orchestrator.job import Job

    job, settings = Job.load(job_file, inputs), settings_from(resolve, local)
    if job.notify and not dry_run:
        outcome = _run_and_notify(job, settings, as_json, watch)
    else:
        outcome = run_and_report(job, settings, as_json=as_json, dry_run=dry_run, watch=watch)
    sys.exit(outcome.status.exit_code)


def _run_and_notify(job: "Job", settings: "Settings", as_json: bool, watch: bool) -> "Outcome":
    from orchestrator.fleet.notifications import check_destinations, tell
    from orchestrator.fleet.work import result_of, result_without_a_run

    check_destinations(job)
    try:
        outcome = run_and_report(job, settings, as_json=as_json, watch=watch)
    except SetupError as error:  # Under cron, nobody would read it.
        tell(job, result_without_a_run(Status.FAILED, str(error), {}))
        raise
    tell(job, result_of(outcome))
    return outcome


def run_and_report(
    job: "Job",
    settings: "Settings",
    *,
    as_json: bool,
    dry_run: bool = False,
    watch: bool = False,
    make_run: "MakeRun | None" = None,
) -> "Outcome":
    import asyncio

    from orchestrator.cli.summary import print_summary

    outcome = asyncio.run(_run(job, settings, dry_run, watch, make_run))
    if as_json:
        click.echo(outcome.to_json())
    else:
        print_summary(outcome, dry_run=dry_run)
    return outcome


async def _run(
    job: "Job", settings: "Settings", dry_run: bool, watch: bool, make_run: "MakeRun | None"
) -> "Outcome":
    from rich.console import Console

    from orchestrator.approval.terminal import TerminalApprover, is_attended
    from orchestrator.cli.progress import Progress
    from orchestrator.cli.signals import on_stop_signals
    from orchestrator.session.session import RunOptions
    from orchestrator.session.work.run import Run

    console = Console(stderr=True, highlight=False)
    approver = TerminalApprover(console) if is_attended() else None
    progress = Progress(console, is_muted=lambda: bool(approver and approver.is_asking))
    options = RunOptions(settings, approver, progress.show, dry_run)
    if watch:
        from orchestrator.cli.watch import run_watched

        return await run_watched(lambda options: (make_run or Run)(job, options), options)
    running = (make_run or Run)(job, options)
    on_stop_signals(running.cancel)
    return await running.execute()
