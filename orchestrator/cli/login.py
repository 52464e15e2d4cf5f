"""`cordon login`: a person signs in through the console, and later runs start from that login."""

import sys
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, parse_flag, settings_from, user_name
from orchestrator.text import printable

if TYPE_CHECKING:
    from orchestrator.outcome import Outcome
    from orchestrator.session.signing_in.hand_login import HandLogin
    from orchestrator.settings import Settings


@click.command()
@click.argument("job_file", metavar="JOB")
@click.option("--credential", metavar="NAME", help="Which of the job's credentials, if it has several.")
@click.option("--keep", metavar="TIME", help="How long to keep the login, such as 7d (12h).")
@input_option
@network_options
def login(
    job_file: str,
    credential: str | None,
    keep: str | None,
    inputs: dict[str, str],
    resolve: tuple[str, ...],
    local: tuple[str, ...],
) -> None:
    """Sign in by hand, and save the login for the job's runs.

    What you type is not stored. The vault keeps the site's cookies and local storage.
    """
    from orchestrator.sandbox.nursery import NURSERY

    NURSERY.start()
    import asyncio

    from orchestrator.job import Job
    from orchestrator.job.quantities import parse_duration
    from orchestrator.session.signing_in.hand_login import HandLogin

    settings, seconds = (
        settings_from(resolve, local),
        parse_flag("--keep", parse_duration, [keep]) if keep else None,
    )
    by_hand = HandLogin(Job.load(job_file, inputs), settings, credential, seconds)
    outcome = asyncio.run(_login(by_hand, settings))
    saved = f"The login is saved as '{by_hand.credential.name}'. The job's next runs start from it."
    click.echo(printable(f"No login was saved. {outcome.reason}" if outcome.reason else saved))
    sys.exit(outcome.status.exit_code)


async def _login(by_hand: "HandLogin", settings: "Settings") -> "Outcome":
    from rich.console import Console

    from orchestrator.cli.progress import Progress
    from orchestrator.cli.signals import on_stop_signals
    from orchestrator.cli.watch import own_console
    from orchestrator.session.session import RunOptions

    async with own_console(settings) as console:
        progress = Progress(Console(stderr=True, highlight=False))
        by_hand.open(RunOptions(settings, watcher=progress.show, attend=console.live.attend))
        on_stop_signals(by_hand.cancel)
        click.echo(f"Sign in at {console.link} and then press Hand back.", err=True)
        return await by_hand.execute(user_name())
