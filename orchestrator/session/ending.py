"""Why a run stopped short. Any part of it may say so, and the first to do so is heard."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from orchestrator.errors import CordonError


class Ending:
    def __init__(self) -> None:
        self.cause: CordonError | None = None
        self._has_come = asyncio.Event()

    def end(self, cause: CordonError) -> CordonError:
        self.cause = self.cause or cause
        self._has_come.set()
        return self.cause

    def check(self) -> None:
        if self.cause:
            raise self.cause

    async def wait(self) -> CordonError:
        await self._has_come.wait()
        assert self.cause
        return self.cause

    async def cutting_short[T](self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work`, which is cancelled if the run ends first."""
        working, ended = asyncio.create_task(work), asyncio.create_task(self.wait())
        try:
            await asyncio.wait([working, ended], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ended.cancel()
            working.cancel()
            await asyncio.wait([working])
        if self.cause and not working.cancelled():
            working.exception()  # Whatever it ran into came of the ending.
        self.check()
        return working.result()
