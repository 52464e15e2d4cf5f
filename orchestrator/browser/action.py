"""One action on one tab: telling the gate about it, waiting for what it caused, and saying what changed."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from orchestrator.approval.gesture import Entry, Gesture
from orchestrator.browser.tab import Tab
from orchestrator.browser.world import DocumentGone, Handle, World
from orchestrator.errors import ActionError
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.browser.stage import Stage

# Seconds after which a request that has not finished is taken for a long poll, and only mentioned.
ACTION_PATIENCE = 5.0
LOAD_PATIENCE = 2.0
# The browser announces a download shortly after it gives up the navigation that led to it.
DOWNLOAD_ANNOUNCEMENT = 0.3
AMBIENT_ANSWER = 0.5
MAX_FRAMES_TOLD = 4
MAX_SUMMARY = 3800  # The SDK cuts an action's text at 4,096 characters.
STILL_WAITING = "The page is still waiting for"

type Report = dict[str, Any]


class Action:
    def __init__(self, tab: Tab, stage: "Stage") -> None:
        self.tab = tab
        self.stage = stage
        self.tabs = stage.tabs
        self.surroundings = stage.surroundings
        self.news = stage.news
        self.pulse = stage.pulse
        self.downloads = stage.downloads
        self.notes: list[str] = []
        self.lines: list[str] = []
        self.status = 0  # Of the document that the tab shows.
        self.scroll: str | None = None
        self.has_navigated = False
        self.has_mutated = False
        self.watched: list[World] = []  # The documents that were told of the action, innermost first.
        self._address = tab.address
        self._downloads_before = len(self.downloads.begun)
        self._expects_download = False
        self._shows_popup = False
        self._is_on_button = False

    def resolve(self, ref: str) -> Handle:
        return self.tabs.refs.resolve(ref, self.tab)

    def watch(self, world: World) -> None:
        if world not in self.watched:
            self.watched = sorted([*self.watched, world], key=lambda watched: -watched.depth)

    async def watch_page(self) -> Report:
        """Begin an action that aims at no element."""
        world = await self.tab.main()
        subject: Report = await world.call("begin")
        self.watch(world)
        return subject

    async def watch_from(self, world: World) -> None:
        """Watch a document that has been told of the action, and those around it, which it may set going."""
        self.watch(world)
        while world.owner:
            world = world.owner.world
            await world.call("begin")
            self.watch(world)

    @asynccontextmanager
    async def performing(
        self, subject: Report, *, scrolls: bool = False, is_text: bool = False
    ) -> AsyncIterator[None]:
        """Give the page input inside. `subject` is what the reader said when the action began."""
        await self.stage.permits.require(self.watched)
        entries = tuple(Entry(*entry) for entry in subject.get("entries", ()))
        gesture = Gesture(self.tab.address, subject.get("control", ""), entries, self._is_ambient)
        popups_before = len(self.tabs.arrivals)
        self.tab.begin_activity()
        self.lines.clear()
        self.notes.clear()
        async with self.surroundings.acting(gesture):
            try:
                yield
                await self._settle(scrolls)
            except Exception:
                self.stage.check_connection()
                if not self.tab.is_closed:
                    raise
            if self.tab.activity.opens_tab:
                await self._follow_popup(popups_before)
        # Text is in its field even if the suggestions that it asks for are refused.
        self.news.hear_gate(can_fail=not is_text)
        await self._conclude()

    async def observe(self, seconds: float) -> None:
        """Watch the page during a pause. No gesture is made, so what it sends meanwhile is its own doing."""
        await self.watch_page()
        self.tab.begin_activity()
        await asyncio.sleep(seconds)
        await self._settle(scrolls=False)

    async def await_imports(self) -> None:
        """Nothing in a page can see an `import()` begin. So the browser is asked, once nothing else came."""
        if not (self._is_unanswered and await self.tab.loads_script()):
            return
        deadline = asyncio.get_running_loop().time() + LOAD_PATIENCE
        with suppress(DocumentGone):
            await self.watch_page()
            while asyncio.get_running_loop().time() < deadline:
                await (await self.tab.main()).call("stirred")
                if not await self.tab.loads_script():
                    break
        await self._settle(scrolls=False)

    @property
    def _has_moved(self) -> bool:
        return self.tab.address.removesuffix("#") != self._address.removesuffix("#")

    @property
    def seems_idle(self) -> bool:
        """Whether a button or link was used, and nothing at all came of it."""
        # What a script does to another frame is not watched.
        return self._is_unanswered and not (self.tab.has_frames or self._has_moved)

    @property
    def _is_unanswered(self) -> bool:
        activity = self.tab.activity
        has_left = activity.arrived or activity.opens_tab or activity.was_aborted or activity.file_chooser
        has_told = self.notes or self.lines or self.scroll or self.news.has_any or self._has_download()
        return self._is_on_button and not (has_left or has_told or self.has_mutated)

    def summary(self) -> str:
        """What changed, on one line. Raises it instead if the action did not do its work."""
        self.news.hear_gate()
        has_failed = self.news.has_failed
        heading = "Shows" if self.has_navigated or self._shows_popup else "New"
        shown = [f"{heading}: {'; '.join(self.lines)}"] if self.lines else []
        summary = shorten(" ".join([*self.news.take(), *self.notes, *shown]), MAX_SUMMARY)
        if has_failed:
            raise ActionError(summary)
        return summary

    def where(self) -> str | None:
        """The tab's new address, if it has one."""
        if not self.has_navigated and not self._has_moved:
            return None
        title = f" — {shorten(self.tab.title, 150)}" if self.tab.title else ""
        status = f" (HTTP {self.status})" if self.has_navigated and self.status >= 400 else ""
        return f"Now at {shorten(self.tab.url, 300)}{title}{status}."

    async def _settle(self, scrolls: bool) -> None:
        tab, reports = self.tab, dict[World, Report]()
        while True:
            main = await tab.main()
            if tab.activity.navigating and not await self.pulse.within(
                ACTION_PATIENCE, lambda: not tab.activity.navigating or tab.is_navigating
            ):
                self.news.tell("A frame is still waiting for its page.")
                tab.activity.navigating.clear()
            with suppress(DocumentGone):
                loaded = [world async for world in self._loaded_frames(main)]
                worlds = [
                    world for world in dict.fromkeys([*self.watched, main, *loaded]) if not world.is_gone
                ]
                unsettled = [world for world in worlds if world not in reports]
                if not (unsettled or tab.activity.navigating or main.is_gone):
                    break
                for world in unsettled:
                    if report := await self._report_of(world, scrolls):
                        reports[world] = report
                        scrolls &= not report.get("scroll")
                    if tab.activity.navigating:
                        break
        self.has_navigated |= tab.frame_id in tab.activity.arrived
        tab.title, self.status = reports[main]["title"], reports[main]["status"]
        for world in worlds:
            self._take(reports[world])

    async def _loaded_frames(self, main: World) -> AsyncIterator[World]:
        if arrived := self.tab.activity.arrived - {self.tab.frame_id}:
            frames = [world async for world in main.with_descendants() if world.frame_id in arrived]
            for world in frames[:MAX_FRAMES_TOLD]:
                yield world

    async def _report_of(self, world: World, scrolls: bool) -> Report | None:
        is_new = world not in self.watched
        ask, patience = (world.read, LOAD_PATIENCE) if is_new else (world.call, self.stage.patience)
        try:
            async with self.surroundings.clock.timeout(patience):
                report: Report = await ask("settle", scrolls=scrolls, isNew=is_new)
        except TimeoutError:
            if self.tab.is_navigating:
                return None
            # A pop-up or another process's frame may have begun to load before its events were heard.
            has_stopped = world.frame_id in self.tab.activity.arrived - self.tab.loading
            last = await world.call("giveUp", isNew=is_new, hasStopped=has_stopped and not world.owner)
            return dict(last) if last else None
        return report

    def _take(self, report: Report) -> None:
        self.notes += report.get("notes", ())
        self.lines += report["lines"]
        self.scroll = self.scroll or report.get("scroll")
        self.has_mutated |= bool(report.get("mutations"))
        self._is_on_button |= bool(report.get("isButton"))
        self._expects_download |= bool(report.get("downloads"))
        if refusal := report.get("refusal"):
            self.news.tell(refusal, fails_action=True)
        if waiting := report.get("waitingFor"):
            advice = "If something is missing, wait and read again."
            self.news.tell(f"{STILL_WAITING} {', '.join(waiting)}. {advice}")

    async def _follow_popup(self, popups_before: int) -> None:
        if not await self.pulse.within(
            ACTION_PATIENCE, lambda: self.tabs.arrivals[popups_before:] or self._has_download()
        ):
            self.news.tell("A pop-up is still waiting for its page.")
        arrivals = self.tabs.arrivals[popups_before:]
        popup = next((self.tabs.open[each] for each in arrivals if each in self.tabs.open), None)
        if popup is None:
            # Unless the action opened a page, and the pop-up was that page's own idea.
            self.news.has_failed |= None in arrivals and not self.has_navigated
            self.tab.activity.was_aborted |= any(arrivals)  # It got no page, but may yet bring a download.
            return
        inside = Action(popup, self.stage)
        with suppress(DocumentGone):  # It closed itself.
            await inside._settle(scrolls=False)
            self.tabs.active = popup
            self.notes.append(f"Opened {popup.id}, which is now the active tab.")
            self.lines, self._shows_popup = inside.lines, True

    def _has_download(self) -> bool:
        return len(self.downloads.begun) > self._downloads_before

    async def _conclude(self) -> None:
        tab, activity = self.tab, self.tab.activity
        if tab.is_closed:
            self.notes.append(f"{tab.id} closed itself.")
        if activity.refused_url:
            reason = "it would open another application or a local file"
            self.surroundings.refused(activity.refused_url, reason)
            self.news.tell(
                f"Refused {shorten(activity.refused_url, 200)}: {reason}.",
                fails_action=not self.has_navigated,
            )
        cause = self.surroundings.failure(tab.address.partition("#")[0])
        if tab.frame_id in activity.arrived and (cause or activity.shows_error):
            detail = f"HTTP {self.status}" if self.status else activity.error
            cause = cause or f"the browser could not load it{detail and f' ({detail})'}"
            self.lines.clear()
            self.news.tell(f"{shorten(tab.address, 300)} did not open: {cause}", fails_action=True)
        if not self.news.has_failed and (self._expects_download or activity.was_aborted):
            await self.pulse.within(
                ACTION_PATIENCE if self._expects_download else DOWNLOAD_ANNOUNCEMENT, self._has_download
            )

    async def _is_ambient(self, url: str) -> bool:
        # A page that cannot answer, as during a synchronous request, gets the benefit of the doubt: a prompt.
        with suppress(TimeoutError, ActionError):
            async with asyncio.timeout(AMBIENT_ANSWER):
                worlds = (
                    [] if self.tab.is_navigating else dict.fromkeys([*self.watched, await self.tab.main()])
                )
                for world in worlds:
                    if not world.is_gone and await world.call("isAmbient", url=url):
                        return True
        return False
