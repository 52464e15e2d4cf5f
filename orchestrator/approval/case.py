"""One held request at the desk, and the words for what became of it."""

import asyncio
from dataclasses import dataclass, field

from orchestrator.approval.gesture import Gesture
from orchestrator.outcome import Write, WriteState
from proxy_addons.messages import Answered, Held, Ruling
from proxy_addons.policy import Cause

_REQUEST_TIMEOUT = 408
_SEND_IT_ELSEWHERE = frozenset({307, 308})

WOULD_ASK = "this is a dry run; it would need a person's approval"


@dataclass(eq=False)
class Case:
    held: Held
    write: Write
    gesture: Gesture | None  # None if the page made the write by itself.
    dialog: str | None
    sender: str | None = None  # A person who sent it by hand.
    is_read: bool = False
    is_quiet: bool = False  # Refused without a question, and no part of the run's work.
    ruling: asyncio.Future[Ruling] = field(default_factory=asyncio.Future)
    answer: asyncio.Future[Answered] = field(default_factory=asyncio.Future)
    abandoned: asyncio.Future[None] = field(default_factory=asyncio.Future)

    @property
    def address(self) -> str:
        return self.held.url.partition("?")[0]

    async def is_pages_own(self) -> bool:
        return self.gesture is None or not await self.gesture.caused(self.held.url, self.held.is_navigation)

    @property
    def was_left_behind(self) -> bool:
        """A script's write that no rule expects, dropped as a link led away: a lock, a draft or a count."""
        is_unwanted = self.write.state is WriteState.ABANDONED and not self.held.covered_by
        has_left = bool(self.gesture and self.gesture.has_followed_link())
        return is_unwanted and has_left and not self.held.is_navigation


def take_answer(write: Write, answer: Answered) -> None:
    write.status, write.reason = answer.status, answer.error
    if not answer.was_sent:
        write.state = WriteState.UNSENT
    elif answer.status is None or answer.status == _REQUEST_TIMEOUT or answer.status >= 500:
        write.state, write.reason = WriteState.UNCERTAIN, answer.error or f"the site answered {answer.status}"
    else:
        write.state = WriteState.ANSWERED


def was_accepted(write: Write) -> bool:
    status = write.status or 0
    return write.state is WriteState.ANSWERED and status < 400 and status not in _SEND_IT_ELSEWHERE


def why_uncertain(write: Write) -> str:
    return (
        f"{write.method} {write.url} was sent, but its outcome is unknown: {write.reason}. "
        "Check the site, then use `cordon runs resolve`."
    )


def why_pages_own(held: Held) -> str:
    if held.covered_by:
        return "the page made this write by itself, and its `allow` rule does not cover another"
    return f"the page made this write by itself{_if_it_reads(held)}"


def why_unanswered(held: Held, silence: str, *, is_repeat: bool) -> str:
    if is_repeat:
        return f"it repeats a write that was already sent, which needs a person, and {silence}"
    if held.covered_by:
        return f"its `allow` rule has been used as many `times` as it may, and {silence}"
    why = held.not_covered_because or "it needs a person's approval or an `allow` rule"
    is_near_miss = held.not_covered_because and held.is_navigation
    return f"{why}, and {silence}{'' if is_near_miss else _if_it_reads(held)}"


def why_withheld(held: Held, rule: str | None) -> str:
    if rule:
        return f"this is a dry run; the rule {rule} would approve it"
    because = f", because {held.not_covered_because}" if held.not_covered_because else ""
    return f"{WOULD_ASK}{because}"


def _if_it_reads(held: Held) -> str:
    return f"; if it only reads, add `reads: [{held.suggested_read}]`" if held.cause == Cause.WRITE else ""
