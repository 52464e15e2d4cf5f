"""Keeps steps to the writes that they name, and keeps Claude from repeating one when it takes over."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from urllib.parse import unquote

from orchestrator.approval.case import Case
from orchestrator.errors import ActionError
from proxy_addons.policy import parse_url


def write_pattern(case: Case, values: Iterable[str] = ()) -> str:
    """Its method and path, with `*` for each segment that looks like an id or is one of `values`."""
    variable = {value.casefold() for value in values}
    segments = parse_url(case.held.url).path.split("/")
    general = ("*" if re.search(r"[\d\[]", s) or unquote(s).casefold() in variable else s for s in segments)
    return f"{case.held.method} {'/'.join(general)}"


def _fits(case: Case, pattern: str) -> bool:
    request = f"{case.held.method} {parse_url(case.held.url).path}"
    return request.count("/") == pattern.count("/") and fnmatchcase(request, pattern)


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
        if any(_fits(case, sent) for sent in self._already_sent) or (self._is_closed and not is_pages_own):
            return "the steps have already sent this job's write, and it is never sent again"
        is_checked = (self._is_strict or self._expected) and not is_pages_own
        if is_checked and not any(_fits(case, pattern) for pattern in self._expected):
            return f"this step has no `sends: {write_pattern(case)}`"
        return None

    @contextmanager
    def expecting(self, sends: Sequence[str]) -> Iterator[None]:
        before, self._expected = len(self.caused), sends
        try:
            yield
        finally:
            self._expected = ()
        for pattern in sends:
            if not any(_fits(case, pattern) and case.write.state.has_left for case in self.caused[before:]):
                raise ActionError(f"It was to send {pattern}, and did not.")

    def hand_over(self, cases: Sequence[Case], *, has_writes_ahead: bool) -> list[Case]:
        """From here on the model acts. Returns the writes that have left.

        A repeat has new tokens, so it can't be known by its bytes: any write of the same kind is refused.
        """
        sent = [case for case in cases if case.write.state.has_left]
        self._already_sent = [write_pattern(case) for case in sent]
        self._is_closed = bool(sent) and self._is_strict and not has_writes_ahead
        self._is_strict = False
        return sent
