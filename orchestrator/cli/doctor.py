"""`cordon doctor`: whether this machine can run jobs."""

import sys

import click

from orchestrator.errors import BAD_SETUP_EXIT_CODE
from orchestrator.text import printable

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command()
def doctor() -> None:
    """Check the set-up, and prove that the cordon holds here. Exits with 2 if something needs fixing."""
    from orchestrator.settings import load_settings
    from orchestrator.setup.health import examine

    has_problem = False
    for finding in examine(load_settings()):
        has_problem |= finding.grade == "problem"
        grade = click.style(f"{finding.grade:>7}", _COLOURS[finding.grade])
        click.echo(f"{grade}  {finding.subject:<10}{printable(finding.text)}")
    sys.exit(BAD_SETUP_EXIT_CODE if has_problem else 0)
