"""`cordon runs`: what ran, what it sent, and what a person found when the outcome was unknown."""

import getpass
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from orchestrator.cli.tables import Cell, print_table
from orchestrator.outcome import Write, WriteState
from orchestrator.text import printable, shorten

if TYPE_CHECKING:
    from orchestrator.store import Run, Store

_COLOURS = {"succeeded": "green", "failed": "red", "needs_human": "yellow", "uncertain": "bold yellow"}
_LONGEST_CELL = 40
_LONGEST_VALUE = 200
_MOST_FIELDS = 30

_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a run.")


@click.group(invoke_without_command=True)
@click.option("--limit", type=click.IntRange(1, 1_000_000), metavar="N", default=20, help="How many (20).")
@_json_option
@click.pass_context
def runs(context: click.Context, limit: int, as_json: bool) -> None:
    """List recent runs, newest first."""
    if context.invoked_subcommand:
        return
    recent = _open_store().recent_runs(limit)
    if as_json:
        for run in recent:
            _print_json(run)
    elif recent:
        print_table(map(_row, recent), ["Run", "Started", "Status", "Sent", "Job"])
    else:
        click.echo("No runs yet. Try: cordon demo")


@runs.command()
@click.argument("name", metavar="RUN", default="last")
@_json_option
def show(name: str, as_json: bool) -> None:
    """Show one run and its writes. RUN is an id, the start of one, or `last`."""
    run = _open_store().find_run(name)
    if as_json:
        _print_json(run)
    else:
        print_table(((label, "dim"), value) for label, value in _details(run) if value)


@runs.command()
@click.argument("name", metavar="RUN")
@click.option("--sent", is_flag=True, help="The site has the write. A run with the same key is then skipped.")
@click.option(
    "--not-sent", is_flag=True, help="The site has none of the run's writes. The work may run again."
)
def resolve(name: str, sent: bool, not_sent: bool) -> None:
    """Record whether the site got a run's write."""
    from orchestrator.store import Resolution

    if sent == not_sent:
        raise click.UsageError("Check the site for the write, then give either --sent or --not-sent.")
    run = _open_store().resolve_run(name, Resolution.SENT if sent else Resolution.NOT_SENT, by=_user())
    if run.key is None:
        effect = "The job may run again with these inputs" + (", and would send it again." if sent else ".")
    else:
        effect = f"The key '{run.key}' " + ("is skipped from now on." if sent else "may run again.")
    click.echo(printable(f"Run {run.id} is recorded as {'sent' if sent else 'not sent'}. {effect}"))
    for write in run.writes:
        if not_sent and write.state is WriteState.ANSWERED and (write.status or 0) < 400:
            warning = f"Warning: the site answered {write.method} {write.url}. A rerun sends that again too."
            click.echo(printable(warning), err=True)


def _open_store() -> "Store":
    from orchestrator.settings import load_settings
    from orchestrator.store import Store

    store = Store.open(load_settings())
    click.get_current_context().call_on_close(store.close)
    return store


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user with no name.
        return f"uid {os.getuid()}"


def _print_json(run: "Run") -> None:
    fields = asdict(run)
    click.echo(json.dumps({"run_id": fields.pop("id"), **fields}, default=datetime.isoformat))


def _row(run: "Run") -> list[Cell]:
    sent = sum(write.state.has_left for write in run.writes)
    job = run.job.rpartition("/")[2] if run.job.startswith("/") else run.job
    job += f" ({shorten(run.key, _LONGEST_CELL)})" if run.key else ""
    return [run.id, f"{run.started_at.astimezone():%b %d %H:%M}", _status(run), str(sent or ""), job]


def _status(run: "Run") -> Cell:
    from orchestrator.store.reruns import is_in_doubt

    if run.resolution:
        return run.resolution.replace("_", " ") + " (resolved)"
    status = "uncertain" if is_in_doubt(run) else run.status or ("running" if run.alive else "no ending")
    if run.refused_for and status != "skipped":
        return "refused"
    return status + (" (dry run)" if run.dry_run else ""), _COLOURS.get(status, "")


def _details(run: "Run") -> Iterator[tuple[str, Cell | None]]:
    from orchestrator.store.reruns import refusal_after

    yield from (("Run", run.id), ("Job", run.job), ("Key", run.key))
    for index, (name, value) in enumerate(run.inputs.items()):
        yield "" if index else "Inputs", shorten(f"{name} = {value}", _LONGEST_VALUE)
    yield from (("Status", _status(run)), ("Reason", run.reason))
    yield "Started", f"{_time(run.started_at)} on {run.host}, process {run.pid}"
    if run.ended_at:
        yield "Took", f"{(run.ended_at - run.started_at).total_seconds():.1f} s"
    yield "Cost", f"${run.cost:.4f}" if run.cost else None
    yield "Folder", run.run_dir
    for write in run.writes:
        yield "Write", (f"{write.method} {write.url}", "bold")
        yield from (("", line) for line in _write_details(write))
    if run.resolved_at:
        yield "Resolved", f"by {run.resolved_by}, {_time(run.resolved_at)}"
    if refusal := refusal_after([run]):
        yield "A rerun", f"will not start. {refusal.reason}"


def _write_details(write: Write) -> Iterator[str]:
    state = f"{write.state} {write.status or ''}".strip()
    yield ", ".join(filter(None, [state, write.approver and f"approved by {write.approver}", write.reason]))
    for name, value in write.fields[:_MOST_FIELDS]:
        yield shorten(f"  {name} = {value}", _LONGEST_VALUE)
    if len(write.fields) > _MOST_FIELDS:
        yield f"  and {len(write.fields) - _MOST_FIELDS} more fields, which --json shows"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"
