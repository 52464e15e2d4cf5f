"""What models cost, in US dollars per million tokens (January 2027)."""

import re
from typing import NamedTuple


class Price(NamedTuple):
    input: float
    output: float
    cache_write: float  # For five minutes, the only lifetime that the loop asks for.
    cache_read: float


_PRICES = {
    "claude-fable-5-2": Price(8, 40, 10, 0.20),
    "claude-opus-5-5": Price(4, 20, 5, 0.20),
    "claude-opus-5-6": Price(4, 20, 5, 0.20),
    "claude-sonnet-5-5": Price(2, 10, 2.50, 0.10),
    "claude-sonnet-5-6": Price(2, 10, 2.50, 0.20),  # Cache prices assumed: 1.25 and 0.1 times the input's.
    "claude-haiku-5-5": Price(0.10, 0.50, 0.125, 0.01),
}
_LONG_PROMPT = 100_000
_LONG_PROMPT_PRICES = {"claude-haiku-5-5": Price(0.50, 2.50, 0.625, 0.05)}
# Twice the dearest model above and the usual cache multipliers, so that the cost limit errs toward stopping.
_ASSUMED = Price(16, 80, 20, 1.60)
US_ONLY_PREMIUM = 1.1  # A workspace can be set to run every request in the US.

# The name inside Bedrock's `us.anthropic.NAME-20260101-v1:0` or Google Cloud's `NAME@20260101`.
_NAME = re.compile(
    r"(?:.*[./])?(claude-[a-z]+-\d+-\d\d?)(?:[-@](?:\d{8}|latest|default))?(?:-v\d+(?::\d+)?)?"
)


def is_priced(model: str) -> bool:
    return _name(model) in _PRICES


def price_of(model: str, prompt_tokens: int, premium: float = 1.0) -> Price:
    prices = _PRICES | _LONG_PROMPT_PRICES if prompt_tokens > _LONG_PROMPT else _PRICES
    return Price(*(premium * each for each in prices.get(_name(model), _ASSUMED)))


def _name(model: str) -> str:
    return match[1] if (match := _NAME.fullmatch(model)) else model
