"""The `match` that takes a value out of a text, and that no longer fits once the words around it change."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from orchestrator.browser.capture import Grid
from orchestrator.job.contract import Contract
from orchestrator.job.steps import Column
from orchestrator.job.template import RegexTemplate
from orchestrator.job.values import as_text, parse_shown
from orchestrator.routine.rows import column_index
from orchestrator.routine.wording import occurrences, with_placeholders

_TOKENS = {
    "number": r"(?<![\w.,])(?<!\w-)[-−]?\d+(?:[.,'’]\d+| \d{3}(?!\d))*",
    "date": r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}|\d\d?\.? \w+\.?,? \d{4}|\w+\.? \d\d?, \d{4}",
}
WHOLE_TEXT = RegexTemplate("")


def spans_of(kind: str, text: str) -> list[tuple[int, int]]:
    """Where `text` has something that could be a number, or a date."""
    tokens = _TOKENS.get("number" if kind == "integer" else kind)
    return [match.span() for match in re.finditer(tokens, text)] if tokens else [(0, len(text))]


def patterns_for(
    value: object, kind: str, text: str, locale: str | None, inputs: Mapping[str, str]
) -> Iterator[RegexTemplate]:
    """One for each place at which `text` shows `value`."""
    if kind == "string":
        wanted = as_text(value)
        candidates = occurrences(wanted, text) if wanted in text else []
        spans = [found.span() for found in candidates if found[0] == wanted]
    else:
        spans = []
        for start, end in spans_of(kind, text):
            with suppress(ValueError):
                spans += [(start, end)] if parse_shown(kind, text[start:end], locale) == value else []
    return (pattern_around(text, start, end, kind, inputs) for start, end in spans)


def pattern_around(text: str, start: int, end: int, kind: str, inputs: Mapping[str, str]) -> RegexTemplate:
    if (start, end) == (0, len(text)):
        return WHOLE_TEXT
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    group, ending = _group_for(text[start:end], kind), _literal(after, inputs)
    if kind == "integer":  # "1 day" and "2 days" are one unit.
        ending = re.sub(r"(?<=[a-z]{3})s?$", "s?", ending, count=1)
    lines = "(?m)" if "\n" in text else ""
    return RegexTemplate(f"{lines}^{_literal(before, inputs)}{group}{ending}$")


def _group_for(shown: str, kind: str) -> str:
    is_number = kind in {"integer", "number"}
    if re.search(r"\s", shown):
        return r"([-\d., ]+)" if is_number else "(.+)"
    return r"([-\d.,]+)" if is_number and re.fullmatch(r"[-\d.,]+", shown) else r"(\S+)"


def _literal(text: str, inputs: Mapping[str, str]) -> str:
    """The words must stay. The other numbers among them may change."""
    if "{" in text:  # The page's own braces must not make a placeholder.
        return r"\{".join(_literal(part, inputs) for part in text.split("{"))
    parts = re.split(r"(\{\{.*?\}\})", with_placeholders(text, inputs))
    parts[::2] = (
        re.sub(r"\d+(?:\\?[.,]\d+)*", r"[\\d.,]+", re.sub(r"[][.^$*+?{}()|\\]", r"\\\g<0>", part))
        for part in parts[::2]
    )
    return "".join(parts)


def column_with_unit(name: str, header: str, grid: Grid, item: Contract) -> Column:
    """A column of numbers, with the unit that its first one has, which all the others must have too."""
    kind, at = item.type_of(name) or "string", column_index(grid, header)
    text = next((row[at] for row in grid.rows if row[at]), "")
    if kind in {"integer", "number"} and len(spans := spans_of(kind, text)) == 1:
        return Column(name, header, str(pattern_around(text, *spans[0], kind, {})) or None)
    return Column(name, header)
