"""Checks DevTools commands. The proxy never sees a `file:` or `javascript:` navigation. No I/O."""

import json
from dataclasses import dataclass

from proxy_addons.policy import Decision, Policy, Verdict
from sandbox_image.framing import DOWNLOAD_FOLDER

MAX_MESSAGE = 64 * 2**20

_OPENS_A_URL = frozenset({"Page.navigate", "Target.createTarget"})
_SETS_DOWNLOADS = frozenset({"Browser.setDownloadBehavior", "Page.setDownloadBehavior"})
_SERVER_ERROR = -32000


@dataclass(frozen=True)
class Refusal:
    url: str
    decision: Decision
    reply: bytes


class WholeMessages:
    """Holds back a message until its closing zero byte has come."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, data: bytes) -> bytes:
        whole = b""
        if end := data.rfind(b"\0") + 1:
            whole = bytes(self._unfinished) + data[:end]
            self._unfinished.clear()
        self._unfinished += data[end:]
        if len(self._unfinished) > MAX_MESSAGE:
            raise ValueError(f"a DevTools message is over {MAX_MESSAGE >> 20} MiB")
        return whole


def check_command(text: bytes, policy: Policy) -> bytes | Refusal:
    """The command as the browser may have it, or its refusal."""
    command = json.loads(text)
    method, params = command["method"], command.get("params") or {}
    if method in _OPENS_A_URL:
        decision = policy.decide_navigation(url := params["url"])
        if decision.verdict is Verdict.BLOCKED:
            reply = {key: command[key] for key in ("id", "sessionId") if key in command}
            error = {"code": _SERVER_ERROR, "message": f"Blocked by policy: {decision.reason}"}
            return Refusal(url, decision, json.dumps({**reply, "error": error}).encode())
    if method in _SETS_DOWNLOADS and params.get("downloadPath") != DOWNLOAD_FOLDER:
        kept = {key: value for key, value in params.items() if key != "downloadPath"}
        return json.dumps({**command, "params": {**kept, "behavior": "deny"}}).encode()
    return text
