"""Checks DevTools messages in both directions. No I/O.

The proxy never sees a `file:` or `javascript:` navigation, so it is refused here. And Playwright runs on
the host and trusts the browser, so what it would choke on, or put into a path, is dropped here.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from proxy_addons.policy import Decision, Policy, Verdict
from sandbox_image.framing import DOWNLOAD_FOLDER

MAX_MESSAGE = 64 * 2**20

_OPENS_A_URL = frozenset({"Page.navigate", "Target.createTarget"})
_SETS_DOWNLOADS = frozenset({"Browser.setDownloadBehavior", "Page.setDownloadBehavior"})
_DOWNLOAD_EVENTS: dict[str, dict[str, Any]] = {
    "downloadWillBegin": {"url": str, "suggestedFilename": str, "frameId": str},
    "downloadProgress": {"state": str, "receivedBytes": int | float},
}
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SERVER_ERROR = -32000


@dataclass(frozen=True)
class Refusal:
    url: str
    decision: Decision
    reply: str


class Splitter:
    """Cuts the browser's pipe into messages, each of which ends with a zero byte."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[str]:
        *ends, rest = data.split(b"\0")
        messages = []
        for end in ends:
            messages.append((self._partial + end).decode(errors="replace"))
            self._partial.clear()
        self._partial += rest
        if len(self._partial) > MAX_MESSAGE:
            raise ValueError(f"the browser sent a DevTools message over {MAX_MESSAGE >> 20} MiB")
        return messages


def check_command(text: str, policy: Policy) -> str | Refusal:
    """The command as the browser may have it, or its refusal."""
    command = json.loads(text)
    method, params = command["method"], command.get("params") or {}
    if method in _OPENS_A_URL and (url := params.get("url")):
        decision = policy.decide_navigation(url)
        if decision.verdict is Verdict.BLOCKED:
            reply = {key: command[key] for key in ("id", "sessionId") if key in command}
            error = {"code": _SERVER_ERROR, "message": f"Blocked by policy: {decision.reason}"}
            return Refusal(url, decision, json.dumps({**reply, "error": error}))
    if method in _SETS_DOWNLOADS and params.get("downloadPath") != DOWNLOAD_FOLDER:
        kept = {key: value for key, value in params.items() if key != "downloadPath"}
        return json.dumps({**command, "params": {**kept, "behavior": "deny"}})
    return text


def is_sound(text: str) -> bool:
    """Whether a message from the browser may go on to Playwright."""
    try:
        message = json.loads(text, parse_constant=_not_json)
    except (ValueError, RecursionError):
        return False
    if not isinstance(message, dict) or not isinstance(message.get("sessionId", ""), str):
        return False
    if "method" not in message:
        return type(message.get("id")) is int and message["id"] > 0
    method, params = message["method"], message.get("params")
    if "id" in message or not isinstance(method, str) or "." not in method or not isinstance(params, dict):
        return False
    shape = _DOWNLOAD_EVENTS.get(method.partition(".")[2])
    return shape is None or _is_download_event(params, shape)


def _is_download_event(params: dict[str, Any], shape: dict[str, Any]) -> bool:
    has_shape = all(isinstance(params.get(name), kind) for name, kind in {**shape, "guid": str}.items())
    return has_shape and _GUID.fullmatch(params["guid"]) is not None


def _not_json(constant: str) -> None:
    raise ValueError(constant)
