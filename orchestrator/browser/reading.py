"""Reading a tab across its frames: the tree, the text, a search, and the element that a step names."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from orchestrator.browser.tab import Tab
from orchestrator.browser.world import MAX_FRAMES_IN_DOCUMENT, DocumentGone, Handle, World
from orchestrator.errors import ActionError

MAX_CHARACTERS = 50_000
MAX_FOUND = 20
MIN_SHARE_OF_BEST_SCORE = 0.6
_ROOM_FOR_NOTES = 2_000
_FRAME = re.compile("\x03(\\d+)\x04")


class NotFound(ActionError):
    """No element matches a target."""


async def on_main[T](tab: Tab, read: Callable[[World], Awaitable[T]]) -> T:
    """Read the top document, and its successor if it is replaced meanwhile."""
    while True:
        world = await tab.main()
        with suppress(DocumentGone):
            return await read(world)


async def tree(world: World, handle_id: int | None, filter: str | None, depth: int) -> str:
    async def inside(child: World) -> str:
        return await tree(child, None, filter, depth)

    return await _with_frames(
        world, await world.read("read", id=handle_id, filter=filter, depth=depth), inside, " "
    )


async def text(world: World, *, main_only: bool) -> str:
    async def inside(child: World) -> str:
        return await text(child, main_only=main_only)

    return await _with_frames(world, await world.read("pageText", mainOnly=main_only), inside, "")


async def text_of(handle: Handle) -> str:
    own = await handle.world.read("textOf", id=handle.id)
    return await _with_frames(handle.world, own, lambda child: text(child, main_only=False), "")


async def _with_frames(world: World, own: str, read: Callable[[World], Awaitable[str]], indent: str) -> str:
    """`own` with each frame's content in the place of its mark."""
    if "\x03" not in own:
        return own
    lines, frames = [], 0
    for line in own.split("\n"):
        lines.append(_FRAME.sub("", line))
        for mark in _FRAME.finditer(line):
            frames += 1
            try:
                inner = (
                    await read(await world.child(int(mark[1])))
                    if frames <= MAX_FRAMES_IN_DOCUMENT
                    else "(too many frames)"
                )
            except ActionError as error:
                inner = f"(This frame could not be read. {error})"
            margin = " " * (len(line) - len(line.lstrip())) + indent
            lines += [margin + inner_line for inner_line in inner.split("\n") if inner_line]
    return "\n".join(filter(None, lines))


def first_part(whole: str, world: World) -> str:
    """As much as one result may hold. The rest waits under a ref of its own."""
    room = MAX_CHARACTERS - _ROOM_FOR_NOTES
    if len(whole) <= room:
        return whole
    end = line_end if (line_end := whole.rfind("\n", 0, room)) > room // 2 else room
    ref, rest = world.tab.refs.fresh(), whole[end:].removeprefix("\n")
    world.tab.unread = ref, world, rest
    return (
        f"{whole[:end]}\n(Cut here, with {len(rest):,} characters to go. "
        f'read_page with ref "{ref}" goes on; find searches it all.)'
    )


async def find(main: World, query: str) -> str:
    found = [
        match
        async for world in main.with_descendants()
        for match in await world.read("find", query=query, most=MAX_FOUND, share=MIN_SHARE_OF_BEST_SCORE)
    ]
    if not found:
        return "Nothing matches. Try the words that the page uses, or read_page."
    found.sort(key=lambda match: -match[0])
    return "\n".join(
        line for score, line in found[:MAX_FOUND] if score >= found[0][0] * MIN_SHARE_OF_BEST_SCORE
    )
