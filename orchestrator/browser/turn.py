"""Whose turn it is on the page: the agent's, or one person's. Never both."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from orchestrator.errors import ActionError, CordonError


class Turn:
    def __init__(self) -> None:
        self.person: str | None = None
        self._next: str | None = None
        self._calls = 0  # Of the agent's, under way. One may lie within another.
        self._changed = asyncio.Event()
        self._was_disturbed = False
        self._ended_by: CordonError | None = None

    async def wait(self) -> None:
        """For as long as a person holds the page."""
        while self.person:
            if self._ended_by:
                raise self._ended_by
            await self._changed.wait()

    @asynccontextmanager
    async def agents(self) -> AsyncIterator[None]:
        """Waits for the agent's turn. Inside, nobody can take the page."""
        await self.wait()
        self._calls += 1
        try:
            yield
        finally:
            self._calls -= 1
            self._pass_on()

    async def take(self, person: str) -> None:
        """Returns once the agent's call under way has ended."""
        self._next = person
        self._pass_on()
        while not self.person:
            await self._changed.wait()

    def give_back(self) -> None:
        self.person = self._next = None
        self._announce()

    def end(self, cause: CordonError) -> None:
        """The run is over. A page that a person still holds is never given to the agent."""
        self._ended_by, self._next = cause, None
        self._announce()

    def take_disturbance(self) -> bool:
        was_disturbed, self._was_disturbed = self._was_disturbed, False
        return was_disturbed

    def check_undisturbed(self) -> None:
        """For a model, whose next call was meant for the page as it last saw it."""
        if self.take_disturbance():
            raise ActionError("Not done, since a person has used the page meanwhile. Read it again.")

    def _pass_on(self) -> None:
        if self._next and not self._calls:
            self.person, self._next, self._was_disturbed = self._next, None, True
            self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
