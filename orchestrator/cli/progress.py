"""A line on the terminal for each thing that a run does. Whatever comes from a page stays text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.text import Text

from orchestrator.session.notices import brief, destination, host_of
from orchestrator.text import byte_size, printable, shorten

type Line = tuple[str, str, str]  # A word for the margin, the text, and the word's style.

_MARGIN = 9
_MAX_TEXT = 400
_BUILD_DETAILS = ("Get:", "Setting up ")


class Progress:
    def __init__(self, console: Console, is_muted: Callable[[], bool] = lambda: False) -> None:
        self._console = console
        self._is_muted = is_muted
        self._told: set[str] = set()  # Refusals, each of which is shown once.
        self._waiting: list[Text] = []
        self._has_passing_line = False

    def show(self, event: str, fields: dict[str, Any]) -> None:
        if event == "progress":
            return self.show_build(fields["text"])
        if line := self._line(event, fields):
            word, text, style = line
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

    def _line(self, event: str, fields: dict[str, Any]) -> Line | None:
        match event, fields:
            case "step", _:
                return "step", fields["action"], "cyan"
            case "step_failed", {"optional": True}:
                return "skipped", "that step is optional, and did not work", "dim"
            case "navigation", {"url": url} if host_of(url) not in self._told:
                return "page", self._on_one_line(url), "dim"
            case "model_turn", {"text": text} if text:
                return "claude", " ".join(text.split()), "magenta"
            case "routine", {"text": text}:
                return "routine", text, "yellow"
            case "tool_call", _:
                return _tool_line(fields)
            case "tool_error", {"tool": tool, "error": error}:
                return "error", f"{tool}: {error}", "yellow"
            case "request", {"decision": "blocked"}:
                return self._blocked_line(fields)
            case "approval", {"decision": "denied", "approver": "cordon"}:
                return self._once("not sent", _address(fields), fields["reason"], "yellow")
            case "approval" | "write", _:
                return _write_line(event, fields)
            case "download", {"path": path, "size": size}:
                return "saved", f"{path} ({byte_size(size)})", "green"
        return None

    def _on_one_line(self, text: str) -> str:
        return shorten(text, self._console.width - _MARGIN - 2) if self._console.is_terminal else text

    def _blocked_line(self, fields: dict[str, Any]) -> Line | None:
        if fields["cause"] == "unlisted":
            return self._once("blocked", host_of(fields["url"]), "not among the sites", "red")
        return self._once("blocked", _address(fields), fields["reason"], "red")

    def _once(self, word: str, subject: str, reason: str, style: str) -> Line | None:
        if subject in self._told:
            return None
        self._told.add(subject)
        return word, f"{subject}: {reason}", style


def _address(fields: dict[str, Any]) -> str:
    return brief(fields["method"], fields["url"].partition("?")[0])


def _tool_line(fields: dict[str, Any]) -> Line:
    given = fields["input"] if fields["tool"] != "finish" and isinstance(fields["input"], dict) else {}
    values = (value.get("ref", value) if isinstance(value, dict) else value for value in given.values())
    return "tool", " ".join([fields["tool"], *map(str, values)]), "cyan"


def _write_line(event: str, fields: dict[str, Any]) -> Line | None:
    match event, fields:
        case "approval", {"decision": "approved"}:
            return (
                "approved",
                f"{destination(fields['method'], fields['url'])} by {fields['approver']}",
                "green",
            )
        case "approval", {"decision": decision} if decision != "read":
            return "not sent", f"{destination(fields['method'], fields['url'])}: {fields['reason']}", "yellow"
        case "write", {"state": "answered"}:
            return (
                "sent",
                f"the site answered {fields['status']}",
                "green" if fields["status"] < 400 else "red",
            )
        case "write", {"state": "uncertain"}:
            return "uncertain", fields["reason"], "red"
        case "write", {"state": "unsent"}:
            return "not sent", fields["reason"], "yellow"
    return None
