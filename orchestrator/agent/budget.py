"""Counts tokens and cost, and allows no request that the cost limit cannot cover."""

from time import monotonic

from anthropic.types.beta import BetaUsage

from orchestrator.agent.prices import US_ONLY_PREMIUM, is_priced, price_of
from orchestrator.agent.seams import Json
from orchestrator.errors import RunEnded
from orchestrator.outcome import Usage

_MILLION = 1_000_000
_CACHE_SECONDS = 300
_SHORTEST_USEFUL_REPLY = 256


class Budget:
    def __init__(self, model: str, limit: float, usage: Usage) -> None:
        self._model, self._limit, self._usage = model, limit, usage
        self._cached_tokens = 0
        self._cached_at = self._asked_at = monotonic()
        self._premium = 1.0
        self._new_tokens = 0

    def expect(self, tokens: int) -> None:
        """The next prompt will be about `tokens` longer than the last."""
        self._new_tokens += tokens

    def affordable_reply(self, wanted: int) -> int:
        """The next request's `max_tokens`: as much of `wanted` as is left once its prompt is paid for."""
        self._asked_at = monotonic()
        price = price_of(self._model, self._cached_tokens + self._new_tokens, self._premium)
        # The cache can lapse while a person is being asked.
        reread = price.cache_read if self._asked_at - self._cached_at < _CACHE_SECONDS else price.cache_write
        prompt = self._cached_tokens * reread + self._new_tokens * price.cache_write
        tokens = ((self._limit - self._usage.cost) * _MILLION - prompt) / price.output
        if tokens < _SHORTEST_USEFUL_REPLY:
            raise RunEnded(self._explain_stop())
        return int(min(wanted, tokens))

    def charge(self, used: BetaUsage) -> Json:
        """Add one response, whole or broken off, to the run's usage. Returns its share, for the record."""
        read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
        prompt_tokens = used.input_tokens + read + written
        self._premium = US_ONLY_PREMIUM if used.inference_geo == "us" else 1.0
        price = price_of(self._model, prompt_tokens, self._premium)
        cost = (
            used.input_tokens * price.input
            + used.output_tokens * price.output
            + read * price.cache_read
            + written * price.cache_write
        ) / _MILLION
        share = {
            "input_tokens": used.input_tokens,
            "output_tokens": used.output_tokens,
            "cache_read_tokens": read,
            "cache_write_tokens": written,
            "cost": round(cost, 9),
        }
        for name, amount in share.items():
            setattr(self._usage, name, round(getattr(self._usage, name) + amount, 9))
        self._cached_tokens, self._new_tokens = read + written, used.input_tokens
        self._cached_at = self._asked_at  # The cache's lifetime runs from a request's start.
        return share

    def _explain_stop(self) -> str:
        reason = (
            f"Another turn would pass the cost limit of ${self._limit:g} (${self._usage.cost:.4f} spent). "
            "Raise `limits.cost`, or narrow the task."
        )
        if not is_priced(self._model):
            reason += f" Cordon has no price for {self._model}, so it assumed a high one."
        return reason
