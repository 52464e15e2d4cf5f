"""One tab: its documents, and what its events say is under way. Nothing here waits for the page's scripts."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from orchestrator.browser.devices import Keyboard, Mouse
from orchestrator.browser.devtools import DevToolsError, Message, Session
from orchestrator.browser.frames import BLANK, Frames
from orchestrator.browser.pulse import Pulse
from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.world import DocumentGone, Handle, Refs, World, defuse
from orchestrator.errors import ActionError

MAX_CONSOLE_LINES = 200
PROBE_INTERVAL = 0.25
_NO_DOCUMENT_YET = ("", ":")
_PAGE_SCHEMES = ("http:", "https:", "about:", "blob:", "data:", "javascript:")


@dataclass
class Activity:
    """What the tab has done since an action began."""

    navigating: set[str] = field(default_factory=set)  # Frame ids, as in `arrived`.
    arrived: set[str] = field(default_factory=set)
    was_aborted: bool = False  # A navigation ended with no new page: a download, or a 204.
    shows_error: bool = False  # The browser's own error page.
    error: str = ""  # Its name for what went wrong, where it gives one.
    opens_tab: bool = False
    file_chooser: tuple[Session, int] | None = None
    refused_url: str | None = None
    script_error: str = ""


class Tab:
    def __init__(
        self, tab_id: str, session: Session, refs: Refs, surroundings: Surroundings, pulse: Pulse
    ) -> None:
        self.id = tab_id
        self.session = session
        self.sessions: list[Session] = []  # With those of the frames that other processes draw.
        self.frame_id: str = session.target["targetId"]
        self.frames = Frames(self.frame_id)
        self.keyboard = Keyboard(session)
        self.mouse = Mouse(session, self.keyboard)
        self.refs = refs
        self.scrub = surroundings.scrub
        self.title = ""
        self.address = BLANK  # Not scrubbed: for the policy, never for the agent.
        self.opener: Tab | None = None
        self.has_document = False
        self.has_stopped = False  # Its first navigation has ended, with or without a document.
        self.activity = Activity()
        self.loading: set[str] = set()  # The ids of the frames whose documents are still loading.
        self.console: deque[str] = deque(maxlen=MAX_CONSOLE_LINES)
        self.unread: tuple[str, World, str] | None = None  # The rest of a read that was cut, and its ref.
        self.interruptions: set[asyncio.Timeout] = set()
        self._surroundings = surroundings
        self._pulse = pulse
        self._worlds: dict[str, World] = {}
        self._starts = 0
        self._starting = asyncio.Lock()

    @property
    def url(self) -> str:
        return defuse(self.scrub(self.address))

    @property
    def is_navigating(self) -> bool:
        return self.frame_id in self.activity.navigating

    @property
    def is_closed(self) -> bool:
        return self.session.is_closed

    @property
    def has_crashed(self) -> bool:
        return self.session.has_crashed

    @property
    def has_frames(self) -> bool:
        return self.frames.has_children(self.frame_id)

    async def catch_up(self, session: Session) -> None:
        """A blank tab and a sandboxed `srcdoc` frame have their documents before any event can tell."""
        tree = (await session.send("Page.getFrameTree"))["frameTree"]
        if not self.has_document and tree["frame"]["url"] not in _NO_DOCUMENT_YET:
            self._on_navigated(tree)
        self.frames.learn(tree)

    async def first_document(self) -> bool:
        """False if the tab closes without one."""
        await self._pulse.until(lambda: self.has_document or self.is_closed)
        return not self.is_closed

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
                if self.is_closed or self.has_crashed:
                    raise

    async def _await_arrival(self) -> None:
        """Some navigations end with no event. The browser holds calls back during one, so an answer tells."""
        starts_at_last_answer = None
        while self.is_navigating and not await self._pulse.within(
            PROBE_INTERVAL, lambda: not self.is_navigating
        ):
            with suppress(DevToolsError):
                await self.session.send("Runtime.evaluate", {"expression": "0"})
            if starts_at_last_answer == self._starts:
                self._on_stopped({"frameId": self.frame_id})
            starts_at_last_answer = self._starts

    async def loads_script(self) -> bool:
        """Whether the top document has asked for a script, and has had no answer yet."""
        resources = (await self.session.send("Page.getResourceTree"))["frameTree"]["resources"]
        return any(
            each["type"] == "Script" and not (each["mimeType"] or each.get("failed") or each.get("canceled"))
            for each in resources
        )

    def has_world(self, frame_id: str) -> bool:
        return frame_id in self._worlds and not self._worlds[frame_id].is_gone

    async def world_of(self, frame_id: str, owner: Handle | None) -> World:
        async with self._starting:
            if self.has_world(frame_id):
                return self._worlds[frame_id]
            # A frame that another process draws is a target of its own, under the frame's id.
            own = (session for session in self.sessions if session.target["targetId"] == frame_id)
            session = next(own, owner.world.session if owner else self.session)
            if owner and session.has_crashed:
                raise ActionError("The frame has crashed. Reload the page.")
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

    def follow(self, session: Session) -> None:
        """Listen to the frames of this tab's own session, or of one that lies within it."""
        self.sessions.append(session)
        if session is not self.session:
            session.on_close = lambda: self.sessions.remove(session)
        session.on(
            "Page.frameAttached", lambda event: self.frames.attach(event["frameId"], event["parentFrameId"])
        )
        session.on("Page.frameRequestedNavigation", self._on_requested)
        session.on("Page.frameStartedNavigating", self._on_started)
        session.on("Page.frameNavigated", self._on_navigated)
        session.on("Page.documentOpened", self._on_written)
        session.on("Page.navigatedWithinDocument", self._on_moved_within)
        session.on("Page.frameStoppedLoading", self._on_stopped)
        session.on("Page.frameDetached", self._on_detached)
        session.on("Page.windowOpen", lambda event: self._on_window(event["url"]))
        session.on("Page.fileChooserOpened", lambda event: self._on_chooser(session, event))
        session.on("Inspector.targetCrashed", lambda _: self._on_crash(session))
        session.tell("Page.enable")
        session.tell("Runtime.enable")
        session.tell("Page.setInterceptFileChooserDialog", {"enabled": True})

    def _on_requested(self, event: Message) -> None:
        if event["disposition"] != "currentTab":
            self._on_window(event["url"])
        elif not self._is_external(event["url"]) and event["url"].startswith("http"):
            self._on_started(event)

    def _on_started(self, event: Message) -> None:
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

    def _on_navigated(self, event: Message) -> None:
        frame = event["frame"]
        self._replace_document(frame["id"])
        self.loading.add(frame["id"])
        self.frames.arrive(frame["id"], frame["url"])
        if frame["id"] == self.frame_id:
            self.has_document = True
            self.title = ""
            self.activity.shows_error = "unreachableUrl" in frame
            self.address = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
            if self.address != BLANK:
                self._surroundings.record("navigation", url=self.address, tab=self.id)

    def _on_written(self, _: Message) -> None:
        self.has_document = True  # A pop-up's opener may write it before any navigation has ended.
        self._pulse.beat()

    def _on_moved_within(self, event: Message) -> None:
        if event["frameId"] == self.frame_id:
            self.address = event["url"]
        if event["navigationType"] != "historyApi":
            self.end_navigation(event["frameId"])

    def _on_stopped(self, event: Message) -> None:
        self.has_stopped = True
        self.loading.discard(event["frameId"])
        self.activity.was_aborted |= event["frameId"] in self.activity.navigating
        self.end_navigation(event["frameId"])

    def _on_detached(self, event: Message) -> None:
        if event["reason"] == "remove":  # Else it has only moved to another process.
            self.frames.remove(event["frameId"])
            self.loading.discard(event["frameId"])
            self._replace_document(event["frameId"])

    def _replace_document(self, frame_id: str) -> None:
        if world := self._worlds.get(frame_id):
            world.retire()
            self._worlds = {key: each for key, each in self._worlds.items() if not each.is_gone}
            self.refs.forget_stale()
        self.activity.arrived.add(frame_id)
        self.end_navigation(frame_id)

    def end_navigation(self, frame_id: str) -> None:
        self.activity.navigating.discard(frame_id)
        self._pulse.beat()

    def _on_chooser(self, session: Session, event: Message) -> None:
        if "backendNodeId" in event:
            self.activity.file_chooser = (session, event["backendNodeId"])
            self._pulse.beat()

    def _on_crash(self, session: Session) -> None:
        if session is self.session:
            self.retire()
            self.interrupt()
        else:
            self._replace_document(session.target["targetId"])

    def interrupt(self, after: float = 0) -> None:
        """End the calls that wait for this tab: it will never answer them."""
        for timeout in self.interruptions:
            if not timeout.expired():
                timeout.reschedule(asyncio.get_running_loop().time() + after)
