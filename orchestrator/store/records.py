"""A run as the store remembers it."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from orchestrator.errors import Status
from orchestrator.outcome import Write


class Resolution(StrEnum):
    """What a person found on the site."""

    SENT = "sent"
    NOT_SENT = "not_sent"


class ApprovalState(StrEnum):
    WAITING = auto()
    APPROVED = auto()
    DENIED = auto()
    USED = auto()
    SUPERSEDED = auto()  # A later run of the same work item asked again, or sent a write.


OPEN_STATES = (ApprovalState.WAITING, ApprovalState.APPROVED)


@dataclass(frozen=True, kw_only=True)
class Run:
    id: str
    job: str
    item: str = ""
    key: str | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    dry_run: bool = False
    status: Status | None = None  # None until it ends, and for ever if it is killed
    reason: str | None = None
    started_at: datetime
    ended_at: datetime | None = None
    cost: float = 0.0
    run_dir: str
    host: str
    pid: int
    refused_for: str | None = None  # the earlier run that kept this one from starting
    resolution: Resolution | None = None
    resolved_by: str | None = None
    resolved_at: datetime | None = None
    cancelled_by: str | None = None
    writes: list[Write] = field(default_factory=list)
    alive: bool = False  # provably still going

    @property
    def has_sent(self) -> bool:
        return any(write.state.has_left for write in self.writes)
