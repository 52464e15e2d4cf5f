"""The open tabs, and what pages do unasked: pop-ups, dialogs and console messages."""

import asyncio
import json
from collections.abc import Coroutine
from contextlib import suppress
from itertools import count
from typing import Any

from playwright.async_api import BrowserContext, ConsoleMessage, Dialog, Frame, Page, WebError
from playwright.async_api import Error as PlaywrightError

from orchestrator.browser.news import News
from orchestrator.browser.pulse import Pulse
from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.tab import BLANK, Tab
from orchestrator.browser.world import Refs, defuse
from orchestrator.errors import ActionError, RunEnded
from orchestrator.job.sections import Browser
from orchestrator.text import shorten
from proxy_addons.policy import Access, Verdict

MAX_TABS = 20
MAX_RECORDED_CONSOLE_MESSAGES = 500
MAX_MESSAGE = 500


class Tabs:
    def __init__(
        self,
        context: BrowserContext,
        surroundings: Surroundings,
        news: News,
        pulse: Pulse,
        options: Browser,
    ) -> None:
        self.refs = Refs()
        self.size = options.width, options.height
        self._locale = options.locale
        self.open: dict[str, Tab] = {}
        self.active: Tab
        self.arrivals: list[Tab | None] = []  # Each pop-up so far; None for one that was closed at once.
        self.keeps_console = True  # Not while a person types: a page may log each key.
        self._context = context
        self._surroundings = surroundings
        self._news = news
        self._pulse = pulse
        self._numbers = count(1)
        self._console_messages = 0
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_creating = False

    async def start(self) -> None:
        self._context.on("page", self._on_page)
        self._context.on("dialog", lambda dialog: self._spawn(self._answer(dialog)))
        self._context.on("console", self._on_console)
        self._context.on("weberror", self._on_error)
        self.active = (
            await self._attach(self._context.pages[0]) if self._context.pages else await self.create()
        )

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        for tab in self.open.values():
            tab.interrupt()

    def get(self, tab_id: str | None) -> Tab:
        if not tab_id:
            return self.active
        if tab_id not in self.open:
            raise ActionError(f"There is no tab {shorten(tab_id, 40)}. Open now: {', '.join(self.open)}.")
        return self.open[tab_id]

    async def create(self) -> Tab:
        self._is_creating = True
        try:
            page = await self._context.new_page()
        finally:
            self._is_creating = False
        tab = await self._attach(page)
        await self._resize(tab)
        return tab

    async def close(self, tab: Tab) -> None:
        """Close a tab, whatever state it is in. The last one gives way to an empty one."""
        if not self.open.keys() - {tab.id}:
            self.active = await self.create()
        self._forget(tab)
        await tab.page.close()

    async def replace(self, tab: Tab) -> Tab:
        successor = await self.create()
        if self.active is tab:
            self.active = successor
        await self.close(tab)
        return successor

    async def _attach(self, page: Page) -> Tab:
        tab = Tab(f"tab_{next(self._numbers)}", page, self.refs, self._surroundings, self._pulse)
        await tab.attach()
        if self._locale:  # Chromium's flag sets the language alone, not how scripts write dates and numbers.
            with suppress(PlaywrightError):  # A pop-up in its opener's process has it already.
                await tab.session.send("Emulation.setLocaleOverride", {"locale": self._locale})
        self.open[tab.id] = tab
        page.on("close", lambda _: self._forget(tab))
        return tab

    async def _resize(self, tab: Tab) -> None:
        """A pop-up may ask for any size, but every screenshot must have the same."""
        width, height = self.size
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        await tab.session.send("Emulation.setDeviceMetricsOverride", metrics)

    def _forget(self, tab: Tab) -> None:
        self.open.pop(tab.id, None)
        tab.retire()
        if self.active is tab and self.open:
            self.active = (
                tab.opener if tab.opener and tab.opener.id in self.open else [*self.open.values()][-1]
            )

    def _on_page(self, page: Page) -> None:
        if not self._is_creating:
            self._spawn(self._admit(page))

    async def _admit(self, page: Page) -> None:
        tab = None
        try:
            if refusal := self._refuse_popup(page.url):
                self._news.tell(f"A pop-up was closed: {refusal}")
                await page.close()
                return
            tab = await self._attach(page)
            tab.address = page.url or BLANK
            tab.opener = self._tab_of(await page.opener())
            tab.record_navigation()
            self._news.changes.append({"type": "tab_opened", "tab_id": tab.id})
            await self._resize(tab)
        finally:
            self.arrivals.append(tab)
            self._pulse.beat()

    def _refuse_popup(self, url: str) -> str | None:
        if len(self._context.pages) > MAX_TABS:
            return f"{MAX_TABS} tabs are open already. Close some."
        if url.startswith("http"):
            decision = self._surroundings.policy.decide_navigation(url)
            if decision.verdict is Verdict.BLOCKED:
                return decision.reason
        return None

    async def _answer(self, dialog: Dialog) -> None:
        if dialog.type == "beforeunload":
            await dialog.accept()
            return
        message = shorten(self._surroundings.scrub(dialog.message), MAX_MESSAGE)
        said = f"The page's {dialog.type} dialog said {json.dumps(message, ensure_ascii=False)}"
        if dialog.type == "confirm" and dialog.page and await self._asker_may_write(dialog.page):
            await self._surroundings.confirm_accepted(dialog.message)
            self._news.tell(f"{said} and was accepted.")
            await dialog.accept()
            return
        why = {
            "confirm": " and was dismissed, as this job may not write here",
            "prompt": " and was dismissed",
        }
        self._news.tell(f"{said}{why.get(dialog.type, '')}.")
        await dialog.dismiss()

    async def _asker_may_write(self, page: Page) -> bool:
        """Where it is unclear which frame asks, all that it could be must be on a `write` site."""
        url = await tab.dialog_url() if (tab := self._tab_of(page)) else None
        if url and url.startswith("http"):
            urls = [url]
        else:
            urls = [_address_of(frame) for frame in page.frames if url in (None, frame.url)] or [BLANK]
        sites = map(self._surroundings.policy.site_for, urls)
        return all(site and site.access is Access.WRITE for site in sites)

    def _on_console(self, message: ConsoleMessage) -> None:
        self._log(message.page, message.type, message.text)

    def _on_error(self, error: WebError) -> None:
        self._log(error.page, "error", f"Uncaught {error.error.message}")
        if tab := self._tab_of(error.page):
            tab.activity.script_error = defuse(shorten(" ".join(tab.scrub(error.error.message).split()), 200))

    def _log(self, page: Page | None, level: str, text: str) -> None:
        if not (self.keeps_console and (tab := self._tab_of(page))):
            return
        text = shorten(" ".join(tab.scrub(text).split()), MAX_MESSAGE)
        tab.console.append(f"{level}: {text}")
        self._console_messages += 1
        if self._console_messages <= MAX_RECORDED_CONSOLE_MESSAGES:
            self._surroundings.record("console", tab=tab.id, level=level, text=text)

    def _tab_of(self, page: Page | None) -> Tab | None:
        return next((tab for tab in self.open.values() if tab.page is page), None)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            with suppress(PlaywrightError, RunEnded):  # The page, or the whole run, is over already.
                await work

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _address_of(frame: Frame) -> str:
    is_blank = not frame.url.startswith("http")
    return _address_of(frame.parent_frame) if is_blank and frame.parent_frame else frame.url
