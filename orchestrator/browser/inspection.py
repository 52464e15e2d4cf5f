"""Looking at a tab by other means than its text: pictures and script."""

import json
from typing import Any

from orchestrator.browser.action import Action
from orchestrator.browser.tab import Tab
from orchestrator.errors import ActionError
from orchestrator.text import shorten

MAX_ZOOM = 8
_PICTURE = {"format": "png", "optimizeForSpeed": True}


async def screenshot(tab: Tab) -> str:
    return str((await tab.session.send("Page.captureScreenshot", _PICTURE))["data"])


async def zoom(tab: Tab, region: list[int], size: tuple[int, int]) -> str:
    """A region of the viewport, drawn anew as large as the viewport allows."""
    width, height = size
    if len(region) != 4 or not (0 <= region[0] < region[2] <= width and 0 <= region[1] < region[3] <= height):
        raise ActionError(
            f"A region is [x0, y0, x1, y1] within the {width}x{height} viewport, with x0 < x1 and y0 < y1."
        )
    left, top, right, bottom = region
    viewport = (await tab.session.send("Page.getLayoutMetrics"))["cssVisualViewport"]
    clip = {
        "x": viewport["pageX"] + left,
        "y": viewport["pageY"] + top,
        "width": right - left,
        "height": bottom - top,
        "scale": min(width / (right - left), height / (bottom - top), MAX_ZOOM),
    }
    return str((await tab.session.send("Page.captureScreenshot", {**_PICTURE, "clip": clip}))["data"])


async def evaluate(action: Action, expression: str) -> str:
    session = action.tab.session
    async for world in (await action.tab.main()).with_descendants():
        if await world.call("holdsSecret"):
            raise ActionError("No script may run while a password field is filled. Leave the page first.")
    subject = await action.watch_page()
    async with action.performing({**subject, "control": "a script"}):
        options = {"expression": expression, "replMode": True, "awaitPromise": True}
        reply = await session.send("Runtime.evaluate", options)
        if (result := reply["result"]).get("subtype") == "promise":
            reply = await session.send("Runtime.awaitPromise", {"promiseObjectId": result["objectId"]})
        value = await _shown(action.tab, reply["result"])
    if "exceptionDetails" in reply:
        raise ActionError(f"The script threw {shorten(action.tab.scrub(value), 1000)}")
    return value


async def _shown(tab: Tab, result: dict[str, Any]) -> str:
    if result["type"] == "object" and result.get("subtype") in {None, "array"}:
        as_json = "function () { try { return JSON.stringify(this) } catch { return String(this) } }"
        call = {"objectId": result["objectId"], "functionDeclaration": as_json}
        result = (await tab.session.send("Runtime.callFunctionOn", call))["result"]
    if "value" not in result:
        return str(result.get("description", "undefined"))
    return value if isinstance(value := result["value"], str) else json.dumps(value)
