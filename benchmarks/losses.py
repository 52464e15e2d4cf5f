"""What a reading leaves out. A short reading counts only if it is complete."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

VISIBLE_CONTROLS = Path(__file__).with_name("controls.js").read_text("utf-8")

# The roles that tell a model that it can act there, and Chromium's own words for two of them.
_FIELD_ROLES = frozenset({"checkbox", "combobox", "radio", "searchbox", "spinbutton", "textbox"})
_CONTROL_ROLES = _FIELD_ROLES | {"button", "link", "menuitem", "tab", "treeitem"}
_SYNONYMS = {"select": "combobox", "DisclosureTriangle": "button"}
_TAB_LIST = re.compile(r'(?m)^\{"type": "browser_state".*')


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


def floor(rows: Sequence[tuple[str, ...]], elements: Sequence[Element], reading: str) -> int:
    """The characters that no reading can do without: controls, the rows' other cells, and the tab list."""
    controls = [each for each in elements if each.role in _CONTROL_ROLES]
    names = {each.name for each in controls}
    lines = [f'{role} "{name}" [{ref}]' if name else f"{role} [{ref}]" for role, name, ref in controls]
    cells = [cell for row in rows for cell in row if cell not in names]
    return len(" ".join([*lines, *cells, *_TAB_LIST.findall(reading)]))


def _end_of(cells: tuple[str, ...], reading: str, position: int) -> int | None:
    for cell in cells:
        if not (found := re.compile(rf"(?<![\w-]){re.escape(cell)}(?![\w-])").search(reading, position)):
            return None
        position = found.end()
    return position if cells else None


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())
