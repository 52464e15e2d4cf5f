"""The few lines that end a run on a terminal."""

import json
from collections import Counter
from collections.abc import Iterator

import click

from orchestrator.cli.tables import Cell, print_table
from orchestrator.errors import Status
from orchestrator.outcome import Outcome, Usage, Write, WriteState
from orchestrator.session.gatekeeping.notices import destination, host_of
from orchestrator.text import byte_size, count_of, shorten

_STYLES = {Status.SUCCEEDED: "bold green", Status.SKIPPED: "bold", Status.FAILED: "bold red"}
_WHY_NOT_SENT = {
    WriteState.HELD: "nobody approved it",
    WriteState.UNSENT: "it could not leave",
    WriteState.DRY_RUN: "dry run",
}
_MAX_ROWS = 10
_MAX_VALUE = 300


def print_summary(outcome: Outcome, *, dry_run: bool) -> None:
    status = f"{outcome.status}{' (dry run)' if dry_run else ''} in {outcome.usage.seconds:.1f} s"
    hosts = Counter[str]()
    for blocked in outcome.blocked:
        hosts[host_of(blocked.url)] += blocked.count
    sections: dict[str, list[Cell]] = {
        "Status": [(status, _STYLES.get(outcome.status, "bold yellow"))],
        "Reason": [*(outcome.reason or "").splitlines()],
        "Summary": [*(outcome.summary or "").splitlines()],
        "Result": _capped([*_result_lines(outcome.result)]),
        "Writes": [line for write in outcome.writes for line in _write_lines(write)] or ["none"],
        "Blocked": _capped([f"{host} ({count_of(count, 'request')})" for host, count in hosts.items()]),
        "Files": _capped([f"{file.path} ({byte_size(file.size)})" for file in outcome.downloads]),
        "Cost": [_cost(outcome.usage)],
        "Record": [str(outcome.run_dir)],
    }
    click.echo(err=True)
    print_table(
        [("" if number else heading, "dim"), line]
        for heading, lines in sections.items()
        for number, line in enumerate(lines)
    )


def _result_lines(result: object) -> Iterator[str]:
    for name, value in result.items() if isinstance(result, dict) else [(None, result)] if result else []:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        yield shorten(f"{name}: {text}" if name else text, _MAX_VALUE)


def _write_lines(write: Write) -> Iterator[str]:
    yield f"{destination(write.method, write.url)}: {_fate(write)}"
    if write.state is WriteState.DRY_RUN:
        yield from (f"  {name} = {shorten(value, _MAX_VALUE)}" for name, value in write.fields)


def _fate(write: Write) -> str:
    if write.state is WriteState.ANSWERED:
        return f"sent, answered {write.status}"
    if write.state.has_left:
        return "sent, outcome unknown"
    return f"not sent ({_WHY_NOT_SENT.get(write.state, write.state)})"


def _cost(usage: Usage) -> str:
    if not usage.turns:
        return "$0, no model"
    tokens = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens + usage.output_tokens
    return f"${usage.cost:.3f} for {count_of(usage.turns, 'turn')} and {tokens:,} tokens"


def _capped(lines: list[str]) -> list[Cell]:
    more = [f"and {len(lines) - _MAX_ROWS} more, in result.json"] if len(lines) > _MAX_ROWS else []
    return [*lines[:_MAX_ROWS], *more]
