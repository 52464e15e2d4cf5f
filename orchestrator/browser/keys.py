"""Keys as people and models write them, in the names that `layout` has."""

import re

from orchestrator.browser.layout import KEYS
from orchestrator.errors import ActionError
from orchestrator.text import shorten

# The browser runs on Linux, where Control does what Command does on a Mac.
_MODIFIERS = {
    **dict.fromkeys(("ctrl", "control", "cmd", "command"), "Control"),
    **dict.fromkeys(("alt", "option"), "Alt"),
    **dict.fromkeys(("meta", "super", "win"), "Meta"),
    "shift": "Shift",
}
_DIRECTIONS = ("Up", "Down", "Left", "Right")
_NAMES = {
    **_MODIFIERS,
    **{name.lower(): name for name in KEYS if len(name) > 1},
    **{direction.lower(): f"Arrow{direction}" for direction in _DIRECTIONS},
    "return": "Enter",
    "kpenter": "Enter",
    "esc": "Escape",
    "del": "Delete",
    "pgup": "PageUp",
    "pgdn": "PageDown",
    "plus": "+",
    "minus": "-",
    "equal": "=",
    "comma": ",",
    "period": ".",
    "slash": "/",
}
# What may be pressed in a password field: these leave it or send its form, and change nothing in it.
_HARMLESS = frozenset({"Enter", "Tab", "Escape", "Shift"})

type Chord = tuple[str, ...]


def parse_keys(text: str) -> list[Chord]:
    """`ctrl+a Backspace` is two chords."""
    if not (chords := [_parse_chord(word) for word in text.split()]):
        raise ActionError("No key was given. Write one such as Enter, Space or ctrl+a.")
    return chords


def parse_modifiers(text: str | None) -> Chord:
    keys = _parse_chord("".join(text.split())) if text and text.strip() else ()
    if not set(keys) <= set(_MODIFIERS.values()):
        raise ActionError("Modifiers are ctrl, shift, alt and meta, joined by +.")
    return keys


def leaves_text_alone(chord: Chord) -> bool:
    return _HARMLESS.issuperset(chord)


def _parse_chord(word: str) -> Chord:
    keys = [_parse_key(name) for name in re.split(r"(?<=[^+])\+", word)]
    if len(keys) > 1 and len(keys[-1]) == 1:  # In `ctrl+A` the capital is only a way to write the key.
        keys[-1] = keys[-1].upper() if "Shift" in keys else keys[-1].lower()
    return tuple(keys)


def _parse_key(name: str) -> str:
    if name in KEYS:
        return name
    if key := _NAMES.get(name.lower().replace("_", "")):
        return key
    raise ActionError(
        f"There is no key {shorten(name, 40)!r}. "
        "Use names such as Enter, ArrowDown or ctrl+a, and `type` for text."
    )
