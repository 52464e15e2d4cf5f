"""All that the driver needs from the run around it. It sees no container, gate process or model."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from orchestrator.approval.gesture import Gesture
from orchestrator.clock import Clock
from proxy_addons.policy import Policy


@dataclass(frozen=True)
class Notice:
    """One line about what the gate did, for the agent."""

    text: str
    # True if the action did not do its work: its own write or navigation was refused, or got no answer.
    fails_action: bool = False


class Files(Protocol):
    """The browser's disk, which only the wire reaches."""

    download_folder: str  # Where Chromium is to put downloads, each named by its GUID.

    def fetch(self, guid: str, complete: asyncio.Event) -> AsyncIterator[bytes]:
        """A download's bytes as Chromium writes them, until `complete` is set and all are read."""

    async def put(self, path: Path) -> str:
        """Copy a file to the browser's disk under its own name, and return its path there."""


class Surroundings(Protocol):
    @property
    def policy(self) -> Policy: ...

    @property
    def clock(self) -> Clock:
        """Every time limit runs on this clock, which stands still while a write is held."""

    @property
    def has_masked(self) -> bool:
        """Whether the gate has masked a secret in any response, and so may have altered a download."""

    @property
    def seconds_idle(self) -> float:
        """Since a request was last under way."""

    async def permit(self, category: str, description: str, url: str) -> None:
        """Count an action and apply the job's `actions` for `url`. Raises `ActionError` to refuse."""

    def acting(self, gesture: Gesture) -> AbstractAsyncContextManager[None]:
        """Writes that arrive inside belong to `gesture`. Leaving waits until each has its outcome."""

    async def confirm_accepted(self, message: str) -> None:
        """Await this before accepting a `confirm()`: the request that follows is a write."""

    def refused(self, url: str, reason: str) -> None:
        """Put on the record a navigation or download that was refused before the gate saw it."""

    def failure(self, url: str) -> str | None:
        """Why the gate answered the latest request for `url` itself, if it did: a block, no connection."""

    def take_notices(self) -> list[Notice]:
        """What the gate refused or sent since the last call."""

    def take_requests(self) -> list[str]:
        """A line for each request since the last call."""

    def scrub(self, text: str) -> str:
        """`text` without the run's secrets. Everything read from a page passes through here."""

    def record(self, event: str, /, **fields: object) -> None:
        """Add an event to the audit log, which redacts it."""
