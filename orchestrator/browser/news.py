"""What happened that the agent has not been told yet."""

from typing import Any

from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.world import defuse

MAX_LINES = 8  # A page can open dialogs in a loop.


class News:
    def __init__(self, surroundings: Surroundings) -> None:
        self.changes: list[dict[str, Any]] = []  # In the shape of the API's `state_changes`.
        self.has_failed = False
        self._surroundings = surroundings
        self._lines: list[str] = []
        self._untold = 0

    @property
    def has_any(self) -> bool:
        return bool(self._lines)

    def tell(self, line: str, *, fails_action: bool = False) -> None:
        self.has_failed |= fails_action
        line = defuse(" ".join(self._surroundings.scrub(line).split()))
        if line in self._lines:
            return
        if len(self._lines) < MAX_LINES or fails_action:
            self._lines.append(line)
        else:
            self._untold += 1

    def hear_gate(self, *, can_fail: bool = True) -> None:
        for notice in self._surroundings.take_notices():
            self.tell(notice.text, fails_action=can_fail and notice.fails_action)

    def take(self) -> list[str]:
        self.hear_gate()
        lines = [*self._lines, *([f"({self._untold} more notices.)"] if self._untold else [])]
        self._lines, self._untold, self.has_failed = [], 0, False
        return lines

    def take_changes(self) -> list[dict[str, Any]]:
        changes, self.changes = self.changes, []
        return changes
