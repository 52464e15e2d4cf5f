"""Keeps steps to the writes that they name, and keeps Claude from repeating one when it takes over."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from orchestrator.approval.case import Case
from orchestrator.errors import ActionError
from orchestrator.routine.sends import address_of, fits, pattern_of


class WriteGuard:
    """`veto` is for the write desk. It can only refuse: what it lets by still needs its approval."""

    def __init__(self, *, is_strict: bool = False) -> None:
        self.caused: list[Case] = []  # By actions, as against the page's own.
        self.vetoed: list[Case] = []
        self._is_strict = is_strict  # As in a routine, where a step with no `sends` may send nothing.
        self._expected: Sequence[str] = ()
        self._already_sent: list[str] = []
        self._is_closed = False

    async def veto(self, case: Case) -> str | None:
        is_pages_own = await case.is_pages_own()
        if objection := self._objection(case, is_pages_own):
            self.vetoed.append(case)
        elif not is_pages_own:
            self.caused.append(case)
        return objection

    def _objection(self, case: Case, is_pages_own: bool) -> str | None:
        if any(fits(case.held, sent) for sent in self._already_sent) or (
            self._is_closed and not is_pages_own
        ):
            return "the steps have already sent this job's write, and it is never sent again"
        is_checked = (self._is_strict or self._expected) and not is_pages_own
        if is_checked and not any(fits(case.held, pattern) for pattern in self._expected):
            return f"this step has no `sends: {pattern_of(case.held)}`"
        return None

    @contextmanager
    def expecting(self, sends: Sequence[str]) -> Iterator[None]:
        before, self._expected = len(self.caused), sends
        try:
            yield
        finally:
            self._expected = ()
        for pattern in sends:
            if not any(
                fits(case.held, pattern) and case.write.state.has_left for case in self.caused[before:]
            ):
                raise ActionError(f"It was to send {pattern}, and did not.")

    def hand_over(self, cases: Sequence[Case], *, has_writes_ahead: bool) -> list[Case]:
        """From here on the model acts. Returns the writes that have left.

        A repeat has new tokens, so it can't be known by its bytes: any write to the same path is refused.
        """
        sent = [case for case in cases if case.write.state.has_left]
        self._already_sent = [address_of(case.held) for case in sent]
        self._is_closed = bool(sent) and self._is_strict and not has_writes_ahead
        self._is_strict = False
        return sent
