"""Typing and pressing keys, at whatever has the focus."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Page

from orchestrator.browser.action import Action, Report
from orchestrator.browser.keys import Chord, leaves_text_alone, parse_keys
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
    focus = await _focus(action)
    _refuse_password(focus)
    if not focus["takesKeys"]:
        raise ActionError("No field that takes text has the focus. Click one first, or use form_input.")
    # In a one-line field a line break is Enter and a tab moves on, as on a keyboard.
    parts = [text] if focus["isMultiline"] else [part for part in re.split(r"([\n\t])", text) if part]
    async with action.performing(focus, is_text="\n" not in parts):
        for index, part in enumerate(parts):
            if key := _KEY_OF_CHARACTER.get(part):
                await action.tab.page.keyboard.press(key)
                continue
            if index:
                _refuse_password(focus := await _focus(action, again=True))
            await enter_text(action.tab.page, part, each_key=focus["eachKey"])


async def enter_text(page: Page, text: str, *, each_key: bool) -> None:
    """A line's last character is always a real key press, for pages that search or validate on `keyup`."""
    is_line = "\t" not in text and "\n" not in text
    if is_line and (each_key or len(text) == 1) and len(text) <= MAX_KEYED_TEXT:
        await page.keyboard.type(text)
    elif is_line and len(text) > 1 and " " <= text[-1] <= "~":
        await page.keyboard.insert_text(text[:-1])
        await page.keyboard.type(text[-1])
    elif text:
        await page.keyboard.insert_text(text)


async def press(action: Action, text: str, repeat: int) -> None:
    chords = parse_keys(text) * repeat
    focus = await _focus(action)
    scrolls = not focus["isField"] and any(
        re.match("Page|Arrow|Home|End|Space", chord[-1]) for chord in chords
    )
    async with action.performing(focus, scrolls=scrolls):
        for index, chord in enumerate(chords):
            if not leaves_text_alone(chord):
                _refuse_password(await _focus(action, again=True) if index else focus)
            await action.tab.page.keyboard.press("+".join(chord))


async def hold(action: Action, text: str, seconds: float) -> None:
    chord, *others = parse_keys(text)
    if others:
        raise ActionError("Only one key or chord can be held at a time.")
    _refuse_password(focus := await _focus(action))
    async with action.performing(focus), holding(action.tab.page, chord):
        await asyncio.sleep(seconds)


@asynccontextmanager
async def holding(page: Page, keys: Chord) -> AsyncIterator[None]:
    try:
        for key in keys:
            await page.keyboard.down(key)
        yield
    finally:
        for key in reversed(keys):
            # Playwright forgets the key at once. A page that hangs never confirms it.
            with suppress(TimeoutError, PlaywrightError):
                await asyncio.wait_for(page.keyboard.up(key), 1)


async def _focus(action: Action, *, again: bool = False) -> Report:
    world = await action.tab.main()
    while True:
        focus: Report = await world.call("aimAtFocus", again=again)
        action.watch(world)
        if "frame" not in focus:
            return focus
        world = await world.child(focus["frame"])


def _refuse_password(focus: Report) -> None:
    if focus["refusal"]:
        raise ActionError(focus["refusal"])
