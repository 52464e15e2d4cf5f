"""Requests on a terminal, run by run. It prints as it reads: there may be a million."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

import click

from orchestrator.audit.exchanges import Exchange
from orchestrator.text import byte_size, count_of, printable, shorten

_COLOURS = {"allowed": None, "sent": "green", "blocked": "red", "denied": "red"}
_INDENT = 30
_MOST_FIELDS = 12


def print_exchanges(exchanges: Iterable[Exchange]) -> None:
    room = max(shutil.get_terminal_size().columns - _INDENT, 40) if sys.stdout.isatty() else sys.maxsize
    outcomes, runs = Counter[str](), 0
    for (run_id, job), of_run in groupby(exchanges, lambda exchange: (exchange.run_id, exchange.job)):
        runs += 1
        lines = [click.style(printable(f"{run_id}  {job}"), bold=True)]
        for exchange in of_run:
            outcomes[exchange.outcome] += 1
            lines += _lines(exchange, room)
        click.echo("\n".join(lines) + "\n")
    if not runs:
        click.echo("No request matches.")
        return
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    click.echo(
        f"{count_of(outcomes.total(), 'request')} in {count_of(runs, 'run')}: {counts}. Times are UTC."
    )


def _lines(exchange: Exchange, room: int) -> Iterator[str]:
    outcome = printable(f"{exchange.outcome:10}")
    if colour := _COLOURS.get(exchange.outcome, "yellow"):
        outcome = click.style(outcome, colour)
    time, request = (
        printable(exchange.time[5:19].replace("T", " ")),
        printable(f"{exchange.method} {exchange.url}"),
    )
    yield f"{time} {outcome} {printable(str(exchange.status or '')):3} {shorten(request, room)}"
    for detail in _details(exchange):
        yield " " * _INDENT + click.style(shorten(printable(detail), 3 * room), dim=True)


def _details(exchange: Exchange) -> Iterator[str]:
    if exchange.approver:
        yield f"{exchange.ruling} by {exchange.approver}"
    if exchange.error or not exchange.was_let_through:
        yield exchange.error or exchange.reason
    if exchange.was_let_through and exchange.request_size and not exchange.fields:
        yield f"a body of {byte_size(exchange.request_size)}: {exchange.rule or exchange.reason}"
    yield from (f"{name} = {value}" for name, value in exchange.fields[:_MOST_FIELDS])
    if len(exchange.fields) > _MOST_FIELDS:
        yield f"and {len(exchange.fields) - _MOST_FIELDS} more fields, which --json shows"
