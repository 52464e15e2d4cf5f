"""`cordon batch`: many jobs, or a job for each row of a file."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, parallel_option, parse_flag, settings_from

if TYPE_CHECKING:
    from orchestrator.cli.batch_view import BatchView
    from orchestrator.fleet.batch import BatchOptions
    from orchestrator.settings import Settings

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("job_files", metavar="JOB...", nargs=-1, required=True, type=_FILE)
@click.option(
    "--inputs", "rows", type=_FILE, metavar="FILE", help="A run for each row: CSV, TSV, xlsx or JSON Lines."
)
@input_option
@click.option(
    "--report", type=_FILE, metavar="FILE", help="Write each row beside its outcome: CSV, TSV or xlsx."
)
@click.option("--json", "as_json", is_flag=True, help="Print each row's outcome as one line of JSON.")
@click.option("--resume", is_flag=True, help="Also skip the reading rows that succeeded last time.")
@parallel_option
@click.option("--max-cost", metavar="DOLLARS", help="The most that all rows together may spend on the model.")
@click.option("--dry-run", is_flag=True, help="Go through every row, and send no write.")
@network_options
def batch(
    job_files: tuple[Path, ...],
    rows: Path | None,
    inputs: dict[str, str],
    report: Path | None,
    as_json: bool,
    resume: bool,
    parallel: int | None,
    max_cost: str | None,
    dry_run: bool,
    resolve: tuple[str, ...],
    local: tuple[str, ...],
) -> None:
    """Run many jobs, or a job for each row of a file.

    It is safe to run again: a row whose write has left is never repeated. Exits with its worst row's code.
    """
    from orchestrator.sandbox.nursery import NURSERY

    NURSERY.start()
    import asyncio

    from orchestrator.cli.batch_view import BatchView
    from orchestrator.cli.log import start_log
    from orchestrator.fleet.batch import BatchOptions
    from orchestrator.fleet.items import prepare
    from orchestrator.fleet.readiness import check_ready
    from orchestrator.fleet.report import check_report_path, write_report
    from orchestrator.job import Job
    from orchestrator.job.quantities import parse_dollars

    start_log()
    settings = settings_from(resolve, local)
    cap = parse_flag("--max-cost", parse_dollars, [max_cost]) if max_cost is not None else None
    jobs = [Job.load(path) for path in job_files]
    items = prepare(jobs, rows, inputs, settings)
    for job in jobs:
        check_ready(job, settings)
    sources = [*job_files, *filter(None, [rows])]
    if report:
        check_report_path(report, sources)
    files = "\n".join(sorted(str(source.resolve()) for source in sources))
    options = BatchOptions(files=files, resume=resume, max_cost=cap, dry_run=dry_run)

    with BatchView(items, as_json=as_json) as view:
        asyncio.run(_run(view, options, settings, parallel))
        try:
            if report:
                write_report(report, items, view.results)
            view.print_summary(report, dry_run=dry_run)
        finally:
            if not dry_run:
                view.digest.send()
    sys.exit(view.tally.statuses[0].exit_code)


async def _run(
    view: "BatchView", options: "BatchOptions", settings: "Settings", parallel: int | None
) -> None:
    import contextlib

    from orchestrator.cli.signals import on_stop_signals
    from orchestrator.fleet.batch import Batch, new_batch_id
    from orchestrator.fleet.worker import Worker, capacity
    from orchestrator.store import Store

    with contextlib.closing(Store.open(settings)) as store:
        worker = Worker(new_batch_id(), settings, store, parallel or capacity(), view.approver)
        running = Batch(view.items, options, worker)
        view.add(running.begin().items())
        if view.is_complete:
            return

        def stop() -> None:
            view.say("Cancelling the running rows." if running.is_stopping else _STOPPING)
            running.stop()

        async with worker.working(view.show_build, view.items[0].job.browser):
            on_stop_signals(stop)
            view.begin(running.id, running.rows_at_once)
            async for ended in running.results():
                view.add(ended)


_STOPPING = "Stopping once the running rows have ended. Press Ctrl-C again to cancel them."
