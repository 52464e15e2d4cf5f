"""Text from pages and users, made fit to show."""

import json
import re

_SIZE_UNITS = (("GB", 10**9), ("MB", 10**6), ("kB", 10**3))


def printable(text: str) -> str:
    """`text` with control, bidi and other invisible characters spelled out, so a terminal obeys none."""
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def plain_ascii(text: str) -> str:
    """`text` in printable ASCII, for approvals, where a look-alike letter could mislead."""
    return _escape(text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def byte_size(size: int) -> str:
    for unit, factor in _SIZE_UNITS:
        if size >= factor:
            return f"{size / factor:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"


def cell_text(value: object) -> str:
    """Any JSON value as the text of one cell."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def spreadsheet_cell(value: object) -> str:
    """`value` for a CSV file. An apostrophe goes before what a spreadsheet would run as a formula."""
    text = cell_text(value)
    is_formula = re.match(r"\s*[-=+@＝＋－＠]|[\t\r\n]", text) and not re.fullmatch(
        r"[-+][0-9][0-9.,]*", text
    )
    return f"'{text}" if is_formula else text


def _escape(text: str) -> str:
    return text.encode("unicode_escape").decode()
