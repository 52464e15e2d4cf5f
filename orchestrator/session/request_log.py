"""The requests that the agent has not been shown yet, from the run's record. No I/O."""

import time
from dataclasses import dataclass, field
from typing import Any

from orchestrator.text import shorten

MAX_REQUESTS = 200
_PENDING = "pending"


@dataclass
class _Request:
    method: str
    url: str
    outcome: str
    began: float = field(default_factory=time.monotonic)


class RequestLog:
    def __init__(self) -> None:
        self._requests: dict[str, _Request] = {}
        self._last_answer = float("-inf")

    @property
    def seconds_idle(self) -> float:
        is_waiting = any(request.outcome == _PENDING for request in self._requests.values())
        return 0 if is_waiting else time.monotonic() - self._last_answer

    def note(self, event: str, fields: dict[str, Any]) -> None:
        if event == "request":
            outcome = _PENDING if fields["decision"] == "allowed" else str(fields["decision"])
            self._requests[fields["request_id"]] = _Request(fields["method"], fields["url"], outcome)
            if len(self._requests) > MAX_REQUESTS:
                del self._requests[next(iter(self._requests))]
        elif event == "response" and (request := self._requests.get(fields["request_id"])):
            self._last_answer = time.monotonic()
            kind = fields.get("content_type", "-").partition(";")[0]
            milliseconds = 1000 * (self._last_answer - request.began)
            request.outcome = fields.get("error") or f"{fields.get('status')} {kind} {milliseconds:.0f} ms"

    def take(self) -> list[str]:
        requests, self._requests = self._requests.values(), {}
        return [f"{each.method} {_without_values(each.url)} {each.outcome}" for each in requests]


def _without_values(url: str) -> str:
    """A query's values are where tokens travel."""
    address, _, query = url.partition("?")
    names = [f"{pair.partition('=')[0]}=…" if "=" in pair else "…" for pair in query.split("&") if pair]
    return shorten(f"{address}?{'&'.join(names)}" if names else address, 300)
