"""Questions to the run's approver. The run's clocks stand still until they are answered."""

from collections.abc import Sequence

from orchestrator.approval.approval import Answer, Approval, Approver
from orchestrator.clock import Clock, all_paused


class UnhurriedApprover:
    def __init__(self, approver: Approver, clocks: Sequence[Clock]) -> None:
        self._approver = approver
        self._clocks = clocks

    @property
    def name(self) -> str:
        return self._approver.name

    async def approve(self, approval: Approval, wait: float) -> Answer:
        with all_paused(self._clocks):
            return await self._approver.approve(approval, wait)

    async def ask(self, question: str, wait: float) -> str | None:
        with all_paused(self._clocks):
            return await self._approver.ask(question, wait)
