"""Opens the console in the person's own browser when the run needs them: a client shows no terminal."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable

from orchestrator.approval.approval import Answer, Approval


class Doorbell:
    """Is asked beside the console, and never answers."""

    name = "nobody"

    def __init__(self, link: str, is_watched: Callable[[], bool]) -> None:
        self._link = link
        self._is_watched = is_watched

    async def approve(self, approval: Approval, wait: float) -> Answer:
        self._ring()
        return Answer.NONE

    async def ask(self, question: str, wait: float) -> None:
        self._ring()

    def _ring(self) -> None:
        if _has_desktop() and not self._is_watched():
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=(self._link,), daemon=True).start()


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in the client's terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
