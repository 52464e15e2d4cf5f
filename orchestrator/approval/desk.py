"""A write's life: held, approved, sending, answered. One at a time, and at most once."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from orchestrator.approval.approval import Answer, Approval, Approver, describe
from orchestrator.approval.gesture import Gesture
from orchestrator.errors import RunEnded, Status
from orchestrator.outcome import Write, WriteState
from proxy_addons.messages import Answered, Held, Ruling

ANSWER_WAIT = 300.0  # seconds that a site may take over a write before its outcome counts as unknown
_REQUEST_TIMEOUT = 408
_CORDON = "cordon"


class Books(Protocol):
    """Where the desk's steps are kept. Each call raises `RunEnded` if it could not be."""

    def open(self, held: Held) -> Write: ...

    def note_ruling(self, write: Write, decision: str, rule: str | None) -> None: ...

    async def commit_sending(self, write: Write, fingerprint: str) -> None:
        """Returns once the ledger and the audit log both have it on disk."""

    async def note_end(self, write: Write, fingerprint: str) -> None: ...


@dataclass
class Case:
    held: Held
    write: Write
    gesture: Gesture | None  # None if the page made the write by itself.
    dialog: str | None
    is_read: bool = False
    is_unasked: bool = False  # The page's own, and refused without a question.
    ruling: asyncio.Future[Ruling] = field(default_factory=asyncio.Future)
    answer: asyncio.Future[Answered] = field(default_factory=asyncio.Future)
    abandoned: asyncio.Future[None] = field(default_factory=asyncio.Future)


class WriteDesk:
    def __init__(
        self,
        books: Books,
        approver: Approver | None,
        *,
        wait: float,
        dry_run: bool,
        on_closed: Callable[[Case], None],
        end_run: Callable[[RunEnded], object],
    ) -> None:
        self._books = books
        self._approver = approver
        self._wait = wait
        self._dry_run = dry_run
        self._on_closed = on_closed
        self._end_run = end_run
        self._turn = asyncio.Lock()
        self._open: dict[str, Case] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._rule_uses: Counter[str] = Counter()
        self._denied: set[str] = set()
        self._is_closing = False
        self.cases: list[Case] = []
        """The writes that count: not those that turned out to be reads, nor the page's own refused ones."""

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    def receive(self, held: Held, gesture: Gesture | None, dialog: str | None) -> asyncio.Future[Ruling]:
        case = self._open[held.request_id] = Case(held, self._books.open(held), gesture, dialog)
        task = asyncio.create_task(self._see_through(case))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return case.ruling

    def abandon(self, request_id: str) -> None:
        if (case := self._open.get(request_id)) and not case.abandoned.done():
            case.abandoned.set_result(None)

    def answered(self, answer: Answered) -> None:
        if (case := self._open.get(answer.request_id)) and not case.answer.done():
            case.answer.set_result(answer)

    async def settled(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def stop_approving(self) -> None:
        self._is_closing = True
        for request_id in self._open:
            self.abandon(request_id)

    def stop_waiting(self) -> None:
        """Whatever has left and has no answer yet is now uncertain."""
        for request_id, case in self._open.items():
            self.answered(Answered(request_id, case.held.url, error="the run ended first"))

    async def _see_through(self, case: Case) -> None:
        try:
            async with self._turn:
                await self._decide_and_send(case)
        except Exception as error:
            self._halt(error if isinstance(error, RunEnded) else RunEnded(f"A write failed: {error!r}"))
        finally:
            if not case.ruling.done():
                case.ruling.set_result(Ruling.REFUSE)
            del self._open[case.held.request_id]
            self._on_closed(case)

    async def _decide_and_send(self, case: Case) -> None:
        write = case.write
        rule = self._standing_approval(case)
        if case.abandoned.done() or self._is_closing:
            self._refuse(case, WriteState.ABANDONED, "the page gave up, or the run ended")
        elif not rule and await self._is_pages_own(case):
            case.is_unasked = True
            self._refuse(case, WriteState.DENIED, _why_unasked(case.held))
        elif self._dry_run:
            would = f"the rule {rule} would approve it" if rule else "it would need a person's approval"
            self._rule_uses.update([rule] if rule else [])
            self._refuse(case, WriteState.DRY_RUN, f"this is a dry run; {would}")
        elif rule:
            write.state, write.approver = WriteState.APPROVED, f"rule {rule}"
        else:
            await self._ask(case)

        is_approved = write.state is WriteState.APPROVED
        decision = "read" if case.is_read else "unanswered" if write.state is WriteState.HELD else write.state
        self._books.note_ruling(write, decision, rule if is_approved else None)
        if case.is_read:
            case.ruling.set_result(Ruling.READ)
        if case.is_read or case.is_unasked:
            return
        self.cases.append(case)
        if is_approved:
            await self._send(case)
            self._rule_uses.update([rule] if rule and write.state.has_left else [])
        await self._books.note_end(write, case.held.fingerprint)

    async def _ask(self, case: Case) -> None:
        held, write = case.held, case.write
        if held.fingerprint in self._denied:
            return self._refuse(case, WriteState.DENIED, "the same request was denied earlier in this run")
        answer = await self._answer_unless_abandoned(case)
        if case.abandoned.done():
            return self._refuse(
                case, WriteState.ABANDONED, "the page gave up, or the run ended, while it was held"
            )
        if answer is Answer.NONE or not self._approver:
            write.reason = self._why_unanswered(case)
            return self._halt(
                RunEnded(f"{write.method} {write.url} was not sent: {write.reason}.", Status.NEEDS_HUMAN)
            )
        write.approver = self._approver.name
        if answer is Answer.YES:
            write.state = WriteState.APPROVED
        elif answer is Answer.READ:
            case.is_read = True
        else:
            self._denied.add(held.fingerprint)
            write.state, write.reason = WriteState.DENIED, f"{write.approver} denied it"
        return None

    async def _answer_unless_abandoned(self, case: Case) -> Answer:
        if not self._approver:
            return Answer.NONE
        asking = asyncio.create_task(self._approver.approve(self._approval(case), self._wait))
        either: list[asyncio.Future[Any]] = [asking, case.abandoned]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        asking.cancel()
        await asyncio.wait([asking])
        return Answer.NONE if asking.cancelled() else asking.result()

    async def _send(self, case: Case) -> None:
        write = case.write
        try:
            await self._books.commit_sending(write, case.held.fingerprint)
        except RunEnded as error:
            write.state, write.reason = WriteState.UNSENT, error.reason
            raise
        if self._is_closing or case.ruling.done():
            write.state, write.reason = WriteState.UNSENT, "the run ended first"
            return
        write.state = WriteState.SENDING
        case.ruling.set_result(Ruling.SEND)
        await asyncio.wait([case.answer], timeout=ANSWER_WAIT)
        silence = Answered(write.request_id, write.url, error=f"no answer within {ANSWER_WAIT:.0f} s")
        answer = case.answer.result() if case.answer.done() else silence
        write.state, write.status, write.reason = _state_after(answer), answer.status, answer.error
        if write.state is WriteState.UNCERTAIN:
            write.reason = answer.error or f"the site answered {answer.status}"
            self._halt(RunEnded(why_uncertain(write), Status.UNCERTAIN))

    def _standing_approval(self, case: Case) -> str | None:
        if self._is_repeat(case):
            return None
        return next((rule for rule, times in case.held.covered_by if self._rule_uses[rule] < times), None)

    async def _is_pages_own(self, case: Case) -> bool:
        return case.gesture is None or not await case.gesture.caused(case.held.url, case.held.is_navigation)

    def _approval(self, case: Case) -> Approval:
        assert case.gesture
        address = case.held.url.partition("?")[0]
        sent_here = any(sent.held.url.partition("?")[0] == address for sent in self._sent())
        is_repeat = self._is_repeat(case)
        return describe(
            case.held, case.gesture, dialog=case.dialog, is_repeat=is_repeat, sent_here_before=sent_here
        )

    def _why_unanswered(self, case: Case) -> str:
        if self._is_repeat(case):
            needs = "it repeats a write that was already sent, so it needs a person's approval"
        elif case.held.covered_by:
            needs = (
                "its `allow` rule has been used as many `times` as it may, so it needs a person's approval"
            )
        else:
            needs = case.held.not_covered_because or "it needs a person's approval or an `allow` rule"
        return f"{needs}, and {'nobody answered in time' if self._approver else 'there is nobody to ask'}"

    def _is_repeat(self, case: Case) -> bool:
        return any(sent.held.fingerprint == case.held.fingerprint for sent in self._sent())

    def _sent(self) -> list[Case]:
        return [case for case in self.cases if case.write.state.has_left]

    def _refuse(self, case: Case, state: WriteState, reason: str) -> None:
        case.write.state, case.write.approver, case.write.reason = state, _CORDON, reason

    def _halt(self, ending: RunEnded) -> None:
        self.stop_approving()
        self._end_run(ending)


def why_uncertain(write: Write) -> str:
    return (
        f"{write.method} {write.url} was sent, but its outcome is unknown: {write.reason}. "
        "Check the site, then use `cordon runs resolve`."
    )


def _why_unasked(held: Held) -> str:
    detail = held.not_covered_because or "if it only reads, list it under `reads`"
    return f"the page made this write by itself; {detail}"


def _state_after(answer: Answered) -> WriteState:
    if not answer.was_sent:
        return WriteState.UNSENT
    if answer.status is None or answer.status == _REQUEST_TIMEOUT or answer.status >= 500:
        return WriteState.UNCERTAIN
    return WriteState.ANSWERED
