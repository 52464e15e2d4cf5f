"""An approval as lines of printable ASCII, most important first. No I/O."""

from orchestrator.approval.approval import Approval
from orchestrator.text import byte_size, plain_ascii

type Line = tuple[str, str]  # The text, and its style.

_MAX_LABEL = 28
_FOLDED_VALUE = 300
_FOLDED_NAMES = 8
# With nothing entered, the other fields are all there is to judge by.
_SHOWN_WHEN_NOTHING_WAS_ENTERED = 12


def card(approval: Approval, *, unfolded: bool) -> list[Line]:
    if approval.action:
        return [
            ("Allow this action?", "bold yellow"),
            (f"  {plain_ascii(approval.action)}", "bold"),
            (f"  on {_value(approval.url, unfolded)}", ""),
        ]
    lines: list[Line] = [
        ("Send this write?", "bold yellow"),
        (f"  {plain_ascii(approval.method)} {_value(approval.url, unfolded)}", "bold"),
    ]
    if approval.control:
        lines.append((f"  after pressing {_value(approval.control, unfolded)}", ""))
    if approval.dialog:
        lines.append((f'  the page asked "{_value(approval.dialog, unfolded)}"', ""))

    rows = [
        (field.label, field.value if field.shown == field.value else f"{field.shown} (sent as {field.value})")
        for field in approval.entered
    ]
    rows += [("File", f"{name} ({byte_size(size)})") for name, size in approval.files]
    shown_count = len(approval.other_fields) if unfolded else 0 if rows else _SHOWN_WHEN_NOTHING_WAS_ENTERED
    shown, folded = approval.other_fields[:shown_count], approval.other_fields[shown_count:]
    if rows or shown:
        lines += [("", ""), *_table(rows, "bold", unfolded), *_table(shown, "", unfolded)]
    if folded:
        names = ", ".join(_label(name, unfolded) for name, _ in folded[:_FOLDED_NAMES])
        more = ", ..." if len(folded) > _FOLDED_NAMES else ""
        lines.append((f"    and {len(folded)} more: {names}{more}", "dim"))
    return lines + [(f"  ! {_value(warning, unfolded)}", "red") for warning in approval.warnings]


def _table(rows: list[tuple[str, str]], style: str, unfolded: bool) -> list[Line]:
    width = min(_MAX_LABEL, max((len(_label(label, unfolded)) for label, _ in rows), default=0))
    return [
        (f"    {_label(label, unfolded):<{width}}  {_value(value, unfolded) or '(empty)'}", style)
        for label, value in rows
    ]


def _label(label: str, unfolded: bool) -> str:
    text = plain_ascii(label) or "(no name)"
    return text if unfolded or len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 3] + "..."


def _value(value: str, unfolded: bool) -> str:
    if unfolded or len(value) <= _FOLDED_VALUE:
        return plain_ascii(value)
    return f"{plain_ascii(value[:_FOLDED_VALUE])}... [{len(value) - _FOLDED_VALUE} more characters]"
