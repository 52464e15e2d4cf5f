"""What an approver is shown and may answer. Every value in it is one that would be sent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Protocol

from orchestrator.approval.gesture import Entry, Gesture
from orchestrator.text import byte_size, shorten
from proxy_addons.messages import Held
from proxy_addons.policy import Cause

_MAX_BODY_SHOWN = 2000


@dataclass(frozen=True)
class LabelledField:
    label: str
    value: str
    shown: str  # The page's text for the value, such as an option's.


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A held request. For an action that the job wants confirmed, `action` is set and `method` is empty."""

    url: str
    method: str = ""
    fields: list[tuple[str, str]] = field(default_factory=list)  # All of them, as sent.
    action: str | None = None
    control: str = ""

    # `fields` again, sorted for a reader.
    entered: list[LabelledField] = field(default_factory=list)
    files: list[tuple[str, int]] = field(default_factory=list)
    other_fields: list[tuple[str, str]] = field(default_factory=list)
    body: str = ""  # The start of one that can't be read as fields.

    dialog: str | None = None
    is_repeat: bool = False
    warnings: list[str] = field(default_factory=list)
    may_be_a_read: bool = False


class Answer(StrEnum):
    YES = auto()
    NO = auto()
    READ = auto()
    NONE = auto()  # Nobody answered.


class Approver(Protocol):
    """A call may be cancelled at any moment: the page gave up, or the run ended."""

    @property
    def name(self) -> str:
        """Whoever gave the latest answer."""

    async def approve(self, approval: Approval, wait: float) -> Answer: ...

    async def ask(self, question: str, wait: float) -> str | None:
        """A line that a person typed, or None if there is no person or no answer."""


def describe(
    held: Held, gesture: Gesture, *, dialog: str | None, is_repeat: bool, sent_here_before: bool
) -> Approval:
    # A file input that was left empty is sent as a file with no name and no content.
    files = [(value, size) for _, value, size in held.fields if size is not None and (value or size)]
    texts = [(name, value) for name, value, size in held.fields if size is None or not (value or size)]
    entered, other_fields = _sort_fields(texts, gesture.entries)
    warnings = []
    if is_repeat:
        warnings.append("This is a repeat: the very same request was already sent in this run.")
    elif sent_here_before:
        warnings.append("This run has already sent a write to this address.")
    if held.unparsed:
        warnings.append(f"Its body of {byte_size(held.body_size)} can't be shown in full: {held.unparsed}.")
    if held.not_covered_because:
        warnings.append(f"You are asked because {held.not_covered_because}.")
    warnings += [
        f'"{entry.shown}" was entered as "{entry.label}", but another value is sent.'
        for entry in _changed_by_the_page(texts, gesture.entries)
    ]
    return Approval(
        method=held.method,
        url=held.url,
        fields=[(name, value) for name, value, _ in held.fields],
        control=gesture.control,
        entered=entered,
        files=files,
        other_fields=other_fields,
        body=shorten(held.body_start, _MAX_BODY_SHOWN),
        dialog=dialog,
        is_repeat=is_repeat,
        warnings=warnings,
        may_be_a_read=held.cause == Cause.WRITE and not is_repeat,
    )


def _sort_fields(
    fields: list[tuple[str, str]], entries: Sequence[Entry]
) -> tuple[list[LabelledField], list[tuple[str, str]]]:
    """The fields that the agent entered, and the others. A doubled field shows twice."""
    exact = {(entry.name, _lines(entry.value)): entry for entry in entries if entry.name}
    by_name = {entry.name: entry for entry in entries if entry.name}
    # A script may send a value under a name of its own, which is then shown too.
    sent_names = {known_as for name, _ in fields for known_as in (name, _leaf(name))} - {""}
    by_value = {
        _lines(entry.value): entry for entry in entries if entry.value and entry.name not in sent_names
    }
    entered, others = [], []
    for name, value in fields:
        known_as = name if name in by_name else _leaf(name)
        if entry := exact.get((known_as, _lines(value))) or by_name.get(known_as):
            label = entry.label or name
        elif entry := by_value.get(_lines(value)):
            label = f"{entry.label} ({name})" if entry.label else name
        else:
            others.append((name, value))
            continue
        is_as_entered = _lines(value) == _lines(entry.value) and _lines(value) != _lines(entry.shown)
        entered.append(LabelledField(label, value, entry.shown if is_as_entered else value))
    return entered, others


def _changed_by_the_page(fields: list[tuple[str, str]], entries: Sequence[Entry]) -> list[Entry]:
    sent = defaultdict[str, list[str]](list)
    for name, value in fields:
        for known_as in {name, _leaf(name)} - {""}:
            sent[known_as].append(_lines(value))
    return [
        entry
        for entry in entries
        # The options of a multiple choice are entered as one list, and sent one by one.
        if (values := sent.get(entry.name)) and _lines(entry.value) not in [*values, ", ".join(values)]
    ]


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n")
