"""The host's side of the gate: it records each decision, and ties requests to the action that caused them."""

import contextlib
from collections import deque
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from orchestrator.approval.approval import Approver
from orchestrator.approval.case import Case
from orchestrator.approval.desk import WriteDesk
from orchestrator.approval.gesture import Gesture
from orchestrator.clock import Clock
from orchestrator.errors import RunEnded
from orchestrator.job import Plan
from orchestrator.outcome import WriteState
from orchestrator.session.gatekeeping.attribution import ActionTraffic
from orchestrator.session.gatekeeping.notices import Notices, brief
from orchestrator.session.record import Record
from proxy_addons.messages import Abandoned, Answered, Decided, FromGate, Held, Judged, Masked, Transferred
from proxy_addons.policy import Cause, Verdict

if TYPE_CHECKING:
    from orchestrator.session.gatekeeping.persons_writes import PersonsWrites

_REFUSED_WRITES = frozenset({Cause.READ_ONLY, Cause.CONFIRM_RULE, Cause.AFTER_CONFIRM, Cause.SIGN_IN})
_URLS_KEPT = 200


class Traffic:
    def __init__(
        self,
        plan: Plan,
        record: Record,
        approver: Approver | None,
        action_clock: Clock,
        *,
        dry_run: bool,
        end_run: Callable[[RunEnded], object],
    ) -> None:
        self.notices = Notices()
        self.desk = WriteDesk(
            record,
            approver,
            action_clock,
            wait=plan.approval.wait,
            dry_run=dry_run,
            on_closed=self._write_closed,
            end_run=end_run,
        )
        self.dialog: str | None = None
        self.has_masked = False
        # Set while signing in, when no write is the agent's.
        self.sign_in_listener: Callable[[FromGate], None] | None = None
        self.by_hand: PersonsWrites | None = None  # Set while a person holds the page.
        self._record = record
        self._action: ActionTraffic | None = None
        self._background: deque[str] = deque(maxlen=_URLS_KEPT)  # Where pages have written by themselves.
        self._failures: dict[str, str] = {}

    def receive(self, message: FromGate) -> object:
        """The gate goes on only when this returns, so what raises here stops the request."""
        if self.sign_in_listener:
            self.sign_in_listener(message)
        match message:
            case Decided():
                self._decided(self.by_hand.veiled(message) if self.by_hand else message)
            case Held() if self.by_hand:
                return self.by_hand.receive(message)
            case Held():
                return self._held(self._without_secrets(message))
            case Abandoned():
                self.desk.abandon(message.request_id)
                if self.by_hand:
                    self.by_hand.abandon(message.request_id)
            case Answered():
                self._answered(message)
            case Transferred():
                self._record.add("transfer", request_id=message.request_id, size=message.size)
            case Masked():
                self.has_masked = True
                self._record.add("masked", url=message.url)
                self.notices.tell("The site sent a password back. It is masked.")
        return None

    @contextlib.asynccontextmanager
    async def acting(self, gesture: Gesture) -> AsyncIterator[None]:
        action = self._action = ActionTraffic(gesture, self._background)
        try:
            yield
            await self.desk.settled()
        finally:
            self._action = None
        if action.lost_write:
            self.notices.tell_write(action.lost_write, is_the_agents=True)
        for refusal in action.refused_writes:
            # A blocked request beside one that worked is the page's telemetry, not the action's work.
            is_aside = refusal.cause == Cause.BLOCK_RULE and (action.has_sent or bool(action.pages_loaded))
            url = self._record.redactor.url(refusal.url)
            if is_aside or not await action.gesture.caused(refusal.url, refusal.is_navigation):
                self._refused_in_background(refusal, url, refusal.reason)
            else:
                self.notices.tell(
                    f"{brief(refusal.method, url)} was not sent: {refusal.reason}.", fails_action=True
                )

    def refused_on_host(self, url: str, reason: str) -> None:
        self._record.note_request(Decided.refusal("GET", url, "host", reason))
        self._count_blocked("GET", url, reason)

    def failure(self, url: str) -> str | None:
        return self._failures.get(url.partition("#")[0])

    def _decided(self, request: Decided) -> None:
        self._record.note_request(request)
        self._failures.pop(request.url, None)
        if self._action and request.is_navigation:
            self._action.note_navigation(is_write=False)
        if request.verdict == Verdict.ALLOWED:
            return
        url = self._count_blocked(request.method, request.url, request.reason)
        self._remember_failure(request.url, f"blocked by policy: {request.reason}")
        is_write = request.cause in _REFUSED_WRITES or (
            request.method not in {"GET", "CONNECT"} and request.cause != Cause.UNLISTED
        )
        if is_write and (action := self._cause_of(request)):
            action.refused_writes.append(request)
        elif request.cause == Cause.UNLISTED:
            self.notices.tell_unlisted(url)
        else:
            self._refused_in_background(request, url, request.reason)

    def _held(self, request: Held) -> object:
        self._record.note_request(request)
        self._failures.pop(request.url, None)
        action = self._cause_of(request)
        if action and request.is_navigation:
            action.note_navigation(is_write=True)
        return self.desk.receive(request, action.gesture if action else None, self.dialog)

    def _without_secrets(self, request: Held) -> Held:
        """No approver is shown a password, though a page may have one to send."""
        redactor = self._record.redactor
        return replace(
            request,
            url=redactor.scrub(request.url),
            fields=[
                (redactor.scrub(name), redactor.scrub(value), size) for name, value, size in request.fields
            ],
            not_covered_because=request.not_covered_because and redactor.text(request.not_covered_because),
            suggested_read=redactor.text(request.suggested_read),
            body_start=redactor.scrub(request.body_start),
        )

    def _answered(self, answer: Answered) -> None:
        self.desk.answered(answer)
        self._record.note_answer(answer)
        if answer.error:
            self._remember_failure(answer.url, answer.error)
        if answer.is_page and self._action:
            self._action.pages_loaded.add(answer.url)

    def _write_closed(self, case: Case) -> None:
        write = case.write
        if case.is_read:
            return
        if write.state in {WriteState.DENIED, WriteState.HELD}:
            self.notices.count_blocked(write.method, write.url, write.reason or "")
        if not write.state.has_left:
            self._remember_failure(case.held.url, f"not sent: {write.reason}")
        if case.is_quiet:
            self._refused_in_background(case.held, write.url, write.reason or "")
        elif (action := self._action) and action.gesture is case.gesture:
            action.has_sent |= write.state.has_left
            action.lost_write = write if write.state in {WriteState.ABANDONED, WriteState.UNSENT} else None
            if not action.lost_write:
                self.notices.tell_write(write, is_the_agents=True)
        else:
            self.notices.tell_write(write, is_the_agents=False)

    def _refused_in_background(self, request: Judged, redacted_url: str, reason: str) -> None:
        if request.url not in self._background:
            self._background.append(request.url)
        self.notices.tell_quiet_refusal(request.method, redacted_url, reason)

    def _cause_of(self, request: Judged) -> ActionTraffic | None:
        if not self._action or self.sign_in_listener:
            return None
        return self._action if self._action.may_have_caused(request) else None

    def _count_blocked(self, method: str, url: str, reason: str) -> str:
        url = self._record.redactor.url(url)
        self.notices.count_blocked(method, url, self._record.redactor.text(reason))
        return url

    def _remember_failure(self, url: str, why: str) -> None:
        self._failures[url] = why
        if len(self._failures) > _URLS_KEPT:
            del self._failures[next(iter(self._failures))]
