"""`cordon tokens`: who may use the console and its API."""

from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import settings_from
from orchestrator.cli.tables import print_table

if TYPE_CHECKING:
    from orchestrator.console.tokens import Tokens


@click.group(invoke_without_command=True)
@click.pass_context
def tokens(context: click.Context) -> None:
    """List the console's named tokens."""
    if context.invoked_subcommand:
        return
    if people := _tokens().people():
        rows = [(one.name, "view" if one.view_only else "view, run, approve, take over") for one in people]
        print_table(rows, ["Name", "May"])
    else:
        click.echo("No tokens yet. Try: cordon tokens add NAME")


@tokens.command()
@click.argument("name")
@click.option("--view-only", is_flag=True, help="It can start, approve, cancel and take over nothing.")
def add(name: str, view_only: bool) -> None:
    """Make a token, and print it. What it approves is recorded under NAME."""
    click.echo(_tokens().add(name, view_only=view_only))
    click.echo("Keep it now: it can't be shown again.", err=True)


@tokens.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a token. It stops working at once."""
    _tokens().remove(name)
    click.echo(f"The token of {name} is removed.")


def _tokens() -> "Tokens":
    from orchestrator.console.tokens import Tokens

    return Tokens(settings_from())
