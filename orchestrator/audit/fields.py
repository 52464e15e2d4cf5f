"""An event's field as it is recorded: plain JSON, of bounded size, and redacted. No I/O."""

import dataclasses
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from orchestrator.audit.names import is_secret_name
from orchestrator.audit.redactor import Redactor
from proxy_addons.masking import MASK

MAX_TEXT = 8_000  # characters in one value
MAX_VALUES = 5_000  # values in one field, however nested
MAX_FIELD = 200_000  # characters in one field
MAX_DEPTH = 20
CUT = "[cut]"
_LARGEST_INTEGER = 2**63

# In a page's data these two name secrets. As an event's own fields they are a work item's key or a status.
_PLAIN_FIELDS = ("key", "code")


def as_recorded(name: str, value: Any, redactor: Redactor) -> Any:
    if value is None:
        return None
    if name not in _PLAIN_FIELDS and is_secret_name(name):
        return MASK
    # The gate waits for each request's record, whose fields are nearly all of these two kinds.
    if type(value) is int and abs(value) < _LARGEST_INTEGER:
        return value
    if isinstance(value, str) and len(value) <= MAX_TEXT and value.isascii():
        return redactor.text(str(value))
    return redactor.value(_Bounds(redactor).fit(value))


class _Bounds:
    """Turns any object into plain JSON of bounded size."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._values_left = MAX_VALUES
        self._characters_left = MAX_FIELD

    def fit(self, value: Any, depth: int = 0) -> Any:
        self._values_left -= 1
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str):
            return self._text(value)
        if (
            value is None
            or type(value) is float
            or (isinstance(value, int) and abs(value) < _LARGEST_INTEGER)
        ):
            return value
        if depth == MAX_DEPTH:
            return CUT
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            # What a class keeps out of its repr stays out of the record.
            value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
        if isinstance(value, Mapping):
            pairs = self._while_room(value.items(), then=(CUT, CUT))
            return {self._text(_describe(name)): self.fit(item, depth + 1) for name, item in pairs}
        if isinstance(value, list | tuple | set | frozenset):
            return [self.fit(item, depth + 1) for item in self._while_room(value, then=CUT)]
        return self._text(_describe(value))

    def _while_room(self, items: Any, then: Any) -> Iterator[Any]:
        for item in items:
            if self._values_left <= 0 or self._characters_left <= 0:
                yield then
                return
            yield item

    def _text(self, text: str) -> str:
        if len(text) > MAX_TEXT or not text.isascii():
            # Before the text changes: half a secret would no longer be recognised.
            text = self._redactor.scrub(text)
            if len(text) > MAX_TEXT:
                text = f"{text[:MAX_TEXT]} [cut from {len(text)} characters]"
            text = text.encode(errors="backslashreplace").decode()
        self._characters_left -= len(text)
        return text


def _describe(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    try:
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"
