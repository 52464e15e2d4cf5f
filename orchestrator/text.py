"""Text from pages and users, made fit to show."""

_SIZE_UNITS = (("GB", 10**9), ("MB", 10**6), ("kB", 10**3))


def printable(text: str) -> str:
    """`text` with control, bidi and other invisible characters spelled out, so a terminal obeys none."""
    return "".join(char if char.isprintable() else _escape(char) for char in text)


def plain_ascii(text: str) -> str:
    """`text` in printable ASCII, for approvals, where a look-alike letter could mislead."""
    return _escape(text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def byte_size(size: int) -> str:
    for unit, factor in _SIZE_UNITS:
        if size >= factor:
            return f"{size / factor:.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} bytes"


def _escape(text: str) -> str:
    return text.encode("unicode_escape").decode()
