"""A line on the terminal for each thing that a run does. Whatever comes from a page stays text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.text import Text

from orchestrator.session.narration import Narrator
from orchestrator.text import printable, shorten

_MARGIN = 9
_MAX_TEXT = 400
_BUILD_DETAILS = ("Get:", "Setting up ")


class Progress:
    def __init__(self, console: Console, is_muted: Callable[[], bool] = lambda: False) -> None:
        self._console = console
        self._is_muted = is_muted
        self._narrator = Narrator()
        self._waiting: list[Text] = []
        self._has_passing_line = False

    def show(self, event: str, fields: dict[str, Any]) -> None:
        if event == "progress":
            return self.show_build(fields["text"])
        if line := self._narrator.line(event, fields):
            word, text, style = line
            text = self._on_one_line(text) if word == "page" else text
            self._waiting.append(
                Text.assemble((f"{word:>{_MARGIN}}  ", style), printable(shorten(text, _MAX_TEXT)))
            )
        # Nothing may scroll an open question away, or pass for a part of it.
        while self._waiting and not self._is_muted():
            self._print(self._waiting.pop(0))
        return None

    def show_build(self, text: str) -> None:
        """Package by package on one line of a terminal. A log gets the stages alone."""
        if not text.startswith(_BUILD_DETAILS):
            self._print(Text.assemble((f"{'image':>{_MARGIN}}  ", "cyan"), printable(shorten(text, 110))))
        elif self._console.is_terminal:
            self._print(
                Text(f"{'':>{_MARGIN}}  {printable(text)}"[: self._console.width - 1], "dim"), end="\r"
            )

    def _print(self, text: Text, end: str = "\n") -> None:
        erase = "\x1b[2K" if self._has_passing_line else ""
        self._has_passing_line = end == "\r"
        with suppress(OSError):  # A reader that has gone, such as `head`, must not cut a write short.
            with self._console.capture() as line:
                self._console.print(text, end="", soft_wrap=True)
            self._console.file.write(erase + line.get() + end)
            self._console.file.flush()

    def _on_one_line(self, text: str) -> str:
        return shorten(text, self._console.width - _MARGIN - 2) if self._console.is_terminal else text
