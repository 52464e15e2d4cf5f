"""A tab's keyboard and mouse. A gesture's events leave together, and the page gets them in order."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from orchestrator.browser.devtools import Message, Session
from orchestrator.browser.keys import Chord
from orchestrator.browser.layout import KEYS, MODIFIER_BITS

_BUTTON_BITS = {"left": 1, "right": 2, "middle": 4}
_ON_THE_LEFT = 1

type Point = tuple[float, float]
type Button = Literal["left", "middle", "right"]


class Keyboard:
    def __init__(self, session: Session) -> None:
        self.modifiers = 0
        self._session = session

    async def press(self, *chord: str) -> None:
        events = [*map(self._down, chord), *map(self._up, reversed(chord))]
        await asyncio.gather(*(self._session.send("Input.dispatchKeyEvent", event) for event in events))

    async def type(self, text: str) -> None:
        """Key by key, so that the page can move the focus between two."""
        for character in text:
            await (self.press(character) if character in KEYS else self.insert(character))

    def insert(self, text: str) -> asyncio.Future[Message]:
        return self._session.send("Input.insertText", {"text": text})

    @asynccontextmanager
    async def holding(self, chord: Chord) -> AsyncIterator[None]:
        """After an error the keys come up all the same, with no wait: a page that hangs gives no answer."""
        for name in chord:
            self._session.tell("Input.dispatchKeyEvent", self._down(name))
        try:
            yield
        finally:
            releases = (self._session.send("Input.dispatchKeyEvent", self._up(name)) for name in chord[::-1])
            released = asyncio.gather(*releases, return_exceptions=True)
        await released  # Space presses a button only as it comes up.

    def _down(self, name: str) -> Message:
        self.modifiers |= MODIFIER_BITS.get(name, 0)
        event = self._event(name)
        is_shortcut = self.modifiers & ~MODIFIER_BITS["Shift"]
        if is_shortcut or not (text := KEYS[name].text):
            return {**event, "type": "rawKeyDown"}
        text = event["key"] if KEYS[name].with_shift else text
        return {**event, "type": "keyDown", "text": text, "unmodifiedText": text}

    def _up(self, name: str) -> Message:
        self.modifiers &= ~MODIFIER_BITS.get(name, 0)
        return {**self._event(name), "type": "keyUp"}

    def _event(self, name: str) -> Message:
        key = KEYS[name]
        return {
            "key": key.with_shift if key.with_shift and self.modifiers & MODIFIER_BITS["Shift"] else key.name,
            "code": key.code,
            "windowsVirtualKeyCode": key.number,
            "modifiers": self.modifiers,
            "location": _ON_THE_LEFT if name in MODIFIER_BITS else 0,
        }


class Mouse:
    def __init__(self, session: Session, keyboard: Keyboard) -> None:
        self._session = session
        self._keyboard = keyboard
        self._point: Point = (0, 0)
        self._held: dict[Button, int] = {}

    async def click(self, point: Point, button: Button = "left", count: int = 1) -> None:
        """A move alone waits for the page's next frame. The press that follows it does not."""
        presses = (act(button, number + 1) for number in range(count) for act in (self.down, self.up))
        await asyncio.gather(self.move(point), *presses)

    def move(self, point: Point) -> asyncio.Future[Message]:
        self._point = point
        return self._send("mouseMoved", button=next(reversed(self._held), "none"))

    def down(self, button: Button = "left", count: int = 1) -> asyncio.Future[Message]:
        self._held[button] = _BUTTON_BITS[button]
        return self._send("mousePressed", button=button, clickCount=count)

    def up(self, button: Button = "left", count: int = 1) -> asyncio.Future[Message]:
        self._held.pop(button, None)
        return self._send("mouseReleased", button=button, clickCount=count)

    def wheel(self, across: float, down: float) -> asyncio.Future[Message]:
        return self._send("mouseWheel", deltaX=across, deltaY=down)

    def _send(self, kind: str, **details: object) -> asyncio.Future[Message]:
        event = {
            "type": kind,
            "x": self._point[0],
            "y": self._point[1],
            "buttons": sum(self._held.values()),
            "force": 0.5 if self._held else 0,  # The pressure that a mouse reports while a button is down.
            "modifiers": self._keyboard.modifiers,
        }
        return self._session.send("Input.dispatchMouseEvent", {**event, **details})
