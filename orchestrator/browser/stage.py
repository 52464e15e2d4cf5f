"""The connected browser, and the limits within which every call to it runs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.browser.action import ACTION_PATIENCE, Action
from orchestrator.browser.devtools import Connection, DevToolsError
from orchestrator.browser.downloads import Downloads
from orchestrator.browser.news import News
from orchestrator.browser.permits import Permits
from orchestrator.browser.pulse import Pulse
from orchestrator.browser.recovery import recover
from orchestrator.browser.surroundings import Files, Surroundings
from orchestrator.browser.tab import Tab
from orchestrator.browser.tabs import Tabs
from orchestrator.browser.turn import Turn
from orchestrator.errors import ActionError, BrowserGone, CordonError
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.job import Plan

LAST_WORDS = 1.0  # For a call to tell by itself what has ended the run.


class Stage:
    def __init__(
        self,
        connection: Connection,
        surroundings: Surroundings,
        plan: "Plan",
        files: Files,
        download_dir: Path,
    ) -> None:
        self.time_limit = plan.limits.action_time
        self.patience = ACTION_PATIENCE  # For the requests that an action starts.
        self.surroundings = surroundings
        self.permits = Permits(plan, surroundings)
        self.news = News(surroundings)
        self.turn = Turn()
        self.pulse = Pulse(surroundings.clock)
        self.browser = connection.browser
        self.version = ""  # Chromium's.
        self.tabs = Tabs(self.browser, surroundings, self.news, self.pulse, plan.browser)
        self.downloads = Downloads(
            self.browser, plan, files, download_dir, surroundings, self.news, self.pulse
        )
        self._connection = connection
        self._ended_by: CordonError | None = None

    async def start(self) -> None:
        self.browser.on_close = self.tabs.stop
        try:
            about, *_ = await asyncio.gather(
                self.browser.send("Browser.getVersion"), self.downloads.start(), self.tabs.start()
            )
        except DevToolsError as error:
            self.check_connection()
            raise BrowserGone(f"The browser did not start: {error}.") from error
        self.version = about["product"].rpartition("/")[2]

    async def close(self) -> None:
        self.tabs.stop()
        await self.downloads.stop()

    def cut_short(self, cause: CordonError) -> None:
        """The run has ended, so the calls under way need not wait out their time."""
        self._ended_by = cause
        for tab in self.tabs.open.values():
            tab.interrupt(after=LAST_WORDS)

    async def act(
        self, tab_id: str | None, work: Callable[[Action], Awaitable[object]], extra_time: float = 0
    ) -> Action:
        """Do `work` on a tab, then wait for any download that it began."""
        async with self.on(tab_id, extra_time) as tab:
            self.news.hear_gate()
            # What failed before is still told, but is not this action's failure.
            self.news.has_failed = False
            self.downloads.page_url = tab.address
            action = Action(tab, self)
            await work(action)
        await self.downloads.finish()
        return action

    @asynccontextmanager
    async def on(self, tab_id: str | None, extra_time: float = 0) -> AsyncIterator[Tab]:
        """Use a tab within the time limit. Whatever goes wrong, a working tab is left for the next call."""
        async with self.turn.agents(), self._on(tab_id, extra_time) as tab:
            yield tab

    @asynccontextmanager
    async def _on(self, tab_id: str | None, extra_time: float) -> AsyncIterator[Tab]:
        self.check_connection()
        tab = self.tabs.get(tab_id)
        try:
            if not self.tabs.open:
                tab = self.tabs.active = await self.tabs.create()
            if tab.has_crashed:
                raise TimeoutError
            async with (
                self.surroundings.clock.timeout(self.time_limit + extra_time),
                asyncio.timeout(None) as interruption,
            ):
                tab.interruptions.add(interruption)
                try:
                    yield tab
                finally:
                    tab.interruptions.discard(interruption)
        except TimeoutError:
            raise ActionError(await self._recover(tab)) from None
        except (DevToolsError, ActionError) as error:
            self.check_connection()
            if tab.has_crashed:
                raise ActionError(await self._recover(tab)) from None
            if isinstance(error, ActionError):
                raise
            cause = shorten(tab.scrub(str(error).partition("\n")[0]), 200)
            raise ActionError(
                f"The browser could not do that ({cause}). Read the page, then try again."
            ) from error

    def check_connection(self) -> None:
        if self._connection.fault:
            raise BrowserGone(f"The browser sent a message that makes no sense ({self._connection.fault!r}).")
        if self.browser.is_closed:
            raise BrowserGone("The browser has stopped.")

    async def _recover(self, tab: Tab) -> str:
        self.check_connection()
        if self._ended_by:
            tab.session.tell("Page.stopLoading")
            raise self._ended_by
        return await recover(tab, self.tabs, self.time_limit)
