class PolicyError(ValueError):
    """A site, rule or URL that cannot be used. The message names the value and the remedy."""


class Unreadable(Exception):
    """Why a query or body cannot be read as fields: it is ambiguous, or past a limit."""


class Opaque(Unreadable):
    """The body is in a format without fields, such as XML or an image."""


def quoted(text: str) -> str:
    """`text` for a message: short, and with nothing in it that a terminal would obey."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
