"""`cordon runs`: what ran, what it sent, and what a person found when the outcome was unknown."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import moment_before, open_store, settings_from, user_name
from orchestrator.cli.tables import STATUS_COLOURS, Cell, print_table
from orchestrator.errors import SetupError, Status
from orchestrator.outcome import Write, WriteState
from orchestrator.text import printable, shorten

if TYPE_CHECKING:
    from orchestrator.store import Run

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
    recent = open_store().recent_runs(limit)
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
    run = open_store().find_run(name)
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
    run = open_store().resolve_run(name, Resolution.SENT if sent else Resolution.NOT_SENT, by=user_name())
    if run.key is None:
        effect = "The job may run again with these inputs" + (", and would send it again." if sent else ".")
    else:
        effect = f"The key '{run.key}' " + ("is skipped from now on." if sent else "may run again.")
    click.echo(printable(f"Run {run.id} is recorded as {'sent' if sent else 'not sent'}. {effect}"))
    for write in run.writes:
        if not_sent and write.state is WriteState.ANSWERED and (write.status or 0) < 400:
            warning = f"Warning: the site answered {write.method} {write.url}. A rerun sends that again too."
            click.echo(printable(warning), err=True)


@runs.command()
@click.argument("name", metavar="RUN")
def cancel(name: str) -> None:
    """Stop a run, on whichever machine it is. Given a batch's id, start no more of its rows."""
    from orchestrator.store.batches import BATCH_PREFIX, Batches, Stop

    store, user = open_store(), user_name()
    if not name.startswith(BATCH_PREFIX):
        run = store.cancel_run(name, by=user)
        click.echo(f"Run {run.id} is cancelled, and can send nothing more.")
    elif Batches(store).stop(name, Stop(Status.CANCELLED, f"Not run: {user} cancelled the batch.")):
        click.echo("The batch is cancelled. Rows that are running will finish.")
    else:
        raise SetupError(f"No batch '{printable(name)}' is running. Give the whole id, from its first line.")


@runs.command()
@click.option("--older-than", required=True, metavar="AGE", help="Such as 90d or 12h.")
def prune(older_than: str) -> None:
    """Remove old runs, with their audit logs and the downloads in their folders.

    The ledger keeps every key that must not run again. A run that still needs a person is kept whole.
    """
    from orchestrator.audit import Archive
    from orchestrator.store import pruning

    before = moment_before("--older-than", older_than)
    archive = Archive(settings_from())
    pruned = pruning.prune(open_store(), archive.runs, before, archive.prune)
    print_table(
        [
            ("Folders removed", str(pruned.folders)),
            ("Runs forgotten", str(pruned.forgotten)),
            ("Kept in the ledger, for their keys", str(pruned.kept_keys)),
            ("Kept whole, until they are settled", str(pruned.unsettled)),
        ]
    )


def job_label(run: "Run") -> str:
    job = run.job.rpartition("/")[2] if run.job.startswith("/") else run.job
    return job + (f" ({shorten(run.key, _LONGEST_CELL)})" if run.key else "")


def _print_json(run: "Run") -> None:
    fields = asdict(run)
    del fields["item"]
    click.echo(json.dumps({"run_id": fields.pop("id"), **fields}, default=datetime.isoformat))


def _row(run: "Run") -> list[Cell]:
    sent = sum(write.state.has_left for write in run.writes)
    return [
        run.id,
        f"{run.started_at.astimezone():%b %d %H:%M}",
        _status(run),
        str(sent or ""),
        job_label(run),
    ]


def _status(run: "Run") -> Cell:
    from orchestrator.store.reruns import is_in_doubt

    if run.resolution:
        return run.resolution.replace("_", " ") + " (resolved)"
    status = "uncertain" if is_in_doubt(run) else run.status or ("running" if run.alive else "no ending")
    if run.refused_for and status != "skipped":
        return "refused"
    return status + (" (dry run)" if run.dry_run else ""), STATUS_COLOURS.get(status, "")


def _details(run: "Run") -> Iterator[tuple[str, Cell | None]]:
    from orchestrator.store.reruns import refusal_after

    yield from (("Run", run.id), ("Job", run.job), ("Key", run.key))
    for index, (name, value) in enumerate(run.inputs.items()):
        yield "" if index else "Inputs", shorten(f"{name} = {value}", _LONGEST_VALUE)
    yield from (("Status", _status(run)), ("Reason", run.reason))
    yield "Started", f"{local_time(run.started_at)} on {run.host}, process {run.pid}"
    if run.ended_at:
        yield "Took", f"{(run.ended_at - run.started_at).total_seconds():.1f} s"
    yield "Cost", f"${run.cost:.4f}" if run.cost else None
    yield "Folder", run.run_dir
    for write in run.writes:
        yield "Write", (f"{write.method} {write.url}", "bold")
        yield from (("", line) for line in _write_details(write))
    if run.resolved_at:
        yield "Resolved", f"by {run.resolved_by}, {local_time(run.resolved_at)}"
    if refusal := refusal_after([run]):
        yield "A rerun", f"will not start. {refusal.reason}"


def _write_details(write: Write) -> Iterator[str]:
    state = f"{write.state} {write.status or ''}".strip()
    yield ", ".join(filter(None, [state, write.approver and f"approved by {write.approver}", write.reason]))
    for name, value in write.fields[:_MOST_FIELDS]:
        yield shorten(f"  {name} = {value}", _LONGEST_VALUE)
    if len(write.fields) > _MOST_FIELDS:
        yield f"  and {len(write.fields) - _MOST_FIELDS} more fields, which --json shows"


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"
