"""What the report says, gathered run by run. Its lists are bounded; its counts are not."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from orchestrator.audit.exchanges import Exchange, describe_call
from orchestrator.audit.log import CALLS, Event
from orchestrator.audit.verification import Finding
from orchestrator.outcome import BY_CORDON
from orchestrator.text import byte_size

MOST_WRITES = 1000
MOST_BLOCKS = 200
MOST_HOSTS = 200
MOST_RUNS = 100
MOST_MOMENTS = 300

# For each plain event: its label in the timeline, and the fields that are its text and its note.
_MOMENTS = {
    "navigation": ("page", "url", ""),
    "model_turn": ("claude", "text", ""),
    "tool_error": ("failed", "tool", "error"),
    "step_failed": ("failed", "where", "error"),
    "sign_in": ("sign-in", "name", "error"),
    "hand_over": ("person", "reason", "person"),
    "routine": ("routine", "text", ""),
    "masked": ("masked", "url", ""),
}


@dataclass
class HostTotals:
    let_through: int = 0
    refused: int = 0
    writes: int = 0
    sent: int = 0  # Bytes
    received: int = 0
    addresses: set[str] = field(default_factory=set)


@dataclass
class Moment:
    """A line of a run's timeline."""

    seconds: float
    kind: str
    text: str
    note: str = ""
    reads: int = 0  # The requests that followed it and passed without ado.


@dataclass
class RunDigest:
    folder: Path
    finding: Finding
    started: Event
    ended: Event
    chromium: str | None
    requests: int
    moments: list[Moment]
    moments_left_out: int


class Digest:
    def __init__(self) -> None:
        self.outcomes = Counter[str]()
        self.days: defaultdict[str, Counter[bool]] = defaultdict(Counter)  # Let through or not.
        self.hosts: defaultdict[str, HostTotals] = defaultdict(HostTotals)
        self.blocks = Counter[tuple[str, str, str]]()
        self.writes: deque[Exchange] = deque(maxlen=MOST_WRITES)
        self.rulings = Counter[tuple[str, str]]()
        self.downloads: deque[Event] = deque(maxlen=MOST_WRITES)
        self.runs: deque[RunDigest] = deque(maxlen=MOST_RUNS)
        self.run_count = self.write_count = self.writes_refused = self.download_count = 0

    def add(self, folder: Path, finding: Finding, events: list[Event], exchanges: list[Exchange]) -> None:
        for exchange in exchanges:
            self._count(exchange)
        downloads = [event for event in events if event["event"] == "download"]
        self.downloads += downloads
        self.download_count += len(downloads)
        last = {event["event"]: event for event in events}
        moments = _timeline(events, exchanges)
        self.run_count += 1
        self.runs.append(
            RunDigest(
                folder,
                finding,
                last.get("run_started", {}),
                last.get("run_ended", {}),
                last.get("browser_started", {}).get("chromium"),
                len(exchanges),
                moments[:MOST_MOMENTS],
                max(len(moments) - MOST_MOMENTS, 0),
            )
        )

    def _count(self, exchange: Exchange) -> None:
        url = exchange.parts
        host = self.hosts[url.origin.removeprefix("https://") if url.host else f"{url.scheme}:"]
        self.outcomes[exchange.outcome] += 1
        self.days[exchange.time[:10]][exchange.was_let_through] += 1
        if exchange.was_let_through:
            host.let_through += 1
            host.writes += exchange.outcome != "allowed"
            host.sent += exchange.request_size
            host.received += exchange.response_size or 0
            host.addresses.update(
                filter(None, [exchange.address, exchange.proxy and f"via {exchange.proxy}"])
            )
        else:
            host.refused += 1
        # A page's own reporting is held, and refused with nobody asked. It would bury the real writes.
        if exchange.decision == "blocked" or (exchange.approval, exchange.approver) == ("denied", BY_CORDON):
            self.blocks[exchange.method, exchange.url.partition("?")[0], exchange.reason] += 1
        elif exchange.decision == "held":
            self.writes.append(exchange)
            self.write_count += 1
            self.writes_refused += not exchange.was_let_through
            if exchange.approver:
                self.rulings[exchange.approver, exchange.ruling] += 1


def _timeline(events: list[Event], exchanges: Iterable[Exchange]) -> list[Moment]:
    by_seq = {exchange.seq: exchange for exchange in exchanges}
    start = datetime.fromisoformat(events[0]["time"]) if events else datetime.min
    moments: list[Moment] = []
    for event in events:
        exchange = by_seq.get(event["seq"]) if event["event"] == "request" else None
        if exchange and exchange.decision == "allowed" and not exchange.error and moments:
            moments[-1].reads += 1
            continue
        for kind, text, note in _of_exchange(exchange) if exchange else _of_event(event):
            seconds = (datetime.fromisoformat(event["time"]) - start).total_seconds()
            moments.append(Moment(seconds, kind, text, note or ""))
    return moments


def _of_exchange(exchange: Exchange) -> Iterator[tuple[str, str, str | None]]:
    ruling = f"{exchange.ruling} by {exchange.approver}" if exchange.approver else None
    kind = "failed" if exchange.error and exchange.outcome == "allowed" else exchange.outcome
    yield kind, f"{exchange.method} {exchange.url}", exchange.error or ruling or exchange.reason


def _of_event(event: Event) -> Iterator[tuple[str, str, str | None]]:
    match event:
        case {"event": "run_started"}:
            yield "start", "The run began", None
        case {"event": kind} if kind in CALLS:
            yield "action", describe_call(event), None
        case {"event": "step_failed", "where": where, "optional": True}:
            yield "skipped", where, event["error"]
        case {"event": "action", "decision": decision, "action": action}:
            yield decision, action, event.get("approver") and f"by {event['approver']}"
        case {"event": "download", "path": path, "size": size}:
            yield "download", Path(path).name, byte_size(size)
        case {"event": "run_ended", "status": status}:
            yield status, "The run ended", event.get("reason")
        case {"event": name} if name in _MOMENTS:
            kind, text, note = _MOMENTS[name]
            if event.get(text):
                yield kind, event[text], event.get(note)
