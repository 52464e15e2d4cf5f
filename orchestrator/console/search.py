"""Audit search, newest first and a page at a time, so that a long history costs nothing unasked."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from orchestrator.audit.exchanges import Exchange
from orchestrator.audit.periods import parse_period
from orchestrator.audit.query import Host, Query
from orchestrator.console.access import Refused
from orchestrator.console.runs import Runs
from orchestrator.errors import SetupError
from orchestrator.store import Store, tables
from orchestrator.text import shorten

PAGE = 100
PATIENCE = 2.0  # Seconds of searching, after which the rest is left for the next page.
_RUNS_AT_ONCE = 100

type Outcome = Literal["", "sent", "denied", "unanswered", "uncertain", "blocked", "allowed", "held"]


class Filters(BaseModel):
    text: str = Field(default="", description="In the address or in a write's fields.")
    host: str = ""
    job: str = ""
    outcome: Outcome = Field(default="", description="`held` is every write, whatever became of it.")
    approver: str = ""
    since: str = Field(default="", description="Such as 2027-01, 2027-01-31 or 7d.")
    until: str = ""
    before: str = Field(
        default="", pattern=r"^(.+:[0-9]{1,12})?$", description="The `more` of the page before."
    )


class Found(BaseModel):
    requests: list[dict[str, Any]] = Field(description="As `cordon audit show --json` prints them.")
    more: str | None = Field(default=None, description="Set if older runs are still to be searched.")
    problems: list[str] = Field(default=[], description="About the logs that could not be read.")


def search(filters: Filters, store: Store, runs: Runs) -> Found:
    query, text = _query(filters), filters.text.strip().casefold()
    first, _, seq = filters.before.rpartition(":")
    until = runs.stored(first).started_at + timedelta(microseconds=1) if first else query.until
    found = Found(requests=[])
    deadline = time.monotonic() + PATIENCE
    for run in _runs_between(query.since, until, store):
        folder = query.covers_job(run.job) and runs.folder(run.id)
        try:
            exchanges = list(query.search([folder] if folder else []))
        except SetupError as error:
            found.problems.append(str(error))
            exchanges = []
        for exchange in reversed(exchanges):
            if (run.id != first or exchange.seq < int(seq)) and _mentions(exchange, text):
                found.requests.append(exchange.as_json())
                if len(found.requests) == PAGE:
                    found.more = exchange.id
                    return found
        if time.monotonic() > deadline:
            found.more = f"{run.id}:0"
            break
    return found


def _runs_between(since: datetime | None, until: datetime | None, store: Store) -> Iterator[Any]:
    """The id and job of each that was going on at some time in between."""
    run = tables.runs.c
    newest = sa.select(run.id, run.job, run.started_at).order_by(run.started_at.desc()).limit(_RUNS_AT_ONCE)
    if since:
        newest = newest.where(run.ended_at.is_(None) | (run.ended_at >= since))
    while True:
        with store.reading(SetupError) as db:
            some = db.execute(newest.where(run.started_at < until) if until else newest).all()
        if not some:
            return
        yield from some
        until = some[-1].started_at


def _mentions(exchange: Exchange, text: str) -> bool:
    return any(text in part.casefold() for part in (exchange.url, *map("=".join, exchange.fields)))


def _query(filters: Filters) -> Query:
    now = datetime.now(UTC)
    host = _parsed(Host.parse, filters.host)
    return Query(
        hosts=(host,) if host else (),
        job=filters.job.strip() or None,
        decisions=(filters.outcome,) if filters.outcome else (),
        approver=filters.approver.strip() or None,
        since=_parsed(lambda text: parse_period(text, now)[0], filters.since),
        until=_parsed(lambda text: parse_period(text, now)[1], filters.until),
    )


def _parsed[T](parse: Callable[[str], T], text: str) -> T | None:
    try:
        return parse(text) if text.strip() else None
    except ValueError as error:
        raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, f"'{shorten(text, 100)}' {error}") from None
