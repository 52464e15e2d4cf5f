"""What a reading leaves out. A short reading counts only if it is complete."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

VISIBLE_CONTROLS = Path(__file__).with_name("controls.js").read_text("utf-8")

# The roles that tell a model that it can act there, and Chromium's own words for two of them.
_CONTROL_ROLES = frozenset(
    {"button", "checkbox", "combobox", "link", "menuitem", "radio", "searchbox", "tab", "textbox", "treeitem"}
)
_SYNONYMS = {"select": "combobox", "DisclosureTriangle": "button"}


class Element(NamedTuple):
    """What a reading offers under a ref."""

    role: str
    name: str
    ref: str


class Control(TypedDict):
    """What the page has."""

    role: str
    names: list[str]  # none if it shows no text of its own


def lost_rows(rows: Sequence[tuple[str, ...]], reading: str) -> list[tuple[str, ...]]:
    """The rows whose cells don't appear in order, after the row before and ahead of the row after."""
    lost, position = [], 0
    for row, following in zip(rows, [*rows[1:], ()], strict=True):
        end = _end_of(row, reading, position)
        if end is None or end > (_end_of(following[:1], reading, position) or len(reading)):
            lost.append(row)
        else:
            position = end
    return lost


def lost_controls(controls: Sequence[Control], elements: Sequence[Element]) -> list[Control]:
    """The controls that have no ref of their own: one under their text or, with no text, of their role."""
    offered = [(_SYNONYMS.get(each.role, each.role), _plain(each.name)) for each in elements]
    offered = [(role, shown) for role, shown in offered if role in _CONTROL_ROLES]
    lost = []
    for control in sorted(controls, key=lambda control: not control["names"]):
        names = [_plain(name) for name in control["names"]]
        fitting = [
            (role != control["role"], len(shown), role, shown)
            for role, shown in offered
            if (any(name in shown for name in names) if names else role == control["role"])
        ]
        if fitting:
            offered.remove(min(fitting)[2:])  # The closest, so that it takes no other control's.
        else:
            lost.append(control)
    return lost


def _end_of(cells: tuple[str, ...], reading: str, position: int) -> int | None:
    for cell in cells:
        if not (found := re.compile(rf"(?<![\w-]){re.escape(cell)}(?![\w-])").search(reading, position)):
            return None
        position = found.end()
    return position if cells else None


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())
