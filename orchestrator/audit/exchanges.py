"""A request with all that became of it, joined from a log's events. No I/O."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from typing import Any

from orchestrator.audit.fields import CUT
from orchestrator.audit.log import CALLS, Event
from orchestrator.outcome import WriteState
from orchestrator.text import cell_text, shorten
from proxy_addons.policy import PolicyError, Url, Verdict, parse_url

_LONGEST_CALL = 300
_OF_REQUEST = ("time", "run_id", "seq", "request_id", "method", "url", "decision", "reason")
_OPTIONAL = ("cause", "rule", "destination", "suggested_read")
_OF_RESPONSE = ("status", "error", "address", "proxy", "content_type")
_SEQUELS = frozenset({"response", "transfer", "approval", "write"})
_STATES_THAT_LEFT = frozenset(state for state in WriteState if state.has_left)
_NO_URL = Url("", "", "", 0, "", "")


@dataclass(slots=True)
class Exchange:
    time: str
    run_id: str
    seq: int
    request_id: str
    method: str
    url: str
    decision: str
    reason: str
    cause: str | None = None
    rule: str | None = None
    destination: str | None = None
    suggested_read: str | None = None
    job: str = ""
    call: str | None = None
    request_size: int = 0
    # For a held request:
    approval: str | None = None
    approver: str | None = None
    fields: list[list[str]] = field(default_factory=list)
    state: str | None = None
    # For one that was let through:
    answered_at: str | None = None
    status: int | None = None
    error: str | None = None
    address: str | None = None
    proxy: str | None = None
    content_type: str | None = None
    response_size: int | None = None

    @property
    def id(self) -> str:
        return f"{self.run_id}:{self.seq}"

    @property
    def parts(self) -> Url:
        try:
            return parse_url(self.url)
        except PolicyError:
            return _NO_URL

    @property
    def was_let_through(self) -> bool:
        if self.decision != Verdict.HELD:
            return self.decision == Verdict.ALLOWED
        return self.approval == "read" or self.state in _STATES_THAT_LEFT

    @property
    def outcome(self) -> str:
        """One word for what became of it."""
        if self.decision != Verdict.HELD:
            return self.decision
        if self.approval == "read":
            return Verdict.ALLOWED
        if self.state in (WriteState.SENDING, WriteState.UNCERTAIN):
            return WriteState.UNCERTAIN
        if self.state == WriteState.ANSWERED:
            return "sent"
        if self.approval == WriteState.APPROVED:
            return WriteState.UNSENT
        return self.approval or "unanswered"

    @property
    def ruling(self) -> str:
        """What the approver did, to go before "by"."""
        worded = {"read": "marked as a read", WriteState.DRY_RUN: "withheld"}
        return worded.get(self.approval or "") or self.approval or "unanswered"

    @property
    def succeeded(self) -> bool | None:
        """None if that is not known."""
        if self.outcome == WriteState.UNCERTAIN or (self.was_let_through and not self.answered_at):
            return None
        return self.status is not None and self.status < HTTPStatus.BAD_REQUEST

    @property
    def milliseconds(self) -> float | None:
        """Until the answer began, with any wait for an approval."""
        if not self.answered_at:
            return None
        took = datetime.fromisoformat(self.answered_at) - datetime.fromisoformat(self.time)
        return max(round(took.total_seconds() * 1000, 3), 0)

    def as_json(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {"id": self.id, "host": self.parts.host, "outcome": self.outcome, **named}


class Joiner:
    """Takes one run's events in order. The same events always give the same exchanges in the same order."""

    def __init__(self) -> None:
        self._job = ""
        self._calls: dict[int, str] = {}
        self._open: dict[str, Exchange] = {}

    def finished(self, events: Iterable[Event]) -> Iterator[Exchange]:
        """Each exchange as soon as no more can be said of it."""
        for event in events:
            if (exchange := self._take(event)) and _is_finished(exchange):
                yield self._open.pop(exchange.request_id)

    def rest(self) -> list[Exchange]:
        """Those that the run's end cut short."""
        return list(self._open.values())

    def _take(self, event: Event) -> Exchange | None:
        kind = event["event"]
        if kind == "request":
            exchange = self._open[event["request_id"]] = Exchange(
                *[event[name] for name in _OF_REQUEST], *map(event.get, _OPTIONAL)
            )
            exchange.job, exchange.request_size = self._job, event.get("size", 0)
            exchange.call = self._calls.get(event.get("call", 0))
            return exchange
        if kind == "run_started":
            self._job = event["job"]
        elif kind in CALLS:
            self._calls[event["seq"]] = describe_call(event)
        elif kind in _SEQUELS and (known := self._open.get(event["request_id"])):
            _update(known, kind, event)
            return known
        return None


def exchanges_of(events: Iterable[Event]) -> list[Exchange]:
    """Those of a whole log, in the order of their requests."""
    joiner = Joiner()
    return sorted([*joiner.finished(events), *joiner.rest()], key=lambda exchange: exchange.seq)


def describe_call(event: Event) -> str:
    match event:
        case {"event": "tool_call", "tool": tool, "input": given}:
            named = given.items() if isinstance(given, dict) else ()
            return shorten(" ".join([tool, *(f"{n}={cell_text(v)}" for n, v in named)]), _LONGEST_CALL)
        case {"event": "taken_over", "person": person}:
            return f"{person} took the browser"
    return str(event["action"])


def _update(exchange: Exchange, kind: str, event: Event) -> None:
    if kind == "response":
        exchange.answered_at, exchange.response_size = event["time"], event.get("size")
        for name in _OF_RESPONSE:
            setattr(exchange, name, event.get(name))
    elif kind == "transfer":
        exchange.response_size = event["size"]
    elif kind == "approval":
        exchange.approval, exchange.approver = event["decision"], event["approver"]
        exchange.fields = [[CUT, CUT] if field in (CUT, [CUT]) else field for field in event["fields"]]
        exchange.rule, exchange.reason = event["rule"] or exchange.rule, event["reason"] or exchange.reason
    elif kind == "write":
        exchange.state, exchange.reason = event["state"], event.get("reason") or exchange.reason


def _is_finished(exchange: Exchange) -> bool:
    if exchange.decision == Verdict.HELD:
        if exchange.approval is None:
            return False
        if exchange.approval == WriteState.APPROVED and exchange.state in (None, WriteState.SENDING):
            return False
    return not exchange.was_let_through or bool(exchange.error) or exchange.response_size is not None
