"""Notices a model that goes round in circles: the same calls, with the same results."""

import hashlib
import json
import re
from collections import deque
from collections.abc import Sequence

from anthropic.types.beta import BetaToolUseBlock

from orchestrator.agent.seams import Json
from orchestrator.errors import RunEnded

_LONGEST_CYCLE = 4
_WARN_AT, _STOP_AT = 3, 5
_PATIENT_SECONDS = 5
_REF = re.compile(r"ref_\d+")


class Repeats:
    def __init__(self) -> None:
        self._turns: deque[bytes] = deque(maxlen=_LONGEST_CYCLE * _STOP_AT)
        self._warned = False

    def needs_warning(self, calls: Sequence[BetaToolUseBlock], results: Sequence[Json]) -> bool:
        """Take in one turn. True once for each cycle; raises `RunEnded` if that cycle then goes on."""
        if any(map(_is_patient_wait, calls)):
            self._turns.clear()  # Polling for a slow report is no fault, and the time limit bounds it.
        self._turns.append(_fingerprint(calls, results))
        rounds = max(self._rounds(length) for length in range(1, _LONGEST_CYCLE + 1))
        if rounds >= _STOP_AT:
            names = ", ".join(dict.fromkeys(call.name for call in calls))
            raise RunEnded(
                f"Claude was repeating itself: the same calls gave the same results {rounds} times "
                f"(last: {names}). The transcript shows where it was stuck."
            )
        warned_before, self._warned = self._warned, rounds >= _WARN_AT
        return self._warned and not warned_before

    def _rounds(self, length: int) -> int:
        """How many times in a row the last `length` turns have come."""
        turns = list(reversed(self._turns))
        rounds = 1
        while turns[rounds * length : (rounds + 1) * length] == turns[:length]:
            rounds += 1
        return rounds


def _is_patient_wait(call: BetaToolUseBlock) -> bool:
    duration = call.input.get("duration")
    return call.name == "wait" and isinstance(duration, int | float) and duration >= _PATIENT_SECONDS


def _fingerprint(calls: Sequence[BetaToolUseBlock], results: Sequence[Json]) -> bytes:
    asked = json.dumps([(call.name, call.input) for call in calls], sort_keys=True)
    # A page that is loaded again is the same page, though its elements get new references.
    answered = _REF.sub("", json.dumps([result["content"] for result in results]))
    return hashlib.sha256((asked + answered).encode()).digest()
