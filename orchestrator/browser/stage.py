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
from orchestrator.browser.surroundings import Files, Surroundings
from orchestrator.browser.tab import Tab
from orchestrator.browser.tabs import Tabs
from orchestrator.browser.turn import Turn
from orchestrator.errors import ActionError, BrowserGone
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.job import Plan

SIGN_OF_LIFE = 1.0
REPLACEMENT_LIMIT = 10.0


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
        """Bring back a tab that did not answer in time, and say what became of it."""
        self.check_connection()
        was_loading = tab.is_navigating
        if not tab.has_crashed:
            await self._answers(tab, "Page.stopLoading")
            tab.activity.navigating.clear()
            if await self._is_alive(tab):
                cause = "The site did not answer" if was_loading else "The page did not finish"
                return (
                    f"{cause} within {self.time_limit:g} seconds, and loading was stopped. "
                    "Read the page, or try again later. The job can raise `limits.action_time`."
                )
            if await self._answers(tab, "Runtime.terminateExecution") and await self._is_alive(tab):
                return (
                    f"The page's script ran for {self.time_limit:g} seconds and was stopped. "
                    "Reload the page before you rely on it."
                )
        cause = "crashed" if tab.has_crashed else f"stopped answering for {self.time_limit:g} seconds"
        try:
            successor = await asyncio.wait_for(self.tabs.replace(tab), REPLACEMENT_LIMIT)
        except (DevToolsError, TimeoutError) as error:
            raise BrowserGone("The browser has stopped answering.") from error
        return (
            f"{tab.id} {cause} at {shorten(tab.url, 200)}. The empty {successor.id} has taken its place: "
            "navigate again."
        )

    async def _is_alive(self, tab: Tab) -> bool:
        # Twice, with a turn of the page's timers between: a loop on a timer starts again at once.
        pause = {"expression": "new Promise((done) => setTimeout(done, 50))", "awaitPromise": True}
        return await self._answers(tab, "Runtime.evaluate", pause) and await self._answers(
            tab, "Runtime.evaluate", {"expression": "0"}
        )

    async def _answers(self, tab: Tab, method: str, parameters: dict[str, object] | None = None) -> bool:
        try:
            await asyncio.wait_for(tab.session.send(method, parameters), SIGN_OF_LIFE)
        except TimeoutError:
            return False
        except DevToolsError:
            return not tab.is_closed
        return True
