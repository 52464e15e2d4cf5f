"""A US keyboard: what a page is told when each key is pressed. No I/O."""

from string import ascii_lowercase
from typing import NamedTuple


class Key(NamedTuple):
    name: str  # As `KeyboardEvent` has them: `key`, `code` and `keyCode`.
    code: str
    number: int
    text: str = ""
    with_shift: str = ""


MODIFIER_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}

# Each key's character, then its character with Shift.
_PRINTING = {
    **{letter + letter.upper(): (f"Key{letter.upper()}", ord(letter.upper())) for letter in ascii_lowercase},
    **{f"{digit}{sign}": (f"Digit{digit}", 48 + digit) for digit, sign in enumerate(")!@#$%^&*(")},
    ";:": ("Semicolon", 186),
    "=+": ("Equal", 187),
    ",<": ("Comma", 188),
    "-_": ("Minus", 189),
    ".>": ("Period", 190),
    "/?": ("Slash", 191),
    "`~": ("Backquote", 192),
    "[{": ("BracketLeft", 219),
    "\\|": ("Backslash", 220),
    "]}": ("BracketRight", 221),
    "'\"": ("Quote", 222),
}
_SILENT = {
    "Backspace": 8,
    "Tab": 9,
    "CapsLock": 20,
    "Escape": 27,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "Insert": 45,
    "Delete": 46,
    "ContextMenu": 93,
    **{f"F{number}": 111 + number for number in range(1, 13)},
}
_MODIFIERS = {"Shift": 16, "Control": 17, "Alt": 18, "Meta": 91}

KEYS = {
    **{sign: Key(sign, *key, sign, pair[1]) for pair, key in _PRINTING.items() for sign in pair},
    **{name: Key(name, name, number) for name, number in _SILENT.items()},
    **{name: Key(name, f"{name}Left", number) for name, number in _MODIFIERS.items()},
    **dict.fromkeys(("Space", " "), Key(" ", "Space", 32, " ")),
    "Enter": Key("Enter", "Enter", 13, "\r"),
}
