"""The active tab as a stream of pictures. The browser makes them only while someone waits for one."""

import asyncio
import base64
import time
from contextlib import suppress
from typing import Any

from orchestrator.browser.devtools import DevToolsError
from orchestrator.browser.tab import Tab
from orchestrator.browser.tabs import Tabs

_PICTURE = {"format": "jpeg", "quality": 75}
_FRAME_TIME = 0.03  # Seconds. A page that never stands still must not take the machine.
_LOOK_AGAIN = 0.1
_LINGER = 0.5  # For a viewer to draw a frame and ask for the next.
_ANSWER_LIMIT = 2.0


async def still(tab: Tab) -> bytes | None:
    """One picture. This works while a form is held, when the tab answers nothing else."""
    reply = await _send(tab, "Page.captureScreenshot", _PICTURE)
    return base64.b64decode(reply["data"]) if reply else None


class Screen:
    def __init__(self, tabs: Tabs) -> None:
        self.frame: bytes | None = None  # None while nobody watches.
        self._tabs = tabs
        self._arrived = asyncio.Event()
        self._waiting = 0
        self._wanted_until = 0.0
        self._filming: asyncio.Task[None] | None = None
        self._unacknowledged: asyncio.Queue[int] = asyncio.Queue()

    async def next_frame(self, seen: bytes | None) -> bytes:
        """The newest JPEG that is not `seen`. A slow viewer skips frames, and none queues up for it."""
        self._waiting += 1
        try:
            if not self._filming or self._filming.done():
                self._filming = asyncio.create_task(self._film())
            while self.frame is None or self.frame == seen:
                await self._arrived.wait()
            return self.frame
        finally:
            self._waiting -= 1
            self._wanted_until = time.monotonic() + _LINGER

    def close(self) -> None:
        if self._filming:
            self._filming.cancel()

    @property
    def _is_wanted(self) -> bool:
        return bool(self._waiting) or time.monotonic() < self._wanted_until

    async def _film(self) -> None:
        while self._is_wanted:
            tab = self._tabs.active
            tab.session.on("Page.screencastFrame", self._on_frame)
            try:
                await self._film_tab(tab)
            finally:
                tab.session.off("Page.screencastFrame", self._on_frame)
                self.frame = None

    async def _film_tab(self, tab: Tab) -> None:
        if picture := await still(tab):
            self._show(picture)
        # Without `sendLastFrame`, a change that comes between two frames is never shown.
        options = {**_PICTURE, "maxFramesInFlight": 1, "sendLastFrame": True}
        if await _send(tab, "Page.startScreencast", options) is None:
            await asyncio.sleep(_LOOK_AGAIN)
        else:
            while self._is_wanted and self._tabs.active is tab:
                with suppress(TimeoutError):
                    number = await asyncio.wait_for(self._unacknowledged.get(), _LOOK_AGAIN)
                    await asyncio.sleep(_FRAME_TIME)
                    await _send(tab, "Page.screencastFrameAck", {"sessionId": number})
        await _send(tab, "Page.stopScreencast", {})

    def _on_frame(self, event: dict[str, Any]) -> None:
        with suppress(KeyError, TypeError, ValueError):  # The browser may send anything.
            self._unacknowledged.put_nowait(event["sessionId"])
            self._show(base64.b64decode(event["data"]))

    def _show(self, frame: bytes) -> None:
        self.frame = frame
        self._arrived.set()
        self._arrived = asyncio.Event()


async def _send(tab: Tab, method: str, parameters: dict[str, Any]) -> dict[str, Any] | None:
    with suppress(DevToolsError, TimeoutError):
        return await asyncio.wait_for(tab.session.send(method, parameters), _ANSWER_LIMIT)
    return None
