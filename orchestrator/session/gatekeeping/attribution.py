"""Which writes are an action's doing, and which only happened to come during it."""

import asyncio
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

from orchestrator.approval.gesture import Gesture
from orchestrator.outcome import Write
from proxy_addons.messages import Decided, Judged

# Seconds from a page starting to leave until its navigation has reached the gate.
_NAVIGATION_LAG = 0.5


class ActionTraffic:
    """`background` holds the URLs that pages have written to by themselves."""

    def __init__(self, gesture: Gesture, background: Container[str]) -> None:
        self.gesture = replace(
            gesture, is_ambient=self._is_ambient, has_followed_link=self._has_followed_link
        )
        self.pages_loaded: set[str] = set()
        self.refused_writes: list[Decided] = []
        self.has_sent = False
        # A write that came to nothing fails the action, unless another follows, as in a double click.
        self.lost_write: Write | None = None
        self._ask_page = gesture.is_ambient
        self._background = background
        self._has_navigated = asyncio.Event()
        self._has_submitted = False

    def note_navigation(self, *, is_write: bool) -> None:
        self._has_navigated.set()
        self._has_submitted |= is_write

    def may_have_caused(self, request: Judged) -> bool:
        if self._has_submitted and not request.is_navigation:
            return False
        # Once the action has loaded a page, what that page sends is the page's own doing.
        acted_on = self.gesture.page_url.partition("#")[0]
        return not self.pages_loaded or (request.referrer == acted_on and acted_on not in self.pages_loaded)

    def _has_followed_link(self) -> bool:
        is_link = self.gesture.control.partition(" ")[0] == "link"
        return is_link and self._has_navigated.is_set() and not self._has_submitted

    async def _is_ambient(self, url: str) -> bool:
        if self._ask_page and await self._ask_page(url):
            return True
        if url not in self._background:
            return False
        # A page that is being left can't say, though its timers still run.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_navigated.wait(), _NAVIGATION_LAG)
        return self._has_navigated.is_set()
