"""A driver that notes, for the learner, each action with the page and the element that it went to."""

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from orchestrator.approval.case import was_accepted
from orchestrator.browser import forms
from orchestrator.browser.capture import Capture, Survey
from orchestrator.browser.devices import Button, Point
from orchestrator.browser.driver import Arrival, Driver
from orchestrator.errors import ActionError
from orchestrator.job import Target, steps
from orchestrator.job.steps import Step
from orchestrator.job.values import as_text
from orchestrator.routine.guard import WriteGuard
from orchestrator.routine.sends import pattern_of
from orchestrator.routine.trail import LEARNED, Move, Spot, Trail
from proxy_addons.policy import PolicyError, parse_url

_SOMETHING = Target("css", "*")
_MOVES_FOCUS_OR_VIEW = re.compile(r"(?i)(shift\+)?tab|page_?(up|down)")
_SUBMITS = re.compile(r"(?i)(\w+\+)*(enter|return|escape)")

type Described = dict[str, Any]


class Recorder(Driver):
    def __init__(self, driver: Driver, guard: WriteGuard) -> None:
        super().__init__(driver.stage, driver.plan, driver.files)
        self.trail = Trail()
        self._guard = guard
        self._capture = Capture(self)
        self._pagers: set[Target] = set()

    async def finish(self) -> Trail:
        self.trail.last_page = await self._survey()
        return self.trail

    @asynccontextmanager
    async def noting(self, step: Step, spot: Spot | None = None, obstacle: str = "") -> AsyncIterator[None]:
        """Add `step` to the trail, unless what happens inside fails."""
        page, writes, downloads = await self._survey(), len(self._guard.caused), len(self.downloads)
        try:
            yield
        except ActionError:
            if any(was_accepted(case.write) for case in self._guard.caused[writes:]):
                self.trail.objection = "an action sent a write and then failed"
            raise
        sent = [case for case in self._guard.caused[writes:] if was_accepted(case.write)]
        if len(self.downloads) > downloads and isinstance(step, steps.Click | steps.Goto):
            step = steps.Download(_SOMETHING, where=LEARNED)
            obstacle = obstacle if spot else "download a file by its address"
        sends = tuple(dict.fromkeys(pattern_of(case.held, self.plan.values.values()) for case in sent))
        self.trail.moves.append(Move(replace(step, sends=sends), page, spot, obstacle=obstacle))

    async def navigate(self, destination: str, tab: str | None = None) -> Arrival:
        url = destination
        with suppress(PolicyError):
            url = destination if destination.isalpha() else parse_url(destination, self.url).href
        # An address that was copied from a link is that link: for other inputs it will be another.
        shown = (await self._survey()).links
        links = [ref for ref, _, href in shown if href == url]
        if not links and re.search(r"/\d+(/|$)", url):  # A record's link often adds where it was found.
            links = [ref for ref, _, href in shown if href.partition("?")[0] == url]
        spots = [spot for ref in links[:3] if (spot := (await self._inspect(ref))[0]) and spot.name]
        step = steps.Click(_SOMETHING, where=LEARNED) if spots else steps.Goto(url, where=LEARNED)
        async with self.noting(step, spots[0] if spots else None, self._elsewhere(tab)):
            return await super().navigate(destination, tab)

    async def click(
        self,
        target: str | Point,
        button: Button = "left",
        count: int = 1,
        modifiers: str | None = None,
        tab: str | None = None,
    ) -> str:
        spot, found = await self._inspect(target)
        if found.get("kind") == "text":  # Typing finds its field by itself.
            return await super().click(target, button, count, modifiers, tab)
        step: Step = steps.Click(_SOMETHING, where=LEARNED)
        if found.get("kind") == "toggle":
            step = steps.Check(_SOMETHING, "false" if found["value"] == "true" else "true", where=LEARNED)
        is_plain = (button, count) == ("left", 1) and not modifiers
        obstacle = self._elsewhere(tab) or (
            "" if is_plain else "click twice, or with another button or a key"
        )
        async with self.noting(step, spot or Spot(), obstacle):
            return await super().click(target, button, count, modifiers, tab)

    async def hover(self, target: str | Point, tab: str | None = None) -> str:
        spot, _ = await self._inspect(target)
        async with self.noting(steps.Hover(_SOMETHING, where=LEARNED), spot or Spot(), self._elsewhere(tab)):
            return await super().hover(target, tab)

    async def fill(
        self, ref: str, value: forms.Value, *, secret: bool = False, tab: str | None = None
    ) -> str:
        spot, found = await self._inspect(ref)
        text = as_text(value) if isinstance(value, bool | str) else ", ".join(value)
        verb: type[steps.Check | steps.Select | steps.Fill] = steps.Fill
        if found.get("kind") == "toggle" and text in {"true", "false"}:
            verb = steps.Check
        elif found.get("kind") in {"choice", "toggle"}:
            verb = steps.Select
        async with self.noting(verb(_SOMETHING, text, where=LEARNED), spot or Spot(), self._elsewhere(tab)):
            summary = await super().fill(ref, value, secret=secret, tab=tab)
        if found.get("kind") == "choice" and (label := (await self._described(ref)).get("value")):
            self._amend(label, given=text)
        return summary

    async def type(self, text: str, tab: str | None = None) -> str:
        line, enter = text.removesuffix("\n"), text.endswith("\n")
        spot, found = await self._inspect(None)
        is_simple = found.get("kind") == "text" and "\t" not in text
        obstacle = self._elsewhere(tab) or ("" if is_simple else "type outside one text field")
        async with self.noting(steps.Fill(_SOMETHING, line, where=LEARNED), spot or Spot(), obstacle):
            summary = await super().type(line, tab)
        if is_simple:
            self._amend((await self._described(found["ref"])).get("value", line))
        return f"{summary} {await self.press('Enter', tab=tab)}".strip() if enter else summary

    async def press(self, keys: str, repeat: int = 1, tab: str | None = None) -> str:
        if _MOVES_FOCUS_OR_VIEW.fullmatch(keys):
            return await super().press(keys, repeat, tab)
        spot, found = await self._inspect(None)
        edits = found.get("kind") == "text" and not _SUBMITS.fullmatch(keys) and "arrow" not in keys.lower()
        step = (
            steps.Fill(_SOMETHING, "", where=LEARNED)
            if edits
            else steps.Press(" ".join([keys] * repeat), where=LEARNED)
        )
        async with self.noting(step, spot, self._elsewhere(tab)):
            summary = await super().press(keys, repeat, tab)
        if edits:
            self._amend((await self._described(found["ref"])).get("value", ""))
        return summary

    async def upload(self, ref: str, names: Sequence[str], tab: str | None = None) -> str:
        assert self.plan.uploads
        folder = self.plan.uploads.folder.resolve()
        files = tuple(str(self.vet_upload(name).relative_to(folder)) for name in names)
        spot, _ = await self._inspect(ref)
        async with self.noting(
            steps.Upload(_SOMETHING, files, where=LEARNED), spot or Spot(), self._elsewhere(tab)
        ):
            return await super().upload(ref, names, tab)

    async def drag(self, start: Point, end: Point, tab: str | None = None) -> str:
        async with self._beyond_steps("drag"):
            return await super().drag(start, end, tab)

    async def set_button(self, point: Point, *, is_down: bool, tab: str | None = None) -> str:
        async with self._beyond_steps("hold a mouse button"):
            return await super().set_button(point, is_down=is_down, tab=tab)

    async def hold(self, keys: str, seconds: float, tab: str | None = None) -> str:
        async with self._beyond_steps("hold a key"):
            return await super().hold(keys, seconds, tab)

    async def evaluate(self, expression: str, tab: str | None = None) -> str:
        async with self._beyond_steps("run a script"):
            return await super().evaluate(expression, tab)

    async def close_tab(self, tab: str) -> None:
        async with self._beyond_steps("close a tab"):  # Except at the end of a row, where `each` does.
            await super().close_tab(tab)

    def switch_tab(self, tab: str) -> None:
        if tab != self.stage.tabs.active.id:
            self.trail.objection = "Claude went back and forth between tabs, which steps can't"
        super().switch_tab(tab)

    def _beyond_steps(self, deed: str) -> AbstractAsyncContextManager[None]:
        return self.noting(steps.Hover(_SOMETHING, where=LEARNED), obstacle=deed)

    def _elsewhere(self, tab: str | None) -> str:
        return "act in another tab" if tab and tab != self.stage.tabs.active.id else ""

    def _amend(self, value: str, given: str = "") -> None:
        """A field's step is to set what the field came to hold."""
        move = self.trail.moves[-1]
        assert isinstance(move.step, steps.Fill | steps.Select)
        self.trail.moves[-1] = replace(move, step=replace(move.step, value=value), given=given)

    async def _survey(self) -> Survey:
        page = await self._capture.survey()
        for pager in self._pagers if not page.has_more_pages else ():
            with suppress(ActionError):
                if await self._capture.is_disabled(await self.locate(pager, wait=False, twins=True)):
                    self.trail.disabled_at_end |= {pager}
        return page

    async def _described(self, subject: str | Point | None) -> Described:
        with suppress(ActionError):  # The action itself will say what is wrong.
            return await self._capture.describe(subject) or {}
        return {}

    async def _inspect(self, subject: str | Point | None) -> tuple[Spot | None, Described]:
        if not (found := await self._described(subject)):
            return None, found
        spot = Spot(
            on_page=await self._first_to_find(found, None),
            in_row=await self._first_to_find(found, found["row"]) if found["row"] else None,
            href=found["href"],
            unit=found["unit"],
            leads_on=found["leadsOn"],
            row_texts=tuple(found["rowTexts"]),
            grid=await self._capture.table_at(found["table"]) if found["table"] else None,
            index=found["index"],
            column=found["column"],
            is_cells_own=found["isCellsOwn"],
        )
        if not spot.on_page and not spot.grid:
            spot = replace(spot, in_group=await self._in_group(found))
        if spot.leads_on and spot.on_page:
            self._pagers.add(spot.on_page)
        return spot, found

    async def _in_group(self, found: Described) -> tuple[Target, Target] | None:
        groups = [Target(*name) for name in found["groups"]]
        for group in [*groups, *await self._capture.frames_around(found["ref"])]:
            with suppress(ActionError):
                if target := await self._first_to_find(found, await self.locate(group, wait=False)):
                    return target, group
        return None

    async def _first_to_find(self, found: Described, inside: str | None) -> Target | None:
        for target in (Target(*name) for name in found["names"]):
            with suppress(ActionError):
                ref = await self.locate(target, wait=False, inside=inside, exact=True, twins=found["leadsOn"])
                if found["leadsOn"] or await self._capture.is_inside(ref, found["ref"]):
                    return target
        return None
