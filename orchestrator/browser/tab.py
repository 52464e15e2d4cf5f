"""One tab: its documents, and what its events say is under way. Nothing here waits for the page's scripts."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import CDPSession, Frame, Page, Request
from playwright.async_api import Error as PlaywrightError

from orchestrator.browser.pulse import Pulse
from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.world import DocumentGone, Handle, Refs, World, defuse, install_reader

BLANK = "about:blank"
MAX_CONSOLE_LINES = 200
PROBE_INTERVAL = 0.25
_PAGE_SCHEMES = ("http:", "https:", "about:", "blob:", "data:", "javascript:")

type Event = dict[str, Any]


@dataclass
class Activity:
    """What the tab has done since an action began."""

    navigating: set[str] = field(default_factory=set)  # Frame ids, as in `arrived`.
    arrived: set[str] = field(default_factory=set)
    was_aborted: bool = False  # A navigation ended with no new page: a download, or a 204.
    shows_error: bool = False  # The browser's own error page.
    opens_tab: bool = False
    file_chooser: tuple[CDPSession, int] | None = None
    refused_url: str | None = None
    script_error: str = ""


class Tab:
    def __init__(self, tab_id: str, page: Page, refs: Refs, surroundings: Surroundings, pulse: Pulse) -> None:
        self.id = tab_id
        self.page = page
        self.refs = refs
        self.scrub = surroundings.scrub
        self.title = ""
        self.address = page.url or BLANK  # Not scrubbed: for the policy, never for the agent.
        self.opener: Tab | None = None
        self.has_crashed = False
        self.activity = Activity()
        self.loading: set[str] = set()  # The ids of the frames whose documents are still loading.
        self.console: deque[str] = deque(maxlen=MAX_CONSOLE_LINES)
        self.requests_told: set[Request] = set()
        self.unread: tuple[str, World, str] | None = None  # The rest of a read that was cut, and its ref.
        self.interruptions: set[asyncio.Timeout] = set()
        self.session: CDPSession
        self.frame_id = ""
        self._surroundings = surroundings
        self._pulse = pulse
        self._dialog_url: str | None = None
        self._worlds: dict[str, World] = {}
        self._remote_sessions: dict[Frame, tuple[str, CDPSession]] = {}
        self._starts = 0
        self._starting = asyncio.Lock()
        page.on("crash", self._on_crash)

    @property
    def url(self) -> str:
        return defuse(self.scrub(self.address))

    @property
    def is_navigating(self) -> bool:
        return self.frame_id in self.activity.navigating

    @property
    def has_closed_itself(self) -> bool:
        browser = self.page.context.browser
        return self.page.is_closed() and browser is not None and browser.is_connected()

    @property
    def has_frames(self) -> bool:
        return len(self.page.frames) > 1

    async def attach(self) -> None:
        self.session = await self.page.context.new_cdp_session(self.page)
        self.frame_id = await self._follow(self.session)

    def begin_activity(self) -> None:
        self.activity = Activity(navigating=self.activity.navigating & {self.frame_id})

    def retire(self) -> None:
        for world in self._worlds.values():
            world.retire()
        self._worlds.clear()
        self.refs.forget_stale()
        self.activity.navigating.clear()
        self._pulse.beat()

    async def main(self) -> World:
        """The top document, once any navigation under way has brought it."""
        while True:
            await self._await_arrival()
            try:
                return await self.world_of(self.frame_id, None)
            except DocumentGone:
                if self.page.is_closed():
                    raise

    async def _await_arrival(self) -> None:
        """Some navigations end with no event. The browser holds calls back during one, so an answer tells."""
        starts_at_last_answer = None
        while self.is_navigating and not await self._pulse.within(
            PROBE_INTERVAL, lambda: not self.is_navigating
        ):
            with suppress(PlaywrightError):
                await self.session.send("Runtime.evaluate", {"expression": "0"})
            if starts_at_last_answer == self._starts:
                self._on_stopped({"frameId": self.frame_id})
            starts_at_last_answer = self._starts

    def has_world(self, frame_id: str) -> bool:
        return frame_id in self._worlds and not self._worlds[frame_id].is_gone

    async def world_of(self, frame_id: str, owner: Handle | None) -> World:
        async with self._starting:
            if self.has_world(frame_id):
                return self._worlds[frame_id]
            try:
                return await self._start(owner.world.session if owner else self.session, frame_id, owner)
            except DocumentGone:
                if owner is None:
                    raise
                return await self._start(await self._remote_session(frame_id), frame_id, owner)

    async def _start(self, session: CDPSession, frame_id: str, owner: Handle | None) -> World:
        # Listed before it starts, so that a navigation meanwhile retires it.
        world = self._worlds[frame_id] = World(self, session, frame_id, owner)
        try:
            await world.start()
        except BaseException:
            world.retire()
            raise
        if world.is_gone:
            raise DocumentGone
        return world

    async def _remote_session(self, frame_id: str) -> CDPSession:
        """The session of a frame that another process draws."""
        for frame in self.page.frames[1:]:
            if frame not in self._remote_sessions:
                with suppress(PlaywrightError):  # Playwright refuses for a frame in its parent's process.
                    session = await self.page.context.new_cdp_session(frame)
                    session.on("close", self._on_session_closed)
                    self._remote_sessions[frame] = (await self._follow(session), session)
        for known_id, session in self._remote_sessions.values():
            if known_id == frame_id:
                return session
        raise DocumentGone

    def _on_session_closed(self, session: CDPSession) -> None:
        remote = self._remote_sessions.items()
        self._remote_sessions = {frame: known for frame, known in remote if known[1] is not session}

    async def _follow(self, session: CDPSession) -> str:
        """Listen to a session's frames, and return the id of its top one."""
        session.on("Page.frameRequestedNavigation", self._on_requested)
        session.on("Page.frameStartedNavigating", self._on_started)
        session.on("Page.frameNavigated", self._on_navigated)
        session.on("Page.navigatedWithinDocument", self._on_moved_within)
        session.on("Page.frameStoppedLoading", self._on_stopped)
        session.on("Page.frameDetached", self._on_detached)
        session.on("Page.javascriptDialogOpening", self._on_dialog)
        session.on("Page.windowOpen", lambda event: self._on_window(event["url"]))
        session.on("Page.fileChooserOpened", lambda event: self._on_chooser(session, event))
        replies = await asyncio.gather(
            session.send("Target.getTargetInfo"),
            session.send("Page.enable"),
            session.send("Page.setInterceptFileChooserDialog", {"enabled": True}),
            install_reader(session),
        )
        return str(replies[0]["targetInfo"]["targetId"])

    def _on_requested(self, event: Event) -> None:
        if event["disposition"] != "currentTab":
            self._on_window(event["url"])
        elif not self._is_external(event["url"]) and event["url"].startswith("http"):
            self._on_started(event)

    def _on_started(self, event: Event) -> None:
        if not self._is_external(event["url"]):
            self._starts += event["frameId"] == self.frame_id
            self.activity.navigating.add(event["frameId"])

    def _on_window(self, url: str) -> None:
        self.activity.opens_tab |= not self._is_external(url)

    def _is_external(self, url: str) -> bool:
        if url.startswith(_PAGE_SCHEMES) or not url:
            return False
        self.activity.refused_url = url
        return True

    def _on_navigated(self, event: Event) -> None:
        frame = event["frame"]
        self._replace_document(frame["id"])
        self.loading.add(frame["id"])
        if "parentId" not in frame:
            self.title = ""
            self.activity.shows_error = "unreachableUrl" in frame
            self.address = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            self.record_navigation()

    def record_navigation(self) -> None:
        if self.address != BLANK:
            self._surroundings.record("navigation", url=self.address, tab=self.id)

    def _on_moved_within(self, event: Event) -> None:
        if event["frameId"] == self.frame_id:
            self.address = event["url"]
        if event["navigationType"] != "historyApi":
            self.end_navigation(event["frameId"])

    def _on_stopped(self, event: Event) -> None:
        self.loading.discard(event["frameId"])
        self.activity.was_aborted |= event["frameId"] in self.activity.navigating
        self.end_navigation(event["frameId"])

    def _on_detached(self, event: Event) -> None:
        self._replace_document(event["frameId"])

    def _replace_document(self, frame_id: str) -> None:
        if world := self._worlds.pop(frame_id, None):
            world.retire()
            if frame_id == self.frame_id:
                self._worlds.clear()
                self.refs.forget_stale()
        self.activity.arrived.add(frame_id)
        self.end_navigation(frame_id)

    def end_navigation(self, frame_id: str) -> None:
        self.activity.navigating.discard(frame_id)
        self._pulse.beat()

    def _on_dialog(self, event: Event) -> None:
        self._dialog_url = event["url"]

    async def dialog_url(self) -> str | None:
        """The address of the frame whose dialog is open, which Playwright does not pass on."""
        await self.session.send("Target.getTargetInfo")  # Its answer comes after the event.
        url, self._dialog_url = self._dialog_url, None
        return url

    def _on_chooser(self, session: CDPSession, event: Event) -> None:
        if "backendNodeId" in event:
            self.activity.file_chooser = (session, event["backendNodeId"])
            self._pulse.beat()

    def _on_crash(self, _: Page) -> None:
        self.has_crashed = True
        self.retire()
        self.interrupt()

    def interrupt(self) -> None:
        """End the calls that wait for this tab: it will never answer them."""
        for timeout in self.interruptions:
            if not timeout.expired():
                timeout.reschedule(0)
