"""A job's regular expressions, run on text from pages. `re` can't be stopped, so `regex` runs them."""

import re
from math import prod
from typing import TYPE_CHECKING

from orchestrator.errors import ActionError
from orchestrator.job.node import quote

if TYPE_CHECKING:
    from regex import Match, Pattern

MAX_SECONDS = 1
MAX_REPEATS = 10_000

_LEAST_REPEATS = re.compile(r"(\))?\{([0-9]{1,20})")


def compile_pattern(pattern: str) -> "Pattern[str]":
    """Raises `ValueError`."""
    import regex

    # `regex` writes out each repeat, so `(?:a{9999}){9999}` would fill the memory.
    counts = [(is_group, int(count) or 1) for is_group, count in _LEAST_REPEATS.findall(pattern)]
    of_groups = prod(count for is_group, count in counts if is_group)
    if of_groups * max((count for is_group, count in counts if not is_group), default=1) > MAX_REPEATS:
        raise ValueError(
            f"{quote(pattern)} asks for over {MAX_REPEATS:,} repeats. Use + in place of a count."
        )
    try:
        return regex.compile(pattern)
    except Exception as error:  # Its parser raises several kinds.
        raise ValueError(f"{quote(pattern)} is not a regular expression: {error}.") from None


def find_all(pattern: str, text: str) -> "list[Match[str]]":
    try:
        return list(compile_pattern(pattern).finditer(text, timeout=MAX_SECONDS))
    except ValueError as error:
        raise ActionError(str(error)) from None
    except TimeoutError:
        raise ActionError(
            f"{quote(pattern)} took over {MAX_SECONDS} s on {quote(text)}. "
            "Rewrite it so that a text can match in one way only, with no repeat inside a repeat."
        ) from None
