"""A write's life: held, approved, sending, answered. One at a time, and at most once."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from orchestrator.approval.approval import Answer, Approval, Approver, describe
from orchestrator.approval.case import (
    Case,
    take_answer,
    why_pages_own,
    why_unanswered,
    why_uncertain,
    why_withheld,
)
from orchestrator.approval.gesture import Gesture
from orchestrator.clock import Clock
from orchestrator.errors import RunEnded, Status
from orchestrator.outcome import BY_CORDON, Write, WriteState
from proxy_addons.messages import Answered, Held, Ruling

ANSWER_WAIT = 300.0  # seconds that a site may take over a write before its outcome counts as unknown
MAX_DENIALS = 3  # for one action, after which a page can't make a person go on saying no
_ENOUGH_DENIALS = f"{MAX_DENIALS} writes of the same action were already denied"


class Books(Protocol):
    """Where the desk's steps are kept. Each call raises `RunEnded` if it could not be."""

    def open(self, held: Held) -> Write: ...

    def note_ruling(self, write: Write, decision: str, rule: str | None) -> None: ...

    async def commit_sending(self, write: Write, fingerprint: str) -> None:
        """Returns once the ledger and the audit log both have it on disk."""

    async def note_end(self, write: Write, fingerprint: str) -> None: ...


class WriteDesk:
    def __init__(
        self,
        books: Books,
        approver: Approver | None,
        action_clock: Clock,
        *,
        wait: float,
        dry_run: bool,
        on_closed: Callable[[Case], None],
        end_run: Callable[[RunEnded], object],
    ) -> None:
        self._books = books
        self._approver = approver
        self._action_clock = action_clock
        self._wait = wait
        self._dry_run = dry_run
        self._on_closed = on_closed
        self._end_run = end_run
        self._turn = asyncio.Lock()
        self._open: dict[str, Case] = {}
        self._tasks: dict[Case, asyncio.Task[None]] = {}
        self._queue: set[Case] = set()
        self._rule_uses: Counter[str] = Counter()
        self._sent: set[str] = set()  # fingerprints
        self._denied: set[str] = set()
        self._denials: Counter[Gesture | None] = Counter()
        self._is_closing = False
        self.veto: Callable[[Case], Awaitable[str | None]] | None = None
        """Says why a write may not leave, whoever would approve it."""
        self.granted: Callable[[Case], Awaitable[str | None]] | None = None
        """Names whoever has approved a write ahead of time."""
        self.cases: list[Case] = []
        """The writes that count: not those that turned out to be reads, nor the page's own refused ones."""

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    def receive(
        self, held: Held, gesture: Gesture | None, dialog: str | None, sender: str | None = None
    ) -> asyncio.Future[Ruling]:
        case = self._open[held.request_id] = Case(held, self._books.open(held), gesture, dialog, sender)
        self._tasks[case] = asyncio.create_task(self._see_through(case))
        return case.ruling

    def abandon(self, request_id: str) -> None:
        if (case := self._open.get(request_id)) and not case.abandoned.done():
            case.abandoned.set_result(None)

    def answered(self, answer: Answered) -> None:
        if (case := self._open.get(answer.request_id)) and not case.answer.done():
            case.answer.set_result(answer)

    async def settled(self) -> None:
        """Waits for what has come and for what then queues up, but not for an endless background."""
        cases = set(self._tasks)
        while cases:
            await asyncio.wait([self._tasks[case] for case in cases])
            cases = self._queue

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
            if case.held.covered_by or not await self._refused_quietly(case):
                self._queue.add(case)
                # The desk has limits of its own, and an action can't end before its write does.
                with self._action_clock.paused():
                    async with self._turn:
                        await self._take_turn(case)
        except Exception as error:
            self._halt(error if isinstance(error, RunEnded) else RunEnded(f"A write failed: {error!r}"))
        finally:
            if not case.ruling.done():
                case.ruling.set_result(Ruling.REFUSE)
            self._queue.discard(case)
            del self._open[case.held.request_id], self._tasks[case]
            self._on_closed(case)

    async def _take_turn(self, case: Case) -> None:
        write = case.write
        rule = self._standing_approval(case)
        if case.held.covered_by and not rule and await self._refused_quietly(case):
            return
        await self._decide(case, rule)
        if case.is_read:
            self._books.note_ruling(write, "read", None)
            case.ruling.set_result(Ruling.READ)
            return
        if case.was_left_behind:
            self._refuse_quietly(case, "the page made this write as a link led away from it")
            return

        is_approved = write.state is WriteState.APPROVED
        decision = "unanswered" if write.state is WriteState.HELD else write.state
        self._books.note_ruling(write, decision, rule if is_approved else None)
        self.cases.append(case)
        if is_approved:
            await self._send(case)
        if rule and (write.state.has_left or write.state is WriteState.DRY_RUN):
            self._rule_uses[rule] += 1
        await self._books.note_end(write, case.held.fingerprint)

    async def _decide(self, case: Case, rule: str | None) -> None:
        if self._is_over(case):
            self._refuse(case, WriteState.ABANDONED, "the page gave up, or the run ended")
        elif self.veto and not case.sender and (objection := await self.veto(case)):
            self._refuse(case, WriteState.DENIED, objection)
        elif self._dry_run:
            self._refuse(case, WriteState.DRY_RUN, why_withheld(case.held, rule))
        elif case.sender and not self._is_repeat(case):
            case.write.state, case.write.approver = WriteState.APPROVED, case.sender
        elif rule:
            case.write.state, case.write.approver = WriteState.APPROVED, f"rule {rule}"
        elif self.granted and not self._is_repeat(case) and (approver := await self.granted(case)):
            case.write.state, case.write.approver = WriteState.APPROVED, approver
        else:
            await self._ask(case)

    async def _refused_quietly(self, case: Case) -> bool:
        if self._has_heard_enough(case):  # First, since asking the page takes time.
            self._refuse_quietly(case, _ENOUGH_DENIALS)
        elif await case.is_pages_own():
            self._refuse_quietly(case, why_pages_own(case.held))
        return case.is_quiet

    def _refuse_quietly(self, case: Case, reason: str) -> None:
        self._refuse(case, WriteState.DENIED, reason)
        case.is_quiet = True
        self._books.note_ruling(case.write, WriteState.DENIED, None)

    async def _ask(self, case: Case) -> None:
        if self._has_heard_enough(case):
            self._deny(case, BY_CORDON, _ENOUGH_DENIALS)
        elif case.held.fingerprint in self._denied:
            self._deny(case, BY_CORDON, "the same request was denied earlier in this run")
        elif not self._approver:
            self._end_unanswered(case, "there is nobody to ask")
        else:
            answer = await self._answer_unless_abandoned(case, self._approver)
            self._heed(case, self._approver.name, answer)

    def _heed(self, case: Case, approver: str, answer: Answer) -> None:
        if case.abandoned.done():
            self._refuse(case, WriteState.ABANDONED, "the page gave up, or the run ended, while it was held")
        elif answer is Answer.NONE:
            self._end_unanswered(case, "nobody answered in time")
        elif answer is Answer.NO:
            what = "a repeat of a write that was already sent" if self._is_repeat(case) else "it"
            self._deny(case, approver, f"{approver} denied {what}")
        else:
            case.write.state, case.write.approver = WriteState.APPROVED, approver
            case.is_read = answer is Answer.READ

    async def _answer_unless_abandoned(self, case: Case, approver: Approver) -> Answer:
        asking = asyncio.create_task(approver.approve(self._approval(case), self._wait))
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
        take_answer(write, case.answer.result() if case.answer.done() else silence)
        if write.state.has_left:
            self._sent.add(case.held.fingerprint)
        if write.state is WriteState.UNCERTAIN:
            self._halt(RunEnded(why_uncertain(write), Status.UNCERTAIN))

    def _standing_approval(self, case: Case) -> str | None:
        if self._is_repeat(case) or self._is_over(case):
            return None
        return next((rule for rule, times in case.held.covered_by if self._rule_uses[rule] < times), None)

    def _approval(self, case: Case) -> Approval:
        assert case.gesture
        sent_here = any(other.address == case.address and other.write.state.has_left for other in self.cases)
        is_repeat = self._is_repeat(case)
        return describe(
            case.held, case.gesture, dialog=case.dialog, is_repeat=is_repeat, sent_here_before=sent_here
        )

    def _is_repeat(self, case: Case) -> bool:
        return case.held.fingerprint in self._sent

    def _is_over(self, case: Case) -> bool:
        return case.abandoned.done() or self._is_closing

    def _has_heard_enough(self, case: Case) -> bool:
        return self._denials[case.gesture] >= MAX_DENIALS

    def _end_unanswered(self, case: Case, silence: str) -> None:
        write = case.write
        write.reason = why_unanswered(case.held, silence, is_repeat=self._is_repeat(case))
        self._halt(RunEnded(f"{write.method} {write.url} was not sent: {write.reason}.", Status.NEEDS_HUMAN))

    def _deny(self, case: Case, approver: str, reason: str) -> None:
        self._denied.add(case.held.fingerprint)
        self._denials[case.gesture] += 1
        case.write.state, case.write.approver, case.write.reason = WriteState.DENIED, approver, reason

    def _refuse(self, case: Case, state: WriteState, reason: str) -> None:
        case.write.state, case.write.approver, case.write.reason = state, BY_CORDON, reason

    def _halt(self, ending: RunEnded) -> None:
        self.stop_approving()
        self._end_run(ending)
