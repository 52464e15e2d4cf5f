"""A fresh container, started before any run wants it. A run that takes it has it alone, and closes it."""

import asyncio
import secrets

from orchestrator.job.sections import Browser
from orchestrator.sandbox.sandbox import Sandbox
from orchestrator.settings import Settings

HEAD_START = 0.2  # Seconds in which the run that took the last spare has the processors for its first page.
LIFETIME = 600.0  # Seconds, after which an unused spare gives way to one from the newest image.


class Spares:
    """Keeps one ready, with the browser settings of the last run. Call `close` when no more will come.

    A spare's gate refuses everything until a run gives it a policy.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._next: asyncio.TimerHandle | None = None
        self._closing: set[asyncio.Task[None]] = set()
        self.ready: Sandbox | None = None

    def prepare(self, browser: Browser) -> None:
        self._discard()
        self.ready = Sandbox(f"spare-{secrets.token_hex(8)}", self._settings, browser)
        self.ready.launch(lambda _: None)
        self._prepare_in(LIFETIME, browser)

    def take(self, browser: Browser) -> Sandbox | None:
        if not (spare := self.ready):
            return None
        if fits := spare.browser == browser and not spare.has_failed:
            self.ready = None
        self._discard()
        self._prepare_in(HEAD_START, browser)
        return spare if fits else None

    async def close(self) -> None:
        self._discard()
        await asyncio.gather(*self._closing)

    def _prepare_in(self, seconds: float, browser: Browser) -> None:
        self._next = asyncio.get_running_loop().call_later(seconds, self.prepare, browser)

    def _discard(self) -> None:
        if self._next:
            self._next.cancel()
        if self.ready:
            self._closing.add(closing := asyncio.create_task(self.ready.close()))
            closing.add_done_callback(self._closing.discard)
        self.ready = None
