"""One connection is one run. It starts on the first call, and once it has ended no call starts another.

So a client can't renew its limits, its `allow` rules or its sign-in attempts by simply going on.
"""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from anthropic.types.beta import BetaToolUseBlock
from mcp.types import CallToolResult, ContentBlock

from orchestrator.agent.calls import Dispatcher
from orchestrator.agent.seams import Json
from orchestrator.errors import ActionError, RunEnded, SetupError, Status
from orchestrator.job import Plan
from orchestrator.mcp.tools import MEMBERS
from orchestrator.mcp.wording import Wording, failure, missed
from orchestrator.outcome import Outcome
from orchestrator.session.session import Session
from orchestrator.session.work.tools import host_tools

IDLE_LIMIT = 3600.0  # Seconds. A signed-in browser is not left open for as long as an editor is.


@dataclass(frozen=True)
class _Request:
    tool: str
    given: Json
    reply: asyncio.Future[CallToolResult] = field(default_factory=asyncio.Future)


class ClientRun:
    _session: Session

    def __init__(self, plan: Plan, new_session: Callable[[], Session]) -> None:
        self.wording = Wording(plan)
        self.host_tools = host_tools(plan, lambda: self._session)
        self._new_session = new_session
        self._requests = asyncio.Queue[_Request]()
        self._in_hand: _Request | None = None
        self._untold: list[ContentBlock] = []

    def ask(self, tool: str, given: Json) -> asyncio.Future[CallToolResult]:
        """Cancelling it drops a call that has not begun. One that has goes on: its write may have left."""
        self._requests.put_nowait(request := _Request(tool, given))
        return request.reply

    async def serve(self) -> None:
        """Answers the calls in order until it is cancelled, which closes the browser."""
        outcome = None
        while outcome is None:
            await self._take_request()
            try:
                outcome = await self._run()
            except SetupError as error:
                self._answer(
                    failure(f"The browser did not start. {error}\nOnce that is put right, call again.")
                )
        while True:
            self._answer(self.wording.ending(outcome))
            await self._take_request()

    async def _run(self) -> Outcome:
        """Raises `SetupError` only if there never was a browser."""
        session = self._session = self._new_session()
        try:
            await session.ending.cutting_short(self._work(session))
        except asyncio.CancelledError:
            await session.close(self._left_undone())
            raise
        except Exception as error:
            outcome = await session.close(error)
            if isinstance(session.cause, SetupError) and not session.has_browser.is_set():
                raise session.cause from None
            return outcome
        return await session.close(self._left_undone())

    def _left_undone(self) -> RunEnded | None:
        if self._in_hand:
            return RunEnded("The MCP client went away during a call.", Status.CANCELLED)
        if self._session.plan.key is not None:  # Success would make every later run skip this key.
            return RunEnded(
                "The MCP client stopped, and nothing shows that the work is done.", Status.CANCELLED
            )
        return None

    async def _work(self, session: Session) -> None:
        await session.start()
        try:
            shown = await session.open_start_page()
        except ActionError as error:
            shown = str(error)
        self._untold += self.wording.opening(shown)
        dispatcher = Dispatcher(session.toolset, self.host_tools, self.wording.boundary, session.record.add)
        while request := self._in_hand:
            toolset = session.toolset.toolset_name if request.tool in MEMBERS else None
            result = await dispatcher.result(
                BetaToolUseBlock(
                    type="tool_use", id="mcp", name=request.tool, input=request.given, toolset_name=toolset
                )
            )
            session.ending.check()
            self._answer(self.wording.reply(result))
            # `limits.time` is for the browser's work. Between calls a person is reading or typing.
            run_clock, action_clock = session.clocks
            with run_clock.paused(), contextlib.suppress(TimeoutError):
                async with action_clock.timeout(IDLE_LIMIT):  # It stands still while a person holds the page.
                    await self._take_request()

    async def _take_request(self) -> None:
        while (request := await self._requests.get()).reply.cancelled():
            pass
        self._in_hand = request

    def _answer(self, reply: CallToolResult) -> None:
        request, self._in_hand = self._in_hand, None
        if request is None:
            return
        if request.reply.cancelled():
            self._untold += missed(request.tool, reply)
        else:
            reply.content[:0], self._untold = self._untold, []
            request.reply.set_result(reply)
