"""Questions to the run's approver. The run's clocks stand still until they are answered."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from orchestrator.approval.approval import Answer, Approval, Approver
from orchestrator.clock import Clock


class UnhurriedApprover:
    def __init__(self, approver: Approver, clocks: Sequence[Clock]) -> None:
        self.name = approver.name
        self._approver = approver
        self._clocks = clocks

    async def approve(self, approval: Approval, wait: float) -> Answer:
        with self._clocks_paused():
            return await self._approver.approve(approval, wait)

    async def ask(self, question: str, wait: float) -> str | None:
        with self._clocks_paused():
            return await self._approver.ask(question, wait)

    @contextmanager
    def _clocks_paused(self) -> Iterator[None]:
        with ExitStack() as stack:
            for clock in self._clocks:
                stack.enter_context(clock.paused())
            yield
