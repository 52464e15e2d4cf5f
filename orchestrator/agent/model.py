"""One streamed request to the Messages API, tried again for as long as that is worthwhile."""

import asyncio
from typing import Any, cast

import anthropic
import tenacity
from anthropic.types.beta import BetaContextManagementConfigParam, BetaMessage, BetaMessageParam

from orchestrator.agent import failures
from orchestrator.agent.budget import Budget
from orchestrator.agent.prompt import SYSTEM
from orchestrator.agent.reply import Reply
from orchestrator.agent.seams import Json, Record

type Client = (
    anthropic.AsyncAnthropic
    | anthropic.AsyncAnthropicBedrock
    | anthropic.AsyncAnthropicBedrockMantle
    | anthropic.AsyncAnthropicVertex
)

ATTEMPTS = 6
BACKOFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25)
LONGEST_SILENCE = 90.0
# While the model thinks, a healthy stream may carry only pings, as a stuck one can for ever. So a reply gets
# as long as its `max_tokens` could take, at the slow pace that the SDK reckons with.
SECONDS_A_TOKEN = 3600 / 128_000
_RESULTS_KEPT = 8


class Model:
    def __init__(self, client: Client, name: str, tools: list[Any], budget: Budget, record: Record) -> None:
        # The SDK's own retries miss a failure in mid-stream, wait out a spend limit, and obey a
        # `retry-after` of any length. So all retries happen here.
        self._client = cast(anthropic.AsyncAnthropic, client).with_options(
            max_retries=0, timeout=anthropic.Timeout(LONGEST_SILENCE, connect=10)
        )
        self._name, self._tools, self._budget, self._record = name, tools, budget, record

    async def reply(self, messages: list[Json], max_tokens: int) -> tuple[BetaMessage, Json]:
        """The model's next message, with the tokens and cost that were charged for it."""
        retrying = tenacity.AsyncRetrying(
            retry=lambda state: failures.is_transient(_failure(state)) or self._may_renew_token(state),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=lambda state: max(BACKOFF(state), failures.retry_after(_failure(state))),
            before_sleep=self._record_retry,
            reraise=True,
        )
        try:
            return await retrying(self._attempt, messages, max_tokens)
        except anthropic.AnthropicError as error:
            raise failures.explain(error, self._name) from error

    async def _attempt(self, messages: list[Json], wanted_tokens: int) -> tuple[BetaMessage, Json]:
        max_tokens = self._budget.affordable_reply(wanted_tokens)
        request = self._client.beta.messages.stream(
            model=self._name,
            max_tokens=max_tokens,
            tools=self._tools,
            # The first breakpoint is shared by every run of a job. The second follows the conversation.
            system=[{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
            cache_control={"type": "ephemeral"},
            messages=cast(list[BetaMessageParam], messages),
            context_management=_clearing(unseen=len(messages[-1]["content"])),
            betas=["context-management-2025-06-27"],
        )
        reply = Reply()
        try:
            async with asyncio.timeout(LONGEST_SILENCE + max_tokens * SECONDS_A_TOKEN), request as stream:
                message = await reply.read(stream)
        except TimeoutError:
            raise failures.EndlessReply from None
        finally:  # A reply that is broken off or cancelled is billed too.
            charged = self._budget.charge(reply.usage) if reply.usage else {}
        return message, charged

    def _may_renew_token(self, state: tenacity.RetryCallState) -> bool:
        """With a profile or federation, the SDK drops a token that is refused, and gets another."""
        return (
            isinstance(_failure(state), anthropic.AuthenticationError)
            and getattr(self._client, "credentials", None) is not None
            and state.attempt_number == 1
        )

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
