"""Waiting for the browser's events to bring something about."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from orchestrator.clock import Clock


class Pulse:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._event = asyncio.Event()

    def beat(self) -> None:
        """Say that something changed."""
        self._event.set()
        self._event.clear()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._event.wait()

    async def within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Whether `condition` came to hold in time."""
        with suppress(TimeoutError):
            async with self._clock.timeout(seconds):
                await self.until(condition)
        return bool(condition())
