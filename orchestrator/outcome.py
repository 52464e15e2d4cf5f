"""What a run reports: `result.json`, `run --json` and the value of `run_job`."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from orchestrator.errors import Status

RESULT_FORMAT = 1
BY_CORDON = "cordon"  # The approver of a write that was refused with nobody asked.


class WriteState(StrEnum):
    HELD = "held"
    APPROVED = "approved"
    SENDING = "sending"
    ANSWERED = "answered"
    UNCERTAIN = "uncertain"  # It left, and then came no answer, a 408 or a 5xx.
    DENIED = "denied"
    ABANDONED = "abandoned"  # The page gave up first, or the run ended.
    UNSENT = "unsent"  # It was approved, but no connection to the site could be made.
    DRY_RUN = "dry_run"

    @property
    def has_left(self) -> bool:
        return self in {WriteState.SENDING, WriteState.ANSWERED, WriteState.UNCERTAIN}


@dataclass
class Write:
    """One held request. Its URL and fields are redacted."""

    request_id: str
    method: str
    url: str
    fields: list[tuple[str, str]]
    state: WriteState = WriteState.HELD
    approver: str | None = None
    status: int | None = None
    reason: str | None = None


@dataclass
class Blocked:
    """Requests that the gate refused, with repeats counted."""

    method: str
    url: str
    reason: str
    count: int = 1


@dataclass(frozen=True)
class Download:
    path: Path
    sha256: str
    size: int


@dataclass
class Usage:
    turns: int = 0
    actions: int = 0
    pages: int = 0
    seconds: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float = 0.0  # US dollars


@dataclass(frozen=True, kw_only=True)
class Outcome:
    run_id: str
    status: Status
    inputs: dict[str, Any]
    result: Any = None
    summary: str | None = None
    reason: str | None = None
    writes: list[Write] = field(default_factory=list)
    blocked: list[Blocked] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    run_dir: Path
    seal: str | None = None  # The hash of the run's seal. Kept elsewhere, it shows a later rewrite.

    def to_json(self) -> str:
        import orjson

        return orjson.dumps({**asdict(self), "format": RESULT_FORMAT}, default=str).decode()
