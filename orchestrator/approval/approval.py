"""What an approver is shown and may answer. Every value in it is one that would be sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Protocol

from orchestrator.approval.gesture import Entry, Gesture
from proxy_addons.messages import Held
from proxy_addons.policy import Cause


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
    def name(self) -> str: ...

    async def approve(self, approval: Approval, wait: float) -> Answer: ...

    async def ask(self, question: str, wait: float) -> str | None:
        """A line that a person typed, or None if there is no person or no answer."""


def describe(
    held: Held, gesture: Gesture, *, dialog: str | None, is_repeat: bool, sent_here_before: bool
) -> Approval:
    text_fields = [(name, value) for name, value, size in held.fields if size is None]
    entered, other_fields, unsent = _sort_fields(text_fields, gesture.entries)
    warnings = []
    if is_repeat:
        warnings.append("This is a repeat: the very same request was already sent in this run.")
    elif sent_here_before:
        warnings.append("This run has already sent a write to this address.")
    if held.unparsed:
        warnings.append(f"Its body of {held.body_size} bytes can't be shown in full: {held.unparsed}.")
    if held.not_covered_because:
        warnings.append(f"Not covered by a standing approval: {held.not_covered_because}.")
    warnings += [
        f'"{entry.shown}" was entered as "{entry.label}", but another value is sent.' for entry in unsent
    ]
    return Approval(
        method=held.method,
        url=held.url,
        fields=[(name, value) for name, value, _ in held.fields],
        control=gesture.control,
        entered=entered,
        files=[(value, size) for _, value, size in held.fields if size is not None and value],
        other_fields=other_fields,
        dialog=dialog,
        is_repeat=is_repeat,
        warnings=warnings,
        may_be_a_read=held.cause == Cause.WRITE and not is_repeat,
    )


def _sort_fields(
    fields: list[tuple[str, str]], entries: Sequence[Entry]
) -> tuple[list[LabelledField], list[tuple[str, str]], list[Entry]]:
    """The fields that the agent entered, the others, and the entries whose value a script changed."""
    entered: list[LabelledField] = []
    changed: list[Entry] = []
    rest = list(fields)
    for entry in entries:
        named = [pair for pair in rest if entry.name and entry.name in {pair[0], pair[0].rpartition(".")[2]}]
        # A script may send the value under a name of its own, which is then shown too.
        alike = [pair for pair in rest if entry.value and _is_same(pair[1], entry.value)]
        for name, value in named or alike:  # A doubled field shows twice.
            rest.remove((name, value))
            label = entry.label or name
            shown = entry.shown if _is_same(value, entry.value) else value
            entered.append(LabelledField(label if named else f"{label} ({name})", value, shown))
        if named and not any(_is_same(value, entry.value) for _, value in named):
            changed.append(entry)
    return entered, rest, changed


def _is_same(sent: str, entered: str) -> bool:
    return sent.replace("\r\n", "\n") == entered.replace("\r\n", "\n")
