"""A person's mouse and keys, passed on to the active tab."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, Field

from orchestrator.browser.devtools import DevToolsError
from orchestrator.browser.keys import parse_keys
from orchestrator.browser.navigation import history_command, vet_address
from orchestrator.browser.stage import Stage
from orchestrator.errors import ActionError

MAX_PASTE = 10_000  # characters
_PAGE_ANSWER = 5.0  # Seconds. A page whose form is held answers nothing.
_INPUT_LIMIT = 20.0
_LEAVES_THE_FIELD = ("Enter", "Tab")
_SCHEME_AND_HOST = re.compile(r"^(?:\w+://)?[^/?#]*")
_ORDINARY = re.compile(r".{,3}|[A-Za-z][a-z_.-]{,18}")

type _Pixels = Annotated[float, Field(ge=-100_000, le=100_000)]


class Mouse(BaseModel):
    type: Literal["move", "down", "up"]
    x: _Pixels
    y: _Pixels
    button: Literal["left", "middle", "right"] = "left"
    clicks: int = Field(default=1, ge=1, le=3)


class Wheel(BaseModel):
    type: Literal["wheel"]
    x: _Pixels
    y: _Pixels


class Key(BaseModel):
    type: Literal["key"]
    key: str = Field(max_length=60)  # Such as "Enter" or "Control+a".


class Text(BaseModel):
    type: Literal["text"]
    text: str = Field(min_length=1, max_length=MAX_PASTE)


class Choice(BaseModel):
    type: Literal["choose"]
    index: int = Field(ge=0)


class Go(BaseModel):
    type: Literal["go"]
    to: str = Field(max_length=8000)  # An address, "back", or a tab's id.


type Input = Annotated[Mouse | Wheel | Key | Text | Choice | Go, Field(discriminator="type")]


@dataclass
class Press:
    """A click or a key, which may make the page send something."""

    submits_to: str | None = None
    signs_in: bool = False  # The form has a password or a one-time code that the person typed.
    options: list[dict[str, Any]] = field(default_factory=list)  # Of the select list that it opens.


def telling_parts(address: str) -> set[str]:
    """Those that may be a secret, as in a sign-in link. Masking "orders" too would blind the agent."""
    parts = re.split(r"[/?#&=;]", _SCHEME_AND_HOST.sub("", address.strip()))
    return {form for part in parts if not _ORDINARY.fullmatch(part) for form in (part, unquote(part))}


class ByHand:
    """`on_press` and `on_typed` hear of an input before the page does."""

    def __init__(
        self, stage: Stage, on_press: Callable[[Press], None], on_typed: Callable[[str, bool], None]
    ) -> None:
        self._stage = stage
        self._tabs = stage.tabs
        self._on_press = on_press
        self._on_typed = on_typed
        self._popups_seen = len(stage.tabs.arrivals)
        self.typing = ""  # Since the last click, Tab or Enter.

    async def give(self, given: Input) -> list[dict[str, Any]]:
        """Returns the options of a select list that it opens: the browser draws none into its frames."""
        # An unknown key, or a page that is going away.
        with suppress(ActionError, DevToolsError, TimeoutError):
            async with asyncio.timeout(_INPUT_LIMIT):
                return await self._give(given) or []
        return []

    def follow_popups(self) -> None:
        new, self._popups_seen = self._tabs.arrivals[self._popups_seen :], len(self._tabs.arrivals)
        for tab_id in new:
            if tab_id in self._tabs.open:
                self._tabs.active = self._tabs.open[tab_id]

    async def was_pages_idea(self, url: str) -> bool:
        """A page that is being left can't say, though its timers still run."""
        answers = await self._in_frames("isAmbient", url=url)
        return any(answers) if answers else self._tabs.active.is_navigating

    async def finish(self) -> None:
        """Leaves nothing in the tabs from which the agent could learn what was typed."""
        active = self._tabs.active
        for tab in list(self._tabs.open.values()):
            self._tabs.active = tab
            await self._collect_typed()
            await self._in_frames("endByHand")
        self._stage.surroundings.take_requests()
        self._tabs.active = self._tabs.open.get(active.id, self._tabs.active)

    async def _give(self, given: Input) -> list[dict[str, Any]] | None:
        tab = self._tabs.active
        match given:
            case Mouse():
                return await self._point(given)
            case Wheel():
                await tab.mouse.wheel(given.x, given.y)
            case Key():
                return await self._strike(given.key)
            case Text(text=" ") if options := (await self._press(is_click=False, only_looks=True)).options:
                return options
            case Text():
                self.typing += given.text
                await self._in_frames("noteTyping")
                await self._press(is_click=False, only_looks=True)
                await (tab.keyboard.type if len(given.text) == 1 else tab.keyboard.insert)(given.text)
            case Choice():
                self._on_press(Press())
                await self._in_frames("chooseByHand", index=given.index)
            case Go():
                await self._go(given.to)
        return None

    async def _point(self, given: Mouse) -> list[dict[str, Any]] | None:
        mouse = self._tabs.active.mouse
        await mouse.move((given.x, given.y))
        if given.type == "down":
            await self._collect_typed()
            if options := (await self._press(is_click=True, only_looks=given.button != "left")).options:
                return options
            await mouse.down(given.button, given.clicks)
        elif given.type == "up":
            await mouse.up(given.button, given.clicks)
        return None

    async def _strike(self, key: str) -> list[dict[str, Any]] | None:
        if key.endswith(_LEAVES_THE_FIELD):
            await self._collect_typed()
        elif key == "Backspace":
            self.typing = self.typing[:-1]
        press = await self._press(is_click=False, only_looks=key != "Enter")
        if press.options and key in {"Enter", "Alt+ArrowDown"}:
            return press.options
        await self._tabs.active.keyboard.press(*parse_keys(key)[0])
        return None

    async def _go(self, to: str) -> None:
        tab = self._tabs.active
        await self._collect_typed()
        if to in self._tabs.open:
            self._tabs.active = self._tabs.open[to]
        elif to == "back":
            await tab.session.send(*await history_command(tab, to))
        else:
            for part in telling_parts(to):
                self._on_typed(part, False)
            try:
                url = vet_address(to, tab.address, self._stage.surroundings)
            except ActionError as error:
                self._stage.news.tell(str(error))
            else:
                await tab.session.send("Page.navigate", {"url": url})

    async def _press(self, *, is_click: bool, only_looks: bool) -> Press:
        found = next(filter(None, await self._in_frames("beforePress", isClick=is_click)), None)
        press = Press()
        if found:
            press = Press(None if only_looks else found["submitsTo"], found["signsIn"], found["options"])
        self._on_press(press)
        return press

    async def _collect_typed(self) -> None:
        """From the fields too, since the caret may have moved while the person typed."""
        typing = self.typing
        texts = [entry for entries in await self._in_frames("typedTexts") for entry in entries]
        for text, is_password in [*texts, (typing, False)]:
            self._on_typed(text, is_password)
        self.typing = ""

    async def _in_frames(self, name: str, **options: object) -> list[Any]:
        tab, answers = self._tabs.active, []
        if not tab.is_navigating:
            with suppress(ActionError, DevToolsError, TimeoutError):
                async with asyncio.timeout(_PAGE_ANSWER):
                    async for world in (await tab.main()).with_descendants():
                        answers.append(await world.call(name, **options))
        return answers
