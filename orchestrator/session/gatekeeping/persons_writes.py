"""What the page sends while a person holds it. Their presence is no approval of what its scripts do."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from orchestrator.approval.approval import Answer, Approval, Approver, describe
from orchestrator.approval.desk import MAX_DENIALS
from orchestrator.approval.gesture import Gesture
from orchestrator.audit.names import is_secret_name
from orchestrator.browser.by_hand import Press
from orchestrator.outcome import WriteState
from orchestrator.session.gatekeeping.traffic import Traffic
from orchestrator.session.record import Record
from proxy_addons.masking import MASK
from proxy_addons.messages import Decided, Held, Ruling
from proxy_addons.policy import Cause

PRESS_LASTS = 3.0  # Seconds in which a request may be the doing of a click or a key.
_READ_ONLY = "The job may only read this site. Send this only if it is part of signing in."


class PersonsWrites:
    def __init__(
        self,
        person: str,
        traffic: Traffic,
        record: Record,
        approver: Approver,
        wait: float,
        was_pages_idea: Callable[[str], Awaitable[bool]],
    ) -> None:
        self.has_signed_in = False
        self._person = person
        self._traffic = traffic
        self._record = record
        self._approver = approver
        self._wait = wait
        self._was_pages_idea = was_pages_idea
        self._press = Press()
        self._pressed_at = -PRESS_LASTS
        self._denials = 0
        self._deciding: dict[str, asyncio.Task[str | None]] = {}
        self._rulings: set[asyncio.Task[Ruling]] = set()
        self._one_at_a_time = asyncio.Lock()

    def note_press(self, press: Press) -> None:
        self._press, self._pressed_at, self._denials = press, time.monotonic(), 0

    def receive(self, held: Held) -> asyncio.Task[Ruling]:
        press = self._press if time.monotonic() - self._pressed_at < PRESS_LASTS else None
        is_sign_in = held.cause == Cause.SIGN_IN or bool(
            press and press.signs_in and held.cause == Cause.WRITE
        )
        self._record.note_request(self._without_values(held))
        deciding = asyncio.create_task(self._sender(held, press, self._is_their_form(held, press)))
        self._deciding[held.request_id] = deciding
        ruling = asyncio.create_task(self._rule(held, deciding, is_sign_in))
        self._rulings.add(ruling)
        ruling.add_done_callback(self._rulings.discard)
        return ruling

    def veiled(self, request: Decided) -> Decided:
        """Without the remedy, which may quote a field."""
        return replace(request, reason=request.reason.partition(";")[0], suggested_read="")

    def abandon(self, request_id: str) -> None:
        if deciding := self._deciding.get(request_id):
            deciding.cancel()

    def withdraw_questions(self) -> None:
        for deciding in self._deciding.values():
            deciding.cancel()

    async def settled(self) -> None:
        while self._rulings:
            await asyncio.wait(self._rulings)
        await self._traffic.desk.settled()

    def _is_their_form(self, held: Held, press: Press | None) -> bool:
        """True once for each press of a form's own button."""
        if not (press and held.is_navigation and held.url == press.submits_to):
            return False
        press.submits_to = None
        return held.cause == Cause.WRITE

    async def _sender(self, held: Held, press: Press | None, is_their_form: bool) -> str | None:
        """Who sends it. "" if they refuse, and None if it is the page's own."""
        if is_their_form:
            return self._person
        if not held.is_navigation and (not press or await self._was_pages_idea(held.url)):
            return None
        async with self._one_at_a_time:
            if self._denials >= MAX_DENIALS:
                return None
            if await self._approver.approve(self._approval(held), self._wait) is Answer.YES:
                return self._approver.name
            self._denials += 1
            return ""

    async def _rule(self, held: Held, deciding: asyncio.Task[str | None], is_sign_in: bool) -> Ruling:
        await asyncio.wait([deciding])
        del self._deciding[held.request_id]
        sender = "" if deciding.cancelled() else deciding.result()
        held = self._without_values(held)
        if sender is None or (sender and not is_sign_in):
            gesture = Gesture(held.url, "a person's own press") if sender else None
            return await self._traffic.desk.receive(held, gesture, None, sender)
        # Signing in is no write of the run's: it claims no key, and bars no rerun.
        self.has_signed_in |= bool(sender)
        write = self._record.open(held)
        write.approver = sender or self._person
        write.reason = "part of signing in, by hand" if sender else "it was not confirmed"
        self._record.note_ruling(write, "read" if sender else WriteState.DENIED, None)
        return Ruling.SEND if sender else Ruling.REFUSE

    def _approval(self, held: Held) -> Approval:
        """The person sees what they typed, passwords aside. None of this is recorded."""
        scrub = self._record.redactor.without_secrets
        fields = [
            (name, MASK if value and is_secret_name(name) else scrub(value), size)
            for name, value, size in held.fields
        ]
        shown = replace(
            held,
            url=scrub(held.url),
            fields=fields,
            body_start=scrub(held.body_start),
            not_covered_because=None,
        )
        approval = describe(
            shown, Gesture(held.url, ""), dialog=self._traffic.dialog, is_repeat=False, sent_here_before=False
        )
        warnings = [_READ_ONLY] * (held.cause == Cause.SIGN_IN) + approval.warnings
        return replace(approval, warnings=warnings, may_be_a_read=False)

    def _without_values(self, held: Held) -> Held:
        """Every value goes, since a page may hash or split what was typed."""
        scrub = self._record.redactor.scrub
        return replace(
            held,
            url=scrub(held.url),
            fields=[(scrub(name), value and MASK, size) for name, value, size in held.fields],
            not_covered_because=None,
            suggested_read=f"{held.method} PATH",
            body_start="",
        )
