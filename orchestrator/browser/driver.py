"""The driver: all that steps, the model and MCP can do with the browser.

An action returns one line on what changed, or raises `ActionError` with the cause and a remedy. `tab` is a
tab's id, and means the active tab when left out. Callers ask `Surroundings.permit` themselves.
"""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from orchestrator.browser import forms, inspection, keyboard, locating, navigation, pointer, reading
from orchestrator.browser.action import ACTION_PATIENCE, Action
from orchestrator.browser.devices import Button, Point
from orchestrator.browser.devtools import Connection
from orchestrator.browser.stage import Stage
from orchestrator.browser.surroundings import Files, Surroundings
from orchestrator.browser.tabs import MAX_TABS
from orchestrator.browser.world import Handle, World, defuse
from orchestrator.errors import ActionError
from orchestrator.job.target import Target
from orchestrator.outcome import Download
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.job import Plan

DEFAULT_DEPTH = 15


@dataclass(frozen=True)
class Arrival:
    url: str
    title: str
    status: int | None
    summary: str


class Driver:
    def __init__(self, stage: Stage, plan: "Plan", files: Files) -> None:
        self.stage = stage
        self.plan = plan
        self.surroundings = stage.surroundings
        self.files = files

    @classmethod
    async def start(
        cls,
        connection: Connection,
        surroundings: Surroundings,
        plan: "Plan",
        files: Files,
        download_dir: Path,
    ) -> Self:
        stage = Stage(connection, surroundings, plan, files, download_dir)
        await stage.start()
        return cls(stage, plan, files)

    async def close(self) -> None:
        await self.stage.close()

    @property
    def url(self) -> str:
        return self.stage.tabs.active.url

    @property
    def title(self) -> str:
        return self.stage.tabs.active.title

    @property
    def downloads(self) -> list[Download]:
        return list(self.stage.downloads.stored)

    # Reading

    async def read(
        self,
        ref: str | None = None,
        filter: str | None = None,
        depth: int = DEFAULT_DEPTH,
        tab: str | None = None,
    ) -> str:
        """The page, or the part at `ref`, as lines with refs."""
        async with self.stage.on(tab) as target:
            if not ref:
                whole = await reading.on_main(target, lambda world: reading.tree(world, None, filter, depth))
            elif target.unread and target.unread[0] == ref and not target.unread[1].is_gone:
                whole = target.unread[2]
            else:
                handle = target.refs.resolve(ref, target)
                whole = await reading.tree(handle.world, handle.id, filter, depth)
            return reading.first_part(whole, await target.main())

    async def page_text(self, tab: str | None = None) -> str:
        """The main content as plain text, cut to what one result may hold."""
        async with self.stage.on(tab) as target:
            whole = await reading.on_main(target, lambda world: reading.text(world, main_only=True))
            return reading.first_part(whole, await target.main())

    async def find(self, query: str, tab: str | None = None) -> str:
        async with self.stage.on(tab) as target:
            return await reading.on_main(target, lambda world: reading.find(world, query))

    async def locate(
        self,
        target: Target,
        *,
        wait: bool = True,
        inside: str | None = None,
        exact: bool = False,
        twins: bool = False,
    ) -> str:
        """The ref of the one element that `target` names. Raises `reading.NotFound` if there is none.

        With `exact`, no part of a text will do. With `twins`, identical elements count as one.
        """
        tabs = self.stage.tabs
        within = tabs.refs.resolve(inside, tabs.active) if inside else None
        return tabs.refs.ref_of(
            await self.eventually(
                lambda main: locating.locate(main, target, within, exact=exact, twins=twins), wait
            )
        )

    async def has_text(self, text: str, *, wait: bool = False) -> bool:
        """Whether a person could read `text` anywhere on the page, whatever its case and spacing."""

        async def seek(world: World) -> bool:
            if _folded(text) not in _folded(await reading.text(world, main_only=False)):
                raise reading.NotFound
            return True

        with suppress(reading.NotFound):
            return await self.eventually(seek, wait)
        return False

    async def text_of(self, ref: str) -> str:
        """What an element says, or a field holds."""
        async with self.stage.on(None) as tab:
            return await reading.text_of(tab.refs.resolve(ref, tab))

    async def run_in_frames(self, function: str, options: object = None) -> list[Any]:
        """Call a JavaScript `(tools, options) => value` beside the reader in each visible frame, top first.

        `page/calls.js` lists the tools. What `tools.ref(element)` gives comes back as a ref.
        """

        async def run(main: World) -> list[Any]:
            return [await world.run(function, options) async for world in main.with_descendants()]

        async with self.stage.on(None) as tab:
            return await reading.on_main(tab, run)

    async def screenshot(self, tab: str | None = None) -> str:
        """The viewport as a PNG, in base64."""
        async with self.stage.on(tab) as target:
            return await inspection.screenshot(target)

    async def zoom(self, region: list[int], tab: str | None = None) -> str:
        async with self.stage.on(tab) as target:
            return await inspection.zoom(target, region, self.stage.tabs.size)

    def read_console(self, tab: str | None = None) -> str:
        console = self.stage.tabs.get(tab).console
        return defuse("\n".join(console.popleft() for _ in range(len(console))))

    def read_network(self) -> str:
        """Of all tabs: the gate does not know which of them asks."""
        return defuse(self.surroundings.scrub("\n".join(self.surroundings.take_requests())))

    async def read_download(self, name: str, start: int = 0) -> str:
        """The text of a PDF or text file that this run downloaded, from character `start` on."""
        from orchestrator.browser.documents import read_document

        await self.stage.downloads.finish()
        paths = {download.path.name: download.path for download in self.downloads}
        if name not in paths:
            raise ActionError(
                f"This run has downloaded no {shorten(name, 100)!r}. It has: "
                f"{', '.join(paths) or 'nothing yet'}."
            )
        return defuse(self.surroundings.scrub(await read_document(paths[name], max(start, 0))))

    # Acting

    async def navigate(self, destination: str, tab: str | None = None) -> Arrival:
        """Open a URL or a path of the current site, or go `back`, `forward` or `reload`."""
        action = await self.stage.act(tab, lambda action: navigation.navigate(action, destination))
        return Arrival(action.tab.url, action.tab.title, action.status or None, action.summary())

    async def click(
        self,
        target: str | Point,
        button: Button = "left",
        count: int = 1,
        modifiers: str | None = None,
        tab: str | None = None,
    ) -> str:
        async def work(action: Action) -> None:
            await pointer.click(action, _aimed(action, target), button, count, modifiers)
            if action.tab.activity.file_chooser:
                action.notes.append("It asks for a file: use file_upload on it, if the job has uploads.")

        return await self._act(tab, work)

    async def hover(self, target: str | Point, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: pointer.hover(action, _aimed(action, target)))

    async def set_button(self, point: Point, *, is_down: bool, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: pointer.set_button(action, point, is_down=is_down))

    async def drag(self, start: Point, end: Point, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: pointer.drag(action, start, end))

    async def scroll(self, point: Point, direction: str, notches: int, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: pointer.scroll(action, point, direction, notches))

    async def scroll_to(self, ref: str, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: pointer.scroll_to(action, action.resolve(ref)))

    async def focus(self, ref: str) -> str:
        """Give an element the keyboard, without clicking it."""
        return await self._act(None, lambda action: keyboard.focus_on(action, action.resolve(ref)))

    async def type(self, text: str, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: keyboard.type_text(action, text))

    async def press(self, keys: str, repeat: int = 1, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: keyboard.press(action, keys, repeat))

    async def hold(self, keys: str, seconds: float, tab: str | None = None) -> str:
        return await self._act(tab, lambda action: keyboard.hold(action, keys, seconds), seconds)

    async def fill(
        self, ref: str, value: forms.Value, *, secret: bool = False, tab: str | None = None
    ) -> str:
        """Set a field of any kind: text, an option's label or value, a list of them, or a checkbox's state.

        Only a `secret` may go into a password field, and it is never read back or shown to an approver.
        """
        return await self._act(
            tab, lambda action: forms.set_value(action, action.resolve(ref), value, secret=secret)
        )

    async def upload(self, ref: str, names: Sequence[str], tab: str | None = None) -> str:
        paths = [self.vet_upload(name) for name in names]
        return await self._act(
            tab, lambda action: forms.upload(action, action.resolve(ref), paths, self.files)
        )

    def vet_upload(self, name: str) -> Path:
        return forms.vet_upload(name, self.plan.uploads.folder if self.plan.uploads else None)

    async def download(self, ref: str, name: str | None = None) -> Download:
        """Click something that must start a download."""
        downloads = self.stage.downloads
        before, downloads.next_name = len(downloads.begun), name

        async def work(action: Action) -> None:
            await pointer.click(action, action.resolve(ref))
            await action.pulse.within(
                ACTION_PATIENCE, lambda: len(downloads.begun) > before or action.news.has_failed
            )

        try:
            summary = await self._act(None, work)
        finally:
            downloads.next_name = None
        for transfer in [*downloads.begun.values()][before:]:
            if transfer.stored:
                return transfer.stored
        raise ActionError(f"The click started no download. {summary}".strip())

    async def evaluate(self, expression: str, tab: str | None = None) -> str:
        values = []

        async def work(action: Action) -> None:
            values.append(defuse(action.tab.scrub(await inspection.evaluate(action, expression))))

        summary = await self._act(tab, work)
        return "\n".join(
            filter(None, [*(shorten(value, reading.MAX_CHARACTERS - 4000) for value in values), summary])
        )

    async def wait(self, seconds: float, tab: str | None = None) -> str:
        """Let time pass, and say what the page did meanwhile."""
        return await self._act(tab, lambda action: action.observe(seconds), seconds)

    # Tabs

    async def new_tab(self) -> str:
        tabs = self.stage.tabs
        if len(tabs.open) >= MAX_TABS:
            raise ActionError(f"{MAX_TABS} tabs are open already. Close one first.")
        async with self.stage.on(None):
            tabs.active = await tabs.create()
        return tabs.active.id

    def switch_tab(self, tab: str) -> None:
        self.stage.tabs.active = self.stage.tabs.get(tab)

    async def close_tab(self, tab: str) -> None:
        async with self.stage.on(tab) as target:
            await self.stage.tabs.close(target)

    async def _act(
        self, tab: str | None, work: Callable[[Action], Awaitable[object]], extra_time: float = 0
    ) -> str:
        action = await self.stage.act(tab, work, extra_time)
        if where := action.where():
            action.notes.insert(0, where)
        return action.summary()

    async def eventually[T](self, seek: Callable[[World], Awaitable[T]], wait: bool) -> T:
        """Seek again whenever the page stirs: for a few seconds, and longer while it is still loading."""
        async with self.stage.on(None) as tab:
            began = time.monotonic()
            while True:
                try:
                    return await reading.on_main(tab, seek)
                except reading.NotFound:
                    if not wait or self._has_waited_enough(time.monotonic() - began):
                        raise
                await reading.on_main(tab, lambda world: world.call("stirred"))

    def _has_waited_enough(self, seconds: float) -> bool:
        is_quiet = self.surroundings.seconds_idle >= ACTION_PATIENCE
        return seconds >= ACTION_PATIENCE and (is_quiet or seconds >= self.stage.time_limit - ACTION_PATIENCE)


def _aimed(action: Action, target: str | Point) -> Handle | Point:
    return action.resolve(target) if isinstance(target, str) else target


def _folded(text: str) -> str:
    return " ".join(text.replace(" | ", " ").casefold().split())
