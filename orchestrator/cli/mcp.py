"""`cordon mcp`: a job's browser as an MCP server. Standard output carries the protocol and nothing else."""

import os
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, settings_from
from orchestrator.errors import Status

if TYPE_CHECKING:
    from orchestrator.job import Job, Plan
    from orchestrator.settings import Settings


@click.command()
@click.argument("job_file", metavar="JOB")
@input_option
@network_options
def mcp(job_file: str, inputs: dict[str, str], resolve: tuple[str, ...], local: tuple[str, ...]) -> None:
    """Give a job's browser to Claude Code or another MCP client.

    The client starts this command: claude mcp add portal -- cordon mcp /path/to/job.yaml
    """
    import asyncio

    from orchestrator.job import Job

    job, settings = Job.load(job_file, inputs), settings_from(resolve, local)
    asyncio.run(_serve(job, job.plan(settings, "mcp"), settings))


async def _serve(job: "Job", plan: "Plan", settings: "Settings") -> None:
    import asyncio
    import contextlib

    from rich.console import Console

    from orchestrator.cli.progress import Progress
    from orchestrator.cli.signals import on_stop_signals
    from orchestrator.mcp.run import ClientRun
    from orchestrator.mcp.server import make_server, serve_stdio
    from orchestrator.session.session import RunOptions, Session

    progress = Progress(Console(stderr=True, highlight=False))
    run = ClientRun(plan, lambda: Session(job, RunOptions(settings, None, progress.show)))
    running = asyncio.create_task(run.serve())
    talking = asyncio.create_task(serve_stdio(make_server(plan, run)))
    talking.add_done_callback(lambda _: running.cancelling() or running.cancel())
    on_stop_signals(lambda: running.cancelling() or running.cancel())
    with contextlib.suppress(asyncio.CancelledError):
        await running
    if not talking.done():
        os._exit(Status.CANCELLED.exit_code)  # The thread that reads standard input can't be stopped.
    await talking
