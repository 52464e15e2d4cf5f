"""The connected browser, and the limits within which every call to it runs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from playwright.async_api import Browser
from playwright.async_api import Error as PlaywrightError

from orchestrator.browser.action import ACTION_PATIENCE, Action
from orchestrator.browser.downloads import Downloads
from orchestrator.browser.news import News
from orchestrator.browser.permits import Permits
from orchestrator.browser.pulse import Pulse
from orchestrator.browser.surroundings import Files, Surroundings
from orchestrator.browser.tab import Tab
from orchestrator.browser.tabs import Tabs
from orchestrator.browser.turn import Turn
from orchestrator.browser.world import page_script
from orchestrator.errors import ActionError, BrowserGone
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.job import Plan

SIGN_OF_LIFE = 1.0
REPLACEMENT_LIMIT = 10.0


class Stage:
    def __init__(
        self, browser: Browser, surroundings: Surroundings, plan: "Plan", files: Files, download_dir: Path
    ) -> None:
        self.time_limit = plan.limits.action_time
        self.patience = ACTION_PATIENCE  # For the requests that an action starts.
        self.surroundings = surroundings
        self.permits = Permits(plan, surroundings)
        self.news = News(surroundings)
        self.turn = Turn()
        self._browser = browser
        self.pulse = Pulse(surroundings.clock)
        self.tabs = Tabs(browser.contexts[0], surroundings, self.news, self.pulse, plan.browser)
        self.downloads = Downloads(plan, files, download_dir, surroundings, self.news, self.pulse)

    async def start(self) -> None:
        self._browser.on("disconnected", lambda _: self.tabs.stop())
        await asyncio.gather(
            self._browser.contexts[0].add_init_script(page_script("tracker")),
            self.tabs.start(),
            self.downloads.start(self._browser),
        )

    async def close(self) -> None:
        self.tabs.stop()
        await self.downloads.stop()
        with suppress(PlaywrightError, TimeoutError):
            await asyncio.wait_for(self._browser.close(), SIGN_OF_LIFE)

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
        self._check_connection()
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
        except (PlaywrightError, ActionError) as error:
            self._check_connection()
            if tab.has_crashed:
                raise ActionError(await self._recover(tab)) from None
            if isinstance(error, ActionError):
                raise
            cause = shorten(tab.scrub(error.message.partition("\n")[0]), 200)
            raise ActionError(
                f"The browser could not do that ({cause}). Read the page, then try again."
            ) from error

    def _check_connection(self) -> None:
        if not self._browser.is_connected():
            raise BrowserGone("The browser has stopped.")

    async def _recover(self, tab: Tab) -> str:
        """Bring back a tab that did not answer in time, and say what became of it."""
        self._check_connection()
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
        except (PlaywrightError, TimeoutError) as error:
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
        except PlaywrightError:
            return not tab.page.is_closed()
        return True
