"""Typing and pressing keys, at whatever has the focus."""

import asyncio
import re

from orchestrator.browser.action import Action, Report
from orchestrator.browser.devices import Keyboard
from orchestrator.browser.keys import Chord, leaves_text_alone, parse_keys
from orchestrator.browser.layout import KEYS
from orchestrator.browser.world import Handle
from orchestrator.errors import ActionError

MAX_KEYED_TEXT = 200  # Longer text goes in at once, like a paste.
_KEY_OF_CHARACTER = {"\n": "Enter", "\t": "Tab"}


async def focus_on(action: Action, handle: Handle) -> None:
    subject = await handle.world.call("planFocus", id=handle.id)
    await action.watch_from(handle.world)
    async with action.performing(subject, is_text=True):
        await handle.world.call("takeFocus", id=handle.id)


async def type_text(action: Action, text: str) -> None:
    focus = await _focus(action, typed=text)
    _refuse_typing(focus)
    # In a one-line field a line break is Enter and a tab moves on, as on a keyboard.
    parts = [text] if focus["isMultiline"] else [part for part in re.split(r"([\n\t])", text) if part]
    async with action.performing(focus, is_text="\n" not in parts):
        for index, part in enumerate(parts):
            if index:
                focus = await _focus(action, again=True)
            key = _KEY_OF_CHARACTER.get(part)
            if key == "Enter" or (not key and " " in part):
                await _permit_pressing(action, focus)
            if key:
                await action.tab.keyboard.press(key)
            else:
                _refuse_typing(focus)
                await enter_text(action.tab.keyboard, part, each_key=focus["eachKey"])


async def enter_text(keyboard: Keyboard, text: str, *, each_key: bool) -> None:
    """A line's last character is always a real key press, for pages that search or validate on `keyup`."""
    is_line = "\t" not in text and "\n" not in text
    if is_line and (each_key or len(text) == 1) and len(text) <= MAX_KEYED_TEXT:
        await keyboard.type(text)
    elif is_line and len(text) > 1 and text[-1] in KEYS:
        await asyncio.gather(keyboard.insert(text[:-1]), keyboard.press(text[-1]))
    elif text:
        await keyboard.insert(text)


async def press(action: Action, text: str, repeat: int) -> None:
    chords = parse_keys(text) * repeat
    focus = await _focus(action)
    scrolls = not focus["isField"] and any(
        re.match("Page|Arrow|Home|End|Space", chord[-1]) for chord in chords
    )
    async with action.performing(focus, scrolls=scrolls):
        for index, chord in enumerate(chords):
            if index:
                focus = await _focus(action, again=True)
            await _vet_chord(action, focus, chord)
            await action.tab.keyboard.press(*chord)


async def hold(action: Action, text: str, seconds: float) -> None:
    chord, *others = parse_keys(text)
    if others:
        raise ActionError("Only one key or chord can be held at a time.")
    await _vet_chord(action, focus := await _focus(action), chord)
    async with action.performing(focus), action.tab.keyboard.holding(chord):
        await asyncio.sleep(seconds)


async def _focus(action: Action, *, again: bool = False, typed: str = "") -> Report:
    world = await action.tab.main()
    while True:
        focus: Report = await world.call("aimAtFocus", again=again, typed=typed)
        action.watch(world)
        if "frame" not in focus:
            if again:  # The focus may have moved into another site's frame.
                await action.stage.permits.require(action.watched)
            return focus
        world = await world.child(focus["frame"])


async def _vet_chord(action: Action, focus: Report, chord: Chord) -> None:
    if not leaves_text_alone(chord):
        _refuse_password(focus)
    if chord[-1] in ("Enter", "Space"):
        await _permit_pressing(action, focus)


async def _permit_pressing(action: Action, focus: Report) -> None:
    """Enter or Space on a button, link or checkbox is a click by other means."""
    if focus["isPressable"]:
        await action.stage.permits.require(action.watched, "click")


def _refuse_typing(focus: Report) -> None:
    _refuse_password(focus)
    if not focus["takesKeys"]:
        raise ActionError("No field that takes text has the focus. Click one first, or use form_input.")


def _refuse_password(focus: Report) -> None:
    if focus["refusal"]:
        raise ActionError(focus["refusal"])
