"""The open tabs. The browser holds each new tab and frame still until it has been prepared here."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from itertools import count
from typing import Any

from orchestrator.browser.chatter import Chatter
from orchestrator.browser.devtools import DevToolsError, Message, Session
from orchestrator.browser.frames import BLANK
from orchestrator.browser.news import News
from orchestrator.browser.pulse import Pulse
from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.tab import Tab
from orchestrator.browser.world import Refs, page_script, reader_script
from orchestrator.errors import ActionError, RunEnded
from orchestrator.job.sections import Browser
from orchestrator.text import shorten
from proxy_addons.policy import Verdict

MAX_TABS = 20
EMPTY_POPUP_GRACE = 5.0  # For its download to be announced, or its opener to fill it.
_HOLD_NEW_TARGETS = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}


class Tabs:
    def __init__(
        self, browser: Session, surroundings: Surroundings, news: News, pulse: Pulse, options: Browser
    ) -> None:
        self.refs = Refs()
        self.size = options.width, options.height
        self.open: dict[str, Tab] = {}
        self.active: Tab
        self.arrivals: list[str | None] = []  # Each pop-up's id, open or not. None if it was refused.
        self.chatter = Chatter(surroundings, news, self._spawn)
        self._browser = browser
        self._locale = options.locale
        self._surroundings = surroundings
        self._news = news
        self._pulse = pulse
        self._by_target: dict[str, Tab] = {}  # Also those that show no document yet.
        self._scripts: list[Message] = [{"source": page_script("tracker")}, reader_script()]
        self._numbers = count(1)
        self._tasks: set[asyncio.Task[None]] = set()
        self._is_creating = True

    async def start(self) -> None:
        self._browser.on_child = self._on_page
        self._browser.on("Target.detachedFromTarget", lambda _: self._set_locale(self._sessions))
        self._browser.on("Browser.downloadWillBegin", self._on_download)
        await self._browser.send("Target.setAutoAttach", {**_HOLD_NEW_TARGETS, "filter": [{"type": "page"}]})
        await self._pulse.until(lambda: self._by_target or self._browser.is_closed)
        self._is_creating = False
        self.active = await self._list(next(iter(self._by_target), ""))

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        for tab in self.open.values():
            tab.interrupt()
        self._pulse.beat()

    def get(self, tab_id: str | None) -> Tab:
        if not tab_id:
            return self.active
        if tab_id not in self.open:
            raise ActionError(f"There is no tab {shorten(tab_id, 40)}. Open now: {', '.join(self.open)}.")
        return self.open[tab_id]

    async def create(self) -> Tab:
        self._is_creating = True
        try:
            created = await self._browser.send("Target.createTarget", {"url": BLANK})
        finally:
            self._is_creating = False
        return await self._list(created["targetId"])

    async def close(self, tab: Tab) -> None:
        """Close a tab, whatever state it is in. The last one gives way to an empty one."""
        if not self.open.keys() - {tab.id}:
            self.active = await self.create()
        self._discard(tab)

    async def replace(self, tab: Tab) -> Tab:
        successor = await self.create()
        if self.active is tab:
            self.active = successor
        await self.close(tab)
        return successor

    async def add_script(self, source: str) -> None:
        """Run it in every later document, before the page's own scripts."""
        self._scripts.append(script := {"source": source})
        await asyncio.gather(
            *(each.send("Page.addScriptToEvaluateOnNewDocument", script) for each in self._sessions)
        )

    @property
    def _sessions(self) -> list[Session]:
        return [session for tab in self._by_target.values() for session in tab.sessions]

    def _on_page(self, session: Session) -> None:
        tab = Tab(f"tab_{next(self._numbers)}", session, self.refs, self._surroundings, self._pulse)
        tab.opener = self._by_target.get(session.target.get("openerId", ""))
        is_first = not self._by_target
        self._by_target[tab.frame_id] = tab
        session.on_close = lambda: self._forget(tab)
        if not is_first:  # A pop-up may ask for any size, but every screenshot must have the same.
            metrics = {"width": self.size[0], "height": self.size[1], "deviceScaleFactor": 1, "mobile": False}
            session.tell("Emulation.setDeviceMetricsOverride", metrics)
            # Else a pop-up's fields would hear of no focus until it is clicked.
            session.tell("Emulation.setFocusEmulationEnabled", {"enabled": True})
        self._prepare(tab, session)
        if tab.opener or not self._is_creating:
            self._spawn(self._admit(tab, is_one_too_many=len(self._by_target) > MAX_TABS))
        self._pulse.beat()

    def _prepare(self, tab: Tab, session: Session) -> None:
        if session.target["type"] in {"page", "iframe"}:  # A worker is only let go.
            self._spawn(tab.catch_up(session))
            tab.follow(session)
            self.chatter.follow(tab, session)
            for script in self._scripts:
                session.tell("Page.addScriptToEvaluateOnNewDocument", script)
            if self._locale:
                self._keep_locale(session)
            session.on_child = lambda child: self._prepare(tab, child)
            session.tell("Target.setAutoAttach", _HOLD_NEW_TARGETS)
        session.tell("Runtime.runIfWaitingForDebugger")

    def _keep_locale(self, session: Session) -> None:
        """Chromium's flag sets the language, not how scripts write dates and numbers.

        That is set for a whole process, by the first session to ask, and undone when that session leaves.
        """
        self._set_locale([session])
        session.on("Page.frameStartedNavigating", lambda _: self._set_locale([session]))
        for event in "Page.loadEventFired", "Target.detachedFromTarget":
            session.on(event, lambda _: self._set_locale(self._sessions))

    def _set_locale(self, sessions: list[Session]) -> None:
        for session in sessions if self._locale else ():
            session.tell("Emulation.setLocaleOverride", {"locale": self._locale})

    async def _list(self, target_id: str) -> Tab:
        tab = self._by_target.get(target_id)
        if not tab or not await tab.first_document():
            raise DevToolsError("the tab closed as it opened")
        self.open[tab.id] = tab
        return tab

    async def _admit(self, tab: Tab, *, is_one_too_many: bool) -> None:
        if not is_one_too_many and not await self._gets_document(tab):
            return
        refusal = f"{MAX_TABS} tabs are open already. Close some." if is_one_too_many else self._refusal(tab)
        if refusal:
            self._news.tell(f"A pop-up was closed: {refusal}")
            self._discard(tab)
        else:
            self.open[tab.id] = tab
            self._news.changes.append({"type": "tab_opened", "tab_id": tab.id})
        self._announce(None if refusal else tab.id)

    async def _gets_document(self, popup: Tab) -> bool:
        """One that gets none, as after a 204, would stay unseen and count against the limit."""
        await self._pulse.until(lambda: popup.has_document or popup.has_stopped or popup.is_closed)
        if popup.is_closed or not popup.has_document:
            self._announce(popup.id)
            if not await self._pulse.within(
                EMPTY_POPUP_GRACE, lambda: popup.has_document or popup.is_navigating or popup.is_closed
            ):
                self._discard(popup)
        return await popup.first_document()

    def _announce(self, arrival: str | None) -> None:
        self.arrivals.append(arrival)
        self._pulse.beat()

    def _refusal(self, popup: Tab) -> str | None:
        if popup.address.startswith("http"):
            decision = self._surroundings.policy.decide_navigation(popup.address)
            if decision.verdict is Verdict.BLOCKED:
                return decision.reason
        return None

    def _on_download(self, event: Message) -> None:
        """A tab that was opened only for a download would stay for ever, unseen."""
        if (tab := self._by_target.get(event["frameId"])) and not tab.has_document:
            self._discard(tab)

    def _discard(self, tab: Tab) -> None:
        self._forget(tab)
        self._browser.tell("Target.closeTarget", {"targetId": tab.frame_id})

    def _forget(self, tab: Tab) -> None:
        self._by_target.pop(tab.frame_id, None)
        was_open = self.open.pop(tab.id, None)
        tab.retire()
        if was_open and self.active is tab and self.open:
            self.active = (
                tab.opener if tab.opener and tab.opener.id in self.open else [*self.open.values()][-1]
            )

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            with suppress(DevToolsError, RunEnded):  # The page, or the whole run, is over already.
                await work

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
