"""The driver's surroundings in a real run: limits, the job's `actions`, the gate and the record."""

import contextlib
from collections.abc import AsyncIterator

from orchestrator.approval.approval import Answer, Approval, Approver
from orchestrator.approval.gesture import Gesture
from orchestrator.browser.surroundings import Notice
from orchestrator.clock import Clock
from orchestrator.errors import ActionError, RunEnded, Status
from orchestrator.job import Plan
from orchestrator.outcome import Usage
from orchestrator.session.ending import Ending
from orchestrator.session.gatekeeping.traffic import Traffic
from orchestrator.session.record import Record
from proxy_addons.link import Link
from proxy_addons.messages import AfterConfirm, FromHost


class Oversight:
    def __init__(
        self,
        plan: Plan,
        record: Record,
        traffic: Traffic,
        gate: Link,
        approver: Approver | None,
        ending: Ending,
        clock: Clock,
        usage: Usage,
    ) -> None:
        self.policy = plan.policy
        self.clock = clock
        self._plan = plan
        self._record = record
        self._traffic = traffic
        self._gate = gate
        self._approver = approver
        self._ending = ending
        self._usage = usage
        self.end = ending.end
        self.add_secret = record.redactor.add_secret

    @property
    def has_masked(self) -> bool:
        return self._traffic.has_masked

    @property
    def seconds_idle(self) -> float:
        return self._record.requests.seconds_idle

    async def permit(self, category: str, description: str, url: str) -> None:
        self._ending.check()
        if self._usage.actions >= self._plan.limits.actions:
            raise self._ending.end(_limit_reached("actions", self._plan.limits.actions))
        self._usage.actions += 1
        rule = self._plan.action_rule(category, url)
        if rule == "deny":
            self.record("action", decision="denied", category=category, action=description, url=url)
            raise ActionError(f"This job's `actions` do not allow `{category}` here.")
        if rule == "confirm":
            await self._confirm(category, description, url)

    @contextlib.asynccontextmanager
    async def acting(self, gesture: Gesture) -> AsyncIterator[None]:
        self._ending.check()
        await self.forget_dialog()
        async with self._traffic.acting(gesture):
            yield

    async def forget_dialog(self) -> None:
        if self._traffic.dialog is not None:
            self._traffic.dialog = None
            await self.tell_gate(AfterConfirm(False))

    async def confirm_accepted(self, message: str) -> None:
        self._traffic.dialog = message
        await self.tell_gate(AfterConfirm(True))

    async def tell_gate(self, message: FromHost) -> None:
        try:
            await self._gate.call(message)
        except ConnectionError:
            raise await self._ending.wait() from None

    def refused(self, url: str, reason: str) -> None:
        self._traffic.refused_on_host(url, reason)

    def failure(self, url: str) -> str | None:
        return self._traffic.failure(url)

    def take_notices(self) -> list[Notice]:
        return self._traffic.notices.take()

    def take_requests(self) -> list[str]:
        return self._record.requests.take()

    def scrub(self, text: str) -> str:
        return self._record.redactor.scrub(text)

    def record(self, event: str, /, **fields: object) -> None:
        with contextlib.suppress(RunEnded):  # A failed record ends the run by itself.
            self._record.add(event, **fields)
        if event == "navigation":
            self._usage.pages += 1
            if self._usage.pages > self._plan.limits.pages:
                self._ending.end(_limit_reached("pages", self._plan.limits.pages))

    async def _confirm(self, category: str, description: str, url: str) -> None:
        answer = Answer.NONE
        if self._approver:
            answer = await self._approver.approve(
                Approval(url=url, action=description), self._plan.approval.wait
            )
        decision = {Answer.YES: "approved", Answer.NONE: "unanswered"}.get(answer, "denied")
        approver = self._approver.name if self._approver else None
        self._record.add(
            "action", decision=decision, approver=approver, category=category, action=description, url=url
        )
        if answer is Answer.NONE:
            reason = f"This job's `actions` need a person to confirm `{category}`, and nobody did."
            raise self._ending.end(RunEnded(reason, Status.NEEDS_HUMAN))
        if answer is not Answer.YES:
            raise ActionError(f"{approver} did not allow this action.")


def _limit_reached(name: str, limit: int) -> RunEnded:
    return RunEnded(f"The run reached its limit of {limit} {name}. Raise `limits.{name}`, or narrow the job.")
