"""Runs one turn's calls: in order, and no further than the first failure or the end of the job."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, cast

from anthropic.tools import ToolsetUsageError
from anthropic.tools.browser import BetaAsyncAbstractBrowserToolset20260801
from anthropic.types.beta import BetaToolUseBlock
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from orchestrator.agent.boundary import Boundary, text_block
from orchestrator.agent.ending import Ending, FinishRefused
from orchestrator.agent.failures import quote
from orchestrator.agent.seams import HostTool, Json, Record
from orchestrator.errors import ActionError, CordonError, RunEnded

type Toolset = BetaAsyncAbstractBrowserToolset20260801

# The API fixes this wording.
NOT_EXECUTED = "Not executed: an earlier action in this turn failed."


class Dispatcher:
    """Gives one call to the browser or to a host tool, and encloses what comes back."""

    def __init__(
        self, toolset: Toolset, tools: Sequence[HostTool], boundary: Boundary, record: Record
    ) -> None:
        self._toolset, self._boundary, self._record = toolset, boundary, record
        self._tools = {tool.name: tool for tool in tools}

    async def result(self, call: BetaToolUseBlock) -> Json:
        is_member = call.toolset_name == self._toolset.toolset_name
        return await (self._browser_result if is_member else self._host_result)(call)

    async def _browser_result(self, call: BetaToolUseBlock) -> Json:
        try:
            result = cast(Json, await self._toolset.tool_result(call))
        except ToolsetUsageError as error:  # The one kind of exception that the SDK lets through.
            if isinstance(error.__cause__, RunEnded):
                raise error.__cause__ from None
            raise RunEnded(f"The browser can no longer be driven: {quote(str(error))}") from error
        return {**result, "content": self._boundary.enclose_content(result["content"])}

    async def _host_result(self, call: BetaToolUseBlock) -> Json:
        try:
            text = await self._run_recorded(call)
        except ActionError as error:
            advice = [text_block(error.advice)] if isinstance(error, FinishRefused) else []
            return _result(call, [*self._boundary.enclose_content(str(error)), *advice], is_error=True)
        return _result(call, self._boundary.enclose_content(text))

    async def _run_recorded(self, call: BetaToolUseBlock) -> str:
        self._record("tool_call", tool=call.name, input=call.input)
        try:
            return await self._tool_for(call).run(call.input)
        except BaseException as error:
            cause = str(error) if isinstance(error, CordonError) else "interrupted"
            self._record("tool_error", tool=call.name, error=cause)
            raise

    def _tool_for(self, call: BetaToolUseBlock) -> HostTool:
        if call.toolset_name or call.name not in self._tools:
            raise ActionError(
                f"There is no tool {call.name}. Use the browser's, or {', '.join(self._tools)}."
            )
        tool = self._tools[call.name]
        # The contract judges what `finish` is given, and its refusals are counted.
        if tool.name != "finish" and (
            problem := best_match(Draft202012Validator(tool.input_schema).iter_errors(call.input))
        ):
            raise ActionError(f"Bad input for {tool.name} at {problem.json_path}: {problem.message}")
        return tool


class Calls(Dispatcher):
    def __init__(
        self, toolset: Toolset, tools: Sequence[HostTool], ending: Ending, boundary: Boundary, record: Record
    ) -> None:
        super().__init__(toolset, (*tools, *ending.tools()), boundary, record)
        self._ending = ending

    def definitions(self) -> list[Any]:
        return [
            self._toolset.to_dict(),
            *(
                {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}
                for tool in self._tools.values()
            ),
        ]

    async def results(self, calls: Sequence[BetaToolUseBlock]) -> AsyncIterator[Json]:
        failed = False
        for call in calls:
            result = _result(call, NOT_EXECUTED, is_error=True) if failed else await self.result(call)
            yield result
            if self._ending.finished:
                return
            failed = result.get("is_error", False)


def _result(call: BetaToolUseBlock, content: str | list[Json], is_error: bool = False) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": call.id,
        **({"toolset_name": call.toolset_name} if call.toolset_name else {}),
        "content": content,
        **({"is_error": True} if is_error else {}),
    }
