"""A fresh container, started before any run wants it. A run that takes it has it alone, and closes it."""

import asyncio
import contextlib
import secrets

from playwright.async_api import Browser as Connection
from playwright.async_api import Error as PlaywrightError

from orchestrator.browser.driver import attach
from orchestrator.job.sections import Browser
from orchestrator.sandbox.sandbox import Sandbox
from orchestrator.session.playwright_process import shared_playwright
from orchestrator.settings import Settings

HEAD_START = 0.2  # Seconds in which the run that took the last spare has the processors for its first page.
LIFETIME = 600.0  # Seconds, after which an unused spare gives way to one from the newest image.


class Spare:
    """Its gate refuses everything until a run gives it a policy."""

    def __init__(self, settings: Settings, browser: Browser) -> None:
        self.browser = browser
        self.sandbox = Sandbox(f"spare-{secrets.token_hex(8)}", settings, browser)
        self.connection = asyncio.create_task(self._connect())

    @property
    def is_sound(self) -> bool:
        if self.sandbox.link.closed.is_set():
            return False
        if not self.connection.done():
            return True
        return not self.connection.exception() and self.connection.result().is_connected()

    async def close(self) -> None:
        self.connection.cancel()
        await self.sandbox.close()
        [connection] = await asyncio.gather(self.connection, return_exceptions=True)
        if not isinstance(connection, BaseException):
            with contextlib.suppress(PlaywrightError):
                await connection.close()

    async def _connect(self) -> Connection:
        await self.sandbox.start(lambda _: None)
        return await attach(await shared_playwright(), self.sandbox.devtools_endpoint)


class Spares:
    """Keeps one ready, with the browser settings of the last run. Call `close` when no more will come."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._next: asyncio.TimerHandle | None = None
        self._closing: set[asyncio.Task[None]] = set()
        self.ready: Spare | None = None

    def prepare(self, browser: Browser) -> None:
        self._discard()
        self.ready = Spare(self._settings, browser)
        self._prepare_in(LIFETIME, browser)

    def take(self, browser: Browser) -> Spare | None:
        if not (spare := self.ready):
            return None
        if fits := spare.browser == browser and spare.is_sound:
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
