"""The loop: ask the model, run its calls, and go on until the job ends.

It is written by hand because the SDK's tool runner runs `finish` after a failed call, runs clicks after
`finish`, and leaves in silence on most stop reasons.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from anthropic.types.beta import BetaMessage, BetaToolUseBlock

from orchestrator.agent import prompt
from orchestrator.agent.boundary import Boundary, text_block
from orchestrator.agent.budget import Budget
from orchestrator.agent.calls import Calls, Toolset
from orchestrator.agent.ending import Ending
from orchestrator.agent.failures import quote
from orchestrator.agent.history import History, estimate_tokens
from orchestrator.agent.model import Client, Model
from orchestrator.agent.repeats import Repeats
from orchestrator.agent.seams import Finished, HostTool, Json, Record, Redact, Verify
from orchestrator.agent.stops import Stops
from orchestrator.agent.transcript import Transcript
from orchestrator.errors import RunEnded, Status
from orchestrator.job import Plan
from orchestrator.outcome import Usage

_TOOLSET_TOKENS = 6600  # The API expands the toolset's one-line entry to about this.


async def run_task(
    plan: Plan,
    *,
    client: Client,
    toolset: Toolset,
    tools: Sequence[HostTool],
    verify: Verify,
    record: Record,
    redact: Redact,
    usage: Usage,
    run_dir: Path,
    opening: str,
    omit: Collection[str] = (),
    note: str = "",
    captured: Mapping[str, Any] | None = None,
) -> Finished:
    """Have Claude do the plan's task, or raise `RunEnded`. `usage` is current even after a cancellation.

    `note` is the host's own word to Claude. `captured` holds the result's fields that tools copy from pages.
    """
    boundary = Boundary(plan.limits.output)
    ending = Ending(plan, verify, captured)
    calls = Calls(toolset, tools, ending, boundary, record)
    definitions = calls.definitions()
    budget = Budget(plan.model, plan.limits.cost, usage)
    budget.expect(_TOOLSET_TOKENS + estimate_tokens(len(prompt.SYSTEM + json.dumps(definitions))))
    transcript = Transcript(run_dir, redact, omit)
    transcript.begin(plan.model, prompt.SYSTEM, definitions)
    model = Model(client, plan.model, definitions, budget, record)
    conversation = _Conversation(model, calls, budget, transcript, record, usage)

    conversation.tell(prompt.first_message(plan, boundary, opening, note))
    while ending.finished is None:
        turns_left = plan.limits.turns - usage.turns
        if turns_left <= 0:
            raise RunEnded(
                f"Claude did not finish within the limit of {plan.limits.turns} turns. "
                "Raise `limits.turns`, or narrow the task."
            )
        if turns_left == 1:
            conversation.tell(prompt.LAST_TURN)
        await conversation.take_turn()
    return ending.finished


class _Conversation:
    def __init__(
        self, model: Model, calls: Calls, budget: Budget, transcript: Transcript, record: Record, usage: Usage
    ) -> None:
        self._model, self._calls, self._budget = model, calls, budget
        self._transcript, self._record, self._usage = transcript, record, usage
        self._history, self._repeats, self._stops = History(), Repeats(), Stops()
        self._unsent: list[Json] = []
        self._nudged = False

    def tell(self, text: str) -> None:
        self._queue(text_block(text))

    async def take_turn(self) -> None:
        message = await self._ask()
        if not self._stops.is_usable(message):
            return
        if content := _returnable(message):
            self._budget.expect(self._history.append("assistant", content))
        if calls := [block for block in message.content if block.type == "tool_use"]:
            self._nudged = False
            await self._answer(calls)
        elif message.stop_reason not in {"pause_turn", "compaction"}:
            self._nudge(_text(message))

    async def _ask(self) -> BetaMessage:
        if self._unsent:
            self._budget.expect(self._history.append("user", self._unsent))
            self._unsent = []
        message, charged = await self._model.reply(self._history.messages, self._stops.max_tokens)
        self._usage.turns += 1
        self._transcript.add("assistant", _blocks(message), stop_reason=message.stop_reason)
        self._record(
            "model_turn",
            turn=self._usage.turns,
            stop_reason=message.stop_reason,
            text=_text(message),
            **charged,
        )
        return message

    async def _answer(self, calls: Sequence[BetaToolUseBlock]) -> None:
        async for result in self._calls.results(calls):
            self._queue(result)
        if self._repeats.needs_warning(calls, self._unsent):
            self.tell(prompt.REPEATING)

    def _nudge(self, text: str) -> None:
        if self._nudged and text:
            raise RunEnded(f"Claude stopped without finishing, and said: {quote(text)}", Status.NEEDS_HUMAN)
        if self._nudged:
            raise RunEnded("Claude stopped without finishing, and said nothing. Try the job again.")
        self._nudged = True
        self.tell(prompt.NUDGE)

    def _queue(self, block: Json) -> None:
        """For the next user message. It is on disk at once, in case the run ends before then."""
        self._transcript.add("user", [block])
        self._unsent.append(block)


def _blocks(message: BetaMessage) -> list[Json]:
    return [block.to_dict(mode="json", exclude_none=True) for block in message.content]


def _returnable(message: BetaMessage) -> list[Json]:
    """The API sends blank text, and messages that are empty or end in thinking, but takes none back."""
    blocks = [block for block in _blocks(message) if block["type"] != "text" or block["text"].strip()]
    while blocks and blocks[-1]["type"] in {"thinking", "redacted_thinking"}:
        blocks.pop()
    return blocks


def _text(message: BetaMessage) -> str:
    return "\n".join(block.text for block in message.content if block.type == "text").strip()
