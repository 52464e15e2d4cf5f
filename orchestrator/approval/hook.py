"""The `confirm` hook of the Python API, as an approver."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from orchestrator.approval.approval import Answer, Approval

type Confirm = Callable[[Approval], Awaitable[bool]]

_log = logging.getLogger("cordon")


class HookApprover:
    def __init__(self, confirm: Confirm) -> None:
        self._confirm = confirm
        self.name = f"hook {getattr(confirm, '__qualname__', type(confirm).__name__)}"

    async def approve(self, approval: Approval, wait: float) -> Answer:
        """Anything but True in time is a no."""
        asking = asyncio.create_task(self._call(approval))
        try:
            # Not `asyncio.timeout`, which a hook could outlast by swallowing its cancellation.
            await asyncio.wait([asking], timeout=wait)
            is_approved = asking.done() and not asking.cancelled() and asking.result() is True
            return Answer.YES if is_approved else Answer.NO
        finally:
            asking.cancel()

    async def ask(self, question: str, wait: float) -> None:
        return None

    async def _call(self, approval: Approval) -> object:
        try:
            return await self._confirm(approval)
        except Exception:
            _log.exception("The confirm hook raised, so the answer is no")
            return False
