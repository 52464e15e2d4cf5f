"""`cordon init`: a first job file for a site."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import network_options, settings_from
from orchestrator.errors import SetupError
from orchestrator.text import printable

if TYPE_CHECKING:
    from orchestrator.audit.suggestions import Need
    from orchestrator.settings import Settings
    from orchestrator.setup.scouting import Draft

_MOST_VISITS = 5  # What an accepted host serves may ask for more hosts.


@click.command()
@click.argument("url")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="job.yaml",
    show_default=True,
    help="The file to write. It must not exist.",
)
@click.option("--accept", multiple=True, metavar="HOST", help="Accept this host unasked, or '*.example.com'.")
@network_options
def init(
    url: str, output: Path, accept: tuple[str, ...], resolve: tuple[str, ...], local: tuple[str, ...]
) -> None:
    """Open URL with no model and no credentials, and write a job from the hosts that you accept.

    With no terminal, only the hosts given with --accept are accepted.
    """
    from orchestrator.setup.scouting import Draft

    if (is_there := os.path.lexists(output)) or not os.path.isdir(output.parent):  # noqa: PTH112
        problem = "is already there" if is_there else "is in a folder that does not exist"
        raise SetupError(f"{output} {problem}. Name another file with --output.")
    settings = settings_from(resolve, local)
    draft = Draft(url, settings)
    _explore(draft, accept, settings)
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(draft.text(str(output)))
    except OSError as error:
        click.echo(draft.text(str(output)))
        raise SetupError(f"Can't write {output}: {error.strerror}. Its text is above.") from None
    flags = [f"--resolve={each}" for each in resolve] + [f"--local={each}" for each in local]
    command = shlex.join(["cordon", "run", str(output), *flags])
    click.echo(printable(f"Wrote {output}. Put your task or steps in it, then: {command}"))


def _explore(draft: "Draft", accept: tuple[str, ...], settings: "Settings") -> None:
    import asyncio

    from orchestrator.audit.query import Host

    try:
        accepted = [Host.parse(text) for text in accept]
    except ValueError as error:
        raise SetupError(f"--accept: that {error}") from None
    with asyncio.Runner() as runner:  # One loop for all visits, and none running while a person is asked.
        for visit in range(_MOST_VISITS):
            click.echo(printable(f"Opening {draft.start}" + (" again" if visit else "")), err=True)
            seen = runner.run(draft.look(settings))
            draft.title = seen.title or draft.title
            has_grown = False
            for wish in seen.wishes:
                if _ask(wish, is_given=any(host.has(wish.requests[0]) for host in accepted)):
                    draft.sites[wish.site], has_grown = wish, True
                else:
                    draft.declined.append(wish)
            if not has_grown:
                break
    if seen.failure and not draft.declined:
        raise SetupError(f"No job was written, as the page did not open. {seen.failure}")
    if seen.failure:
        click.echo(
            printable(f"The page does not open without a host that was left out. {seen.failure}"), err=True
        )


def _ask(wish: "Need", *, is_given: bool) -> bool:
    at = "".join(f" at the private address {address}" for address in wish.additions.get("addresses", ()))
    line = printable(f"  {wish.site}{at} ({wish.purpose})")
    if not is_given and sys.stdin.isatty():
        return click.confirm(f"{line}: allow `{wish.access}`?", err=True)
    click.echo(
        f"{line}: {f'accepted for `{wish.access}`' if is_given else 'left out; --accept takes it'}", err=True
    )
    return is_given
