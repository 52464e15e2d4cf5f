"""A run's clock, which stands still while a person is being asked."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager


class Clock:
    def __init__(self) -> None:
        self._pauses = 0
        self._seconds_left: dict[asyncio.Timeout, float] = {}

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but paused time does not count."""
        async with asyncio.timeout(None if self._pauses else seconds) as timeout:
            self._seconds_left[timeout] = seconds
            try:
                yield
            finally:
                del self._seconds_left[timeout]

    @contextmanager
    def paused(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        self._pauses += 1
        for timeout in self._unexpired():
            if (deadline := timeout.when()) is not None:
                self._seconds_left[timeout] = deadline - loop.time()
                timeout.reschedule(None)
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                for timeout in self._unexpired():
                    timeout.reschedule(loop.time() + self._seconds_left[timeout])

    def _unexpired(self) -> list[asyncio.Timeout]:
        return [timeout for timeout in self._seconds_left if not timeout.expired()]


@contextmanager
def all_paused(clocks: Iterable[Clock]) -> Iterator[None]:
    with ExitStack() as stack:
        for clock in clocks:
            stack.enter_context(clock.paused())
        yield
