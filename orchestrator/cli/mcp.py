"""`cordon mcp`: a job's browser as an MCP server. Standard output carries the protocol and nothing else."""

import os
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, settings_from
from orchestrator.errors import Status

if TYPE_CHECKING:
    from orchestrator.job import Job
    from orchestrator.settings import Settings


@click.command()
@click.argument("job_file", metavar="JOB")
@input_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The console's port (any that is free).",
)
@network_options
def mcp(
    job_file: str, inputs: dict[str, str], port: int, resolve: tuple[str, ...], local: tuple[str, ...]
) -> None:
    """Give a job's browser to Claude Code or another MCP client.

    The client starts this command: claude mcp add portal -- cordon mcp /path/to/job.yaml
    """
    import asyncio

    from orchestrator.job import Job

    asyncio.run(_serve(Job.load(job_file, inputs), settings_from(resolve, local), port))


async def _serve(job: "Job", settings: "Settings", port: int) -> None:
    import asyncio
    import contextlib

    from rich.console import Console

    from orchestrator.cli.progress import Progress
    from orchestrator.cli.signals import on_stop_signals
    from orchestrator.cli.watch import own_console
    from orchestrator.fleet.items import STAND_IN_RUN_ID
    from orchestrator.mcp.doorbell import Doorbell
    from orchestrator.mcp.run import ClientRun
    from orchestrator.mcp.server import make_server, serve_stdio
    from orchestrator.session.session import RunOptions, Session

    plan = job.plan(settings, STAND_IN_RUN_ID)
    progress = Progress(Console(stderr=True, highlight=False))
    async with own_console(settings, port) as console:
        click.echo(f"Watch and approve at {console.link}", err=True)
        doorbell = Doorbell(console.link, lambda: any(live.screen.frame for live in console.live.all()))
        options = RunOptions(settings, doorbell, progress.show, attend=console.live.attend)
        run = ClientRun(plan, lambda: Session(job, options))
        running = asyncio.create_task(run.serve())
        talking = asyncio.create_task(serve_stdio(make_server(plan, run)))

        def stop(*_: object) -> None:
            if not running.cancelling():  # A client closes its end, and soon sends a signal too.
                running.cancel()

        talking.add_done_callback(stop)
        on_stop_signals(stop)
        with contextlib.suppress(asyncio.CancelledError):
            await running
    if not talking.done():
        os._exit(Status.CANCELLED.exit_code)  # The thread that reads standard input can't be stopped.
    await talking
