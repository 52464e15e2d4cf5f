"""Clicking, hovering, dragging and scrolling."""

import asyncio

from orchestrator.browser.action import Action, Report
from orchestrator.browser.devices import Button, Point
from orchestrator.browser.keys import parse_modifiers
from orchestrator.browser.world import Handle
from orchestrator.errors import ActionError

PIXELS_PER_NOTCH = 100
DRAG_STEPS = 5  # Drag libraries wait for some movement before they start.
_SCROLL_VECTORS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


async def click(
    action: Action,
    target: Handle | Point,
    button: Button = "left",
    count: int = 1,
    modifiers: str | None = None,
) -> None:
    keys = parse_modifiers(modifiers)
    subject, point = await _aim(action, target, hover=False)
    async with action.performing(subject), action.tab.keyboard.holding(keys):
        await action.tab.mouse.click(point, button, count)
    await action.await_imports()
    if action.seems_idle:
        error = action.tab.activity.script_error
        action.notes.append(f"The page's script failed: {error}" if error else "No change has shown so far.")


async def hover(action: Action, target: Handle | Point) -> None:
    subject, point = await _aim(action, target, hover=True)
    async with action.performing(subject):
        await action.tab.mouse.move(point)


async def set_button(action: Action, point: Point, *, is_down: bool) -> None:
    subject, _ = await _aim(action, point, hover=not is_down)
    mouse = action.tab.mouse
    async with action.performing(subject):
        await asyncio.gather(mouse.move(point), mouse.down() if is_down else mouse.up())


async def drag(action: Action, start: Point, end: Point) -> None:
    await _aim(action, end, hover=True)
    subject, _ = await _aim(action, start, hover=False)
    mouse = action.tab.mouse
    async with action.performing(subject):
        await asyncio.gather(mouse.move(start), mouse.down())
        for share in (step / DRAG_STEPS for step in range(1, DRAG_STEPS + 1)):
            await mouse.move((start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share))
        await mouse.move(end)  # A drop target accepts only after a `dragover` of its own.
        await mouse.up()


async def scroll(action: Action, point: Point, direction: str, notches: int) -> None:
    await _aim(action, point, hover=True)
    across, down = (unit * notches * PIXELS_PER_NOTCH for unit in _SCROLL_VECTORS[direction])
    mouse = action.tab.mouse
    async with action.performing({}, scrolls=True):
        # Together, since each waits for the page's next frame.
        await asyncio.gather(mouse.move(point), mouse.wheel(across, down))
    if action.scroll or not action.has_mutated:
        action.notes.append(
            action.scroll or f"Nothing moved: what is at that point scrolls no further {direction}."
        )


async def scroll_to(action: Action, handle: Handle) -> None:
    async with action.performing({}, scrolls=True):
        await handle.world.call("scrollToElement", id=handle.id)
        await action.watch_from(handle.world)


async def _aim(action: Action, target: Handle | Point, *, hover: bool) -> tuple[Report, Point]:
    if isinstance(target, Handle):
        return await _aim_at_element(action, target, hover)
    width, height = action.tabs.size
    x, y = target
    if not (0 <= x < width and 0 <= y < height):
        raise ActionError(f"({x}, {y}) is outside the {width}x{height} viewport. Scroll first, or use a ref.")
    world = await action.tab.main()
    while True:
        subject = await world.call("aimAtPoint", x=x, y=y, hover=hover)
        action.watch(world)
        if "frame" not in subject:
            return subject, target
        world, x, y = await world.child(subject["frame"]), subject["x"], subject["y"]


async def _aim_at_element(action: Action, handle: Handle, hover: bool) -> tuple[Report, Point]:
    world = handle.world
    subject = spot = await world.call("aim", id=handle.id, hover=hover)
    action.watch(world)
    while owner := world.owner:
        world = owner.world
        spot = await world.call(
            "aimThroughFrame", id=owner.id, x=spot["x"], y=spot["y"], scrolled=spot["scrolled"]
        )
        action.watch(world)
    return subject, (spot["x"], spot["y"])
