"""A run's events in words, for the terminal and the console. No I/O."""

from typing import Any

from orchestrator.session.gatekeeping.notices import brief, destination, host_of
from orchestrator.text import byte_size

type Line = tuple[str, str, str]  # A word for the margin, the text, and the word's colour.


class Narrator:
    def __init__(self) -> None:
        self._told: set[str] = set()  # Refusals, each of which is shown once.

    def line(self, event: str, fields: dict[str, Any]) -> Line | None:
        match event, fields:
            case "step", _:
                return "step", fields["action"], "cyan"
            case "step_failed", {"optional": True}:
                return "skipped", "that step is optional, and did not work", "dim"
            case "navigation", {"url": url} if host_of(url) not in self._told:
                return "page", url, "dim"
            case "model_turn", {"text": text} if text:
                return "claude", " ".join(text.split()), "magenta"
            case "routine", {"text": text}:
                return "routine", text, "yellow"
            case "tool_call", _:
                return _tool_line(fields)
            case "tool_error", {"tool": tool, "error": error}:
                return "error", f"{tool}: {error}", "yellow"
            case "taken_over" | "handed_back", {"person": person}:
                return (
                    "person",
                    f"{person} {'took over' if event == 'taken_over' else 'handed back'}",
                    "magenta",
                )
            case "download", {"path": path, "size": size}:
                return "saved", f"{path} ({byte_size(size)})", "green"
        return self._traffic_line(event, fields)

    def _traffic_line(self, event: str, fields: dict[str, Any]) -> Line | None:
        match event, fields:
            case "request", {"decision": "blocked"}:
                return self._blocked_line(fields)
            case "approval", {"decision": "denied", "approver": "cordon"}:
                return self._once("not sent", _address(fields), fields["reason"], "yellow")
        return _write_line(event, fields)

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
        case "approval", {"reason": str(reason)}:
            return "sent", f"{destination(fields['method'], fields['url'])}: {reason}", "green"
        case "write", {"state": "answered", "status": int(status)}:
            return "sent", f"the site answered {status}", "green" if status < 400 else "red"
        case "write", {"state": "uncertain"}:
            return "uncertain", fields.get("reason") or "", "red"
        case "write", {"state": "unsent"}:
            return "not sent", fields.get("reason") or "", "yellow"
    return None
