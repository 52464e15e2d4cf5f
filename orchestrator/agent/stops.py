"""What each stop reason means for a reply: use it, discard it and ask again, or end the run."""

from anthropic.types.beta import BetaMessage

from orchestrator.agent.failures import quote
from orchestrator.errors import RunEnded

USABLE = {"tool_use", "end_turn", "stop_sequence", "pause_turn", "compaction"}
# Such a reply may hold half a call, so none of its calls is run.
_WORTH_ASKING_AGAIN = {
    "max_tokens": "Claude's reply kept running past its maximum length. Ask for a smaller result.",
    "server_timeout": "Claude's API kept timing out in the middle of a reply. Try again later.",
    "schema_enforcement_failed": "Claude's calls kept failing their schema. Simplify the job's `result`.",
}
_MOST_DISCARDED_IN_A_ROW = 2
_FIRST_MAX_TOKENS, _HIGHEST_MAX_TOKENS = 16_000, 64_000


class Stops:
    def __init__(self) -> None:
        self.max_tokens = _FIRST_MAX_TOKENS
        self._discarded = 0

    def is_usable(self, message: BetaMessage) -> bool:
        """False if the same request should be made again. Raises `RunEnded` if that would not help."""
        reason = str(message.stop_reason)
        if reason in USABLE:
            self._discarded = 0
            return True
        if reason not in _WORTH_ASKING_AGAIN:
            raise RunEnded(_explain(message))
        if self._discarded == _MOST_DISCARDED_IN_A_ROW:
            raise RunEnded(_WORTH_ASKING_AGAIN[reason])
        self._discarded += 1
        if reason == "max_tokens":
            self.max_tokens = min(self.max_tokens * 2, _HIGHEST_MAX_TOKENS)
        return False


def _explain(message: BetaMessage) -> str:
    match message.stop_reason:
        case "refusal":
            explanation = getattr(message.stop_details, "explanation", None)
            why = f" ({quote(explanation)})" if explanation else ""
            return f"Claude refused to go on{why}. Reword the task, or choose another `model`."
        case "model_context_window_exceeded":
            return (
                "The conversation filled Claude's context window. Split the task, or lower `limits.output`."
            )
    return f"Claude stopped for a reason that Cordon does not know: {quote(str(message.stop_reason))}."
