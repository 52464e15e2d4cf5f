"""One streamed request to the Messages API, tried again for as long as that is worthwhile."""

from typing import Any, cast

import anthropic
import tenacity
from anthropic.types.beta import BetaContextManagementConfigParam, BetaMessage, BetaMessageParam

from orchestrator.agent import failures
from orchestrator.agent.budget import Budget
from orchestrator.agent.prompt import SYSTEM
from orchestrator.agent.seams import Json, Record

type Client = (
    anthropic.AsyncAnthropic
    | anthropic.AsyncAnthropicBedrock
    | anthropic.AsyncAnthropicBedrockMantle
    | anthropic.AsyncAnthropicVertex
)

ATTEMPTS = 6
BACKOFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25)
# The longest silence. A healthy stream sends pings while the model thinks.
TIMEOUT = anthropic.Timeout(90, connect=10)
_RESULTS_KEPT = 8


class Model:
    def __init__(self, client: Client, name: str, tools: list[Any], budget: Budget, record: Record) -> None:
        # The SDK's own retries miss a failure in mid-stream, wait out a spend limit, and obey a
        # `retry-after` of any length. So all retries happen here.
        self._client = cast(anthropic.AsyncAnthropic, client).with_options(max_retries=0, timeout=TIMEOUT)
        self._name, self._tools, self._budget, self._record = name, tools, budget, record

    async def reply(self, messages: list[Json], max_tokens: int) -> tuple[BetaMessage, Json]:
        """The model's next message, with the tokens and cost that were charged for it."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(failures.is_transient),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=lambda state: max(BACKOFF(state), failures.retry_after(_failure(state))),
            before_sleep=self._record_retry,
            reraise=True,
        )
        try:
            message: BetaMessage = await retrying(self._stream, messages, max_tokens)
        except anthropic.AnthropicError as error:
            raise failures.explain(error, self._name) from error
        return message, self._budget.charge(message.usage)

    async def _stream(self, messages: list[Json], max_tokens: int) -> BetaMessage:
        started = False
        async with self._client.beta.messages.stream(
            model=self._name,
            max_tokens=self._budget.affordable_reply(max_tokens),
            tools=self._tools,
            # The first breakpoint is shared by every run of a job. The second follows the conversation.
            system=[{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
            cache_control={"type": "ephemeral"},
            messages=cast(list[BetaMessageParam], messages),
            context_management=_clearing(unseen=len(messages[-1]["content"])),
            betas=["context-management-2025-06-27"],
        ) as stream:
            try:
                complete = False
                async for event in stream:
                    started |= event.type == "message_start"
                    complete |= event.type == "message_stop"
            except ValueError as error:  # An event, or a call's input, that is not JSON.
                raise failures.BrokenReply from error
            finally:
                if started and not complete:  # A reply that is broken off or cancelled is billed too.
                    self._budget.charge(stream.current_message_snapshot.usage)
            if not (started and complete):
                raise failures.BrokenReply
            return stream.current_message_snapshot

    def _record_retry(self, state: tenacity.RetryCallState) -> None:
        self._record(
            "model_retry",
            attempt=state.attempt_number,
            wait=round(state.upcoming_sleep, 1),
            reason=failures.explain(_failure(state), self._name).reason,
        )


def _failure(state: tenacity.RetryCallState) -> anthropic.AnthropicError:
    assert state.outcome is not None
    return cast(anthropic.AnthropicError, state.outcome.exception())


def _clearing(unseen: int) -> BetaContextManagementConfigParam:
    """Has the API clear old tool results, though none of the `unseen` newest."""
    return {
        "edits": [
            {
                "type": "clear_tool_uses_20250919",
                "trigger": {"type": "input_tokens", "value": 100_000},
                "keep": {"type": "tool_uses", "value": max(_RESULTS_KEPT, unseen)},
                # Each clearing costs a rewrite of the cache, so it has to be worth one.
                "clear_at_least": {"type": "input_tokens", "value": 40_000},
            }
        ]
    }
