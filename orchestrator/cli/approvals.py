"""`cordon approvals`: writes that nobody answered in time, and a person's late answer to them."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import open_store, user_name
from orchestrator.cli.runs import job_label, local_time
from orchestrator.cli.tables import Cell, print_table
from orchestrator.text import plain_ascii

if TYPE_CHECKING:
    from orchestrator.store import Store
    from orchestrator.store.approvals import LateApproval

_LATELY = timedelta(minutes=2)


@click.group(invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a write.")
@click.pass_context
def approvals(context: click.Context, as_json: bool) -> None:
    """Show the writes that wait for a person."""
    if context.invoked_subcommand:
        return
    from orchestrator.store.approvals import Approvals

    store = open_store()
    waiting = Approvals(store).all_open()
    for approval in waiting:
        if as_json:
            _print_json(approval, store)
        else:
            _print_card(approval, store)
    if not as_json:
        click.echo(
            "Answer with: cordon approvals approve RUN (or deny RUN)" if waiting else "No write is waiting."
        )


@approvals.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
@click.option("--may-differ", multiple=True, metavar="FIELD", help="Let this field have another value too.")
def approve(names: tuple[str, ...], may_differ: tuple[str, ...]) -> None:
    """Let a rerun send this write, once."""
    from orchestrator.store.approvals import Approvals

    if "last" in names:
        raise click.UsageError(
            "The last run may have asked since you looked. Give the id from `cordon approvals`."
        )
    store = open_store()
    book = Approvals(store)
    for approval in [book.find(name) for name in names]:
        _print_card(book.approve(approval, may_differ, by=user_name()), store)
    if _has_a_worker(store):
        click.echo("A worker will now run it again. `cordon runs` shows how that goes.")
    else:
        click.echo("No worker is up. Run the job or the batch again, or start `cordon worker`.")


@approvals.command()
@click.argument("names", metavar="RUN...", nargs=-1, required=True)
def deny(names: tuple[str, ...]) -> None:
    """Refuse this write, or take back its approval."""
    from orchestrator.store.approvals import Approvals

    book = Approvals(open_store())
    for approval in [book.find(name) for name in names]:
        book.deny(approval, by=user_name())
        click.echo(f"The write of run {approval.id} is denied. A new run would ask again.")


def _has_a_worker(store: "Store") -> bool:
    from orchestrator.store.batches import BATCH_PREFIX
    from orchestrator.store.roster import Roster

    lately = datetime.now(UTC) - _LATELY
    return any(
        not member.is_gone and not member.id.startswith(BATCH_PREFIX) and (member.seen_at or lately) > lately
        for member in Roster(store).members()
    )


def _print_json(approval: "LateApproval", store: "Store") -> None:
    run = store.find_run(approval.id)
    shown = ("state", "method", "url", "notes", "asked_at", "decided_by", "expires_at")
    fields = [{"name": one.name, "value": one.value, "may_differ": one.may_differ} for one in approval.fields]
    about = {"run_id": run.id, "job": run.job, "key": run.key, "fields": fields}
    click.echo(
        json.dumps(about | {name: getattr(approval, name) for name in shown}, default=datetime.isoformat)
    )


def _print_card(approval: "LateApproval", store: "Store") -> None:
    print_table(((label, "dim"), value) for label, value in _card(approval, store))
    click.echo()


def _card(approval: "LateApproval", store: "Store") -> Iterator[tuple[str, Cell]]:
    yield "Run", approval.id
    yield "Job", job_label(store.find_run(approval.id))
    yield "Asked", local_time(approval.asked_at)
    yield "Write", (plain_ascii(f"{approval.method} {approval.url}"), "bold")
    fixed = [field for field in approval.fields if not field.may_differ]
    for number, field in enumerate(fixed):
        yield "" if number else "Exactly", plain_ascii(f"{field.name} = {field.value}")
    free = dict.fromkeys(field.name for field in approval.fields if field.may_differ)
    yield "May differ", plain_ascii(", ".join(free)) or "nothing"
    yield from (("Note", (plain_ascii(note), "yellow")) for note in approval.notes)
    if approval.expires_at:
        until = f"by {approval.decided_by}, for one use until {local_time(approval.expires_at)}"
        yield "Approved", (until, "green") if approval.is_usable else (f"{until}: expired", "yellow")
