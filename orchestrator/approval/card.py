"""An approval as lines of printable ASCII, most important first. No I/O.

The card wraps its own lines and marks each continuation, so no value can pass for a line of the card.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from orchestrator.approval.approval import Approval
from orchestrator.audit.names import is_secret_name
from orchestrator.text import byte_size, plain_ascii, shorten

type Line = tuple[str, str]  # The text, and its style.

CONTINUED = "| "
_EMPTY = "(empty)"
_MIN_WIDTH = 20
_MAX_LABEL = 28
_FOLDED_VALUE = 200
_FOLDED_ROWS = 12
_DIGEST_FIELDS = 20
_DIGEST_TEXT = 40


def card(approval: Approval, width: int, *, unfolded: bool) -> list[Line]:
    return list(_Card(max(width, _MIN_WIDTH), unfolded).lines(approval))


@dataclass(frozen=True)
class _Card:
    width: int
    unfolded: bool

    def lines(self, approval: Approval) -> Iterator[Line]:
        if approval.action:
            yield "Allow this action?", "bold yellow"
            yield from self._wrap("  ", self._text(approval.action), "bold")
            yield from self._wrap("  ", f"on {self._text(approval.url)}")
            return
        yield "Send this write?", "bold yellow"
        yield from self._wrap("  ", self._text(f"{approval.method} {approval.url}"), "bold")
        if approval.control:
            yield from self._wrap("  ", f"from {self._text(approval.control)}")
        if approval.dialog:
            yield from self._wrap("  ", f'the page asked "{self._text(approval.dialog)}"')
        if fields := list(self._fields(approval)):
            yield from [("", ""), *fields]
        if approval.warnings:
            yield "", ""
        for warning in approval.warnings:
            yield from self._wrap("  ! ", self._text(warning, 2 * _FOLDED_VALUE), "red")

    def _fields(self, approval: Approval) -> Iterator[Line]:
        rows = [("File", f"{self._value(name)} ({byte_size(size)})", "bold") for name, size in approval.files]
        rows += [(field.label, self._entered(field.shown, field.value), "bold") for field in approval.entered]
        if approval.body:
            rows.append(("Body", self._value(approval.body), "bold"))
        # With nothing entered, the other fields are all there is to judge by.
        room = min(len(rows), _FOLDED_ROWS) or _FOLDED_ROWS
        rows += [(name, self._value(value), "") for name, value in approval.other_fields]
        shown, folded = (rows, []) if self.unfolded else (rows[:room], rows[room:])

        longest = min(_MAX_LABEL, self.width // 3)
        labels = [plain_ascii(label.strip()) or "(no name)" for label, _, _ in shown]
        column = min(longest, max(map(len, labels), default=0))
        for label, (_, value, style) in zip(labels, shown, strict=True):
            if self.unfolded and len(label) > column:
                yield from self._wrap("    ", f"{label}:  {value}", style)
            else:
                yield from self._wrap(f"    {shorten(label, column):<{column}}  ", value, style)
        if folded:
            yield from self._wrap("    ", f"and {len(folded)} more: {_digest(folded)}")

    def _entered(self, shown: str, value: str) -> str:
        return (
            self._value(value) if shown == value else f"{self._value(shown)} (sent as {self._value(value)})"
        )

    def _value(self, value: str) -> str:
        text = self._text(value)
        return f'"{text}"' if value != value.strip(" ") else text or _EMPTY

    def _text(self, text: str, limit: int = _FOLDED_VALUE) -> str:
        escaped = plain_ascii(text)
        if self.unfolded or len(escaped) <= limit:
            return escaped
        return f"{escaped[:limit]}... [{len(text):,} characters in all]"

    def _wrap(self, lead: str, text: str, style: str = "") -> Iterator[Line]:
        """Breaks after a space where it can, and drops no character."""
        start, continuation = 0, " " * len(lead) + CONTINUED
        while len(text) - start > (room := self.width - len(lead)):
            end = text.rfind(" ", start + room // 2, start + room) + 1 or start + room
            yield lead + text[start:end], style
            start, lead = end, continuation
        yield lead + text[start:], style


def _digest(rows: list[tuple[str, str, str]]) -> str:
    """A recipient or a price is often a hidden field, so each shows its value. Empty ones come last."""
    telling, quiet = [], []
    for name, value, _ in rows:
        label = shorten(plain_ascii(name), _DIGEST_TEXT)
        if value == _EMPTY or is_secret_name(name):
            quiet.append(label)
        else:
            telling.append(f"{label}={shorten(value, _DIGEST_TEXT)}")
    items = list(dict.fromkeys(telling + quiet))
    return "  ".join(items[:_DIGEST_FIELDS] + ["..."] * (len(items) > _DIGEST_FIELDS))
