"""`cordon audit`: ask the record what happened, check that it is untouched, and hand it on."""

import functools
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from orchestrator.cli.options import settings_from
from orchestrator.errors import SetupError
from orchestrator.text import count_of, printable, shorten

if TYPE_CHECKING:
    from orchestrator.audit import Archive
    from orchestrator.audit.query import Query
    from orchestrator.audit.verification import Finding

_DECISIONS = ("allowed", "blocked", "held", "approved", "denied", "unanswered", "sent", "uncertain")
_STATE_COLOURS = {"intact": "green", "unsealed": "yellow", "altered": "red"}
_ALTERED_EXIT_CODE, _UNSEALED_EXIT_CODE = 1, 3
_POLL = 0.5  # Seconds
_FILE = click.Path(dir_okay=False, path_type=Path)

_key_option = click.option("--key", type=_FILE, help="A copy of audit.pub that was kept elsewhere.")
_runs_argument = click.argument("names", metavar="[RUN]...", nargs=-1)


@click.group()
def audit() -> None:
    """Search, verify and export the record of what left.

    RUN is a run's id, the start of one, `last`, or a run's folder. With none, all runs are meant.
    """


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    """The options that choose requests, which the command gets as `query`."""

    @click.option(
        "--host", multiple=True, metavar="HOST", help="Such as portal.example.com or '*.example.com'."
    )
    @click.option("--job", metavar="JOB", help="A job's name, or its file's.")
    @click.option("--decision", multiple=True, type=click.Choice(_DECISIONS, case_sensitive=False))
    @click.option("--approver", metavar="TEXT", help="A part of who ruled on a write: a name, or `rule`.")
    @click.option("--month", metavar="MONTH", help="Such as 2027-01, `this` or `last`.")
    @click.option("--since", metavar="TIME", help="Such as 2027-01-15, 2027-01-15T14:00 or 7d. In UTC.")
    @click.option("--until", metavar="TIME", help="A day or a month counts to its end.")
    @functools.wraps(command)
    def with_query(**given: Any) -> None:
        chosen = {
            name: given.pop(name)
            for name in ("host", "job", "decision", "approver", "month", "since", "until")
        }
        with _explained():
            command(query=_query(**chosen), **given)

    return with_query


@audit.command()
@_runs_argument
@_filters
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a request.")
def show(names: tuple[str, ...], query: "Query", as_json: bool) -> None:
    """List requests, with who approved each write."""
    from orchestrator.audit.export.lines import LINE_FORMATS
    from orchestrator.cli.audit_table import print_exchanges

    found = query.search(_folders(_archive(), names))
    if as_json:
        sys.stdout.buffer.writelines(map(LINE_FORMATS["json"].line, found))
    else:
        print_exchanges(found)


@audit.command()
@_runs_argument
@_key_option
@click.option(
    "--seal", "anchors", multiple=True, metavar="HASH", help="A result's `seal`, which must be there."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a finding.")
def verify(names: tuple[str, ...], key: Path | None, anchors: tuple[str, ...], as_json: bool) -> None:
    """Check that nothing was changed or removed. It needs no network and no secret.

    Exits with 0 if all is intact, 1 if something was altered, and 3 if a run is unsealed.
    """
    from orchestrator.audit.verification import verify as findings_of

    states = Counter[str]()
    with _explained():
        for finding in findings_of(_archive(), names, key, [anchor.strip().lower() for anchor in anchors]):
            states[finding.state] += 1
            if as_json:
                click.echo(json.dumps(asdict(finding)))
            elif names or finding.state in ("unsealed", "altered"):
                _print_finding(finding)
    if not (names or as_json):
        click.echo(", ".join(f"{count:,} {state}" for state, count in states.most_common()) + ".")
    sys.exit(_ALTERED_EXIT_CODE if states["altered"] else _UNSEALED_EXIT_CODE if states["unsealed"] else 0)


@audit.command()
@_runs_argument
@click.option(
    "--format",
    "form",
    required=True,
    type=click.Choice(["ocsf", "ecs", "har", "csv", "json"], case_sensitive=False),
)
@click.option(
    "--output", "-o", type=_FILE, help="Write to this file. With --cursor or --follow, append to it."
)
@click.option("--cursor", type=_FILE, help="Go on from the place kept in this file, and keep the new one.")
@click.option("--follow", is_flag=True, help="Keep exporting as runs go on.")
@_filters
def export(
    names: tuple[str, ...], form: str, output: Path | None, cursor: Path | None, follow: bool, query: "Query"
) -> None:
    """Write the requests in another tool's format."""
    from orchestrator.audit.export.har import as_har
    from orchestrator.audit.export.lines import LINE_FORMATS
    from orchestrator.audit.export.shipping import Shipper, sole_user
    from orchestrator.audit.query import left_out

    archive = _archive()
    if not (cursor or follow):
        found = query.search(_folders(archive, names))
        with _opened(output) as file:
            if form == "har":
                file.writelines(as_har(found))
            else:
                file.write(LINE_FORMATS[form].heading)
                file.writelines(map(LINE_FORMATS[form].line, found))
        return
    if form == "har" or names:
        raise SetupError(
            "--cursor and --follow are for all runs, in a format of lines: ocsf, ecs, csv or json."
        )
    with sole_user(cursor):
        shipper = Shipper(archive, query, LINE_FORMATS[form], output or sys.stdout.buffer, cursor)
        shipper.ship()
        told = 0
        while follow:
            if untold := list(shipper.damage.values())[told:]:
                click.echo(left_out(untold), err=True)
                told += len(untold)
            time.sleep(_POLL)
            shipper.ship()
    if shipper.damage:
        raise SetupError(left_out(list(shipper.damage.values())))


@audit.command()
@_runs_argument
@click.option(
    "--output", "-o", type=_FILE, help="Else report.html, or standard output if that is no terminal."
)
@_key_option
@_filters
def report(names: tuple[str, ...], output: Path | None, key: Path | None, query: "Query") -> None:
    """Write one self-contained HTML page for a run or a period."""
    from orchestrator.audit.report import render_report

    archive = _archive()
    page = render_report(archive, _folders(archive, names), query, key, is_everything=not names)
    output = output or (Path("report.html") if sys.stdout.isatty() else None)
    with _opened(output) as file:
        file.write(page.encode())
    if output:
        click.echo(printable(f"Wrote {output}"), err=True)


@audit.command()
@click.option("--older-than", required=True, metavar="AGE", help="Such as 7d or 12h.")
def trim(older_than: str) -> None:
    """Remove old transcripts and screenshots, and keep the logs."""
    from orchestrator.cli.options import moment_before

    trimmed = _archive().trim(moment_before("--older-than", older_than))
    click.echo(f"Removed the transcripts and screenshots of {count_of(trimmed, 'run')}.")


@audit.command()
def schema() -> None:
    """Print the JSON Schema of a line of audit.jsonl."""
    from orchestrator.audit.schema import event_schema

    click.echo(json.dumps(event_schema(), indent=2))


def _query(
    host: Iterable[str],
    job: str | None,
    decision: tuple[str, ...],
    approver: str | None,
    **times: str | None,
) -> "Query":
    from orchestrator.audit.periods import parse_month, parse_period
    from orchestrator.audit.query import Host, Query

    def parsed[T](flag: str, text: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise SetupError(f"--{flag} '{printable(shorten(text, 80))}' {error}") from None

    now = datetime.now(UTC)
    periods = {
        flag: parsed(flag, text, functools.partial(parse_month if flag == "month" else parse_period, now=now))
        for flag, text in times.items()
        if text is not None
    }
    since = max((periods[flag][0] for flag in ("month", "since") if flag in periods), default=None)
    until = min((periods[flag][1] for flag in ("month", "until") if flag in periods), default=None)
    if since and until and since >= until:
        raise SetupError(f"No time is both from {since:%F %R} and before {until:%F %R} UTC. Check the dates.")
    return Query(
        tuple(parsed("host", text, Host.parse) for text in host), job, decision, approver, since, until
    )


def _archive() -> "Archive":
    from orchestrator.audit import Archive

    return Archive(settings_from())


def _folders(archive: "Archive", names: Iterable[str]) -> list[Path]:
    return list(dict.fromkeys(map(archive.find, names))) or archive.folders()


def _print_finding(finding: "Finding") -> None:
    state = click.style(f"{finding.state:8}", _STATE_COLOURS.get(finding.state))
    click.echo(f"{state}  " + printable(f"{finding.run_id or 'the chain of seals':24}  {finding.detail}"))
    if finding.seal:
        click.secho(f"{'seal':8}  {finding.seal}", dim=True)


@contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes]]:
    from orchestrator.audit.files import open_private

    if path is None:
        yield sys.stdout.buffer
        return
    with open(path, "wb", opener=open_private) as file:
        yield file


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # As under `| head`. Click ends quietly.
    except OSError as error:
        raise SetupError(f"Can't use {error.filename or 'the output'}: {error.strerror}.") from None
