"""`audit.jsonl`: one redacted JSON object a line, in a hash chain. An unrecorded run does not go on."""

import dataclasses
import fcntl
import functools
import hashlib
import os
import threading
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from enum import Enum
from importlib import metadata
from pathlib import Path
from typing import Any

import orjson

from orchestrator.audit.files import open_plain, open_private
from orchestrator.audit.names import is_secret_name
from orchestrator.audit.redactor import Redactor
from orchestrator.errors import RunEnded
from proxy_addons.masking import MASK

AUDIT_FILE = "audit.jsonl"
AUDIT_FORMAT = 1

# The requests that follow one of these events are put down to it.
CALLS = frozenset({"tool_call", "step", "taken_over"})

MAX_TEXT = 8_000  # characters in one value
MAX_VALUES = 5_000  # values in one field, however nested
MAX_FIELD = 200_000  # characters in one field
MAX_DEPTH = 20
_CUT = "[cut]"
_LARGEST_INTEGER = 2**63

# In a page's data these two name secrets. As an event's own fields they are a work item's key or a status.
_PLAIN_FIELDS = ("key", "code")
_HASH_OPENS, _HASH_CLOSES = b',"hash":"', b'"}\n'
_HASH_LENGTH = len(_HASH_OPENS) + 64 + len(_HASH_CLOSES)

type Event = dict[str, Any]


class AuditLog:
    def __init__(self, run_dir: Path, run_id: str, redactor: Redactor) -> None:
        self.path = run_dir / AUDIT_FILE
        self._run_id = run_id
        self._redactor = redactor
        self.events = 0
        self.head = run_id  # The last line's hash. The chain starts from the id, so it fits no other run.
        self._failure: str | None = None
        self._has_ended = False
        self._lock = threading.Lock()
        try:
            self._file = open(self.path, "xb", buffering=0, opener=open_private)  # noqa: SIM115
            fcntl.flock(self._file, fcntl.LOCK_EX)  # Until the run ends or is killed: see `is_being_written`.
        except OSError as error:
            raise self._fail(error) from error

    def record(self, event: str, /, **fields: Any) -> Event:
        """Appends one event, and returns its fields as recorded. It is in the file when this returns."""
        redacted = {name: self._redacted(name, value) for name, value in fields.items() if name != "hash"}
        with self._lock:
            self._check()
            header = {
                "time": datetime.now(UTC),
                "run_id": self._run_id,
                "seq": self.events + 1,
                "event": event,
            }
            if not self.events:
                header["format"] = AUDIT_FORMAT
            # The header comes first, and no field can replace a part of it.
            line, head = chained(self.head, orjson.dumps(header | redacted | header)[:-1])
            self._append(line)
            self.events, self.head = self.events + 1, head
        return redacted

    def sync(self) -> None:
        """Makes what was recorded survive a power cut."""
        if not self._has_ended:
            self._check()
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._fail(error) from error

    def end(self) -> None:
        """Takes no more events, so that a log which is whole can be sealed."""
        with self._lock:
            if not self._failure:
                self._failure, self._has_ended = f"The audit log {self.path} is closed.", True

    def close(self) -> None:
        self.end()
        self._has_ended = False
        self._file.close()

    def _redacted(self, name: str, value: Any) -> Any:
        if value is None:
            return None
        if name not in _PLAIN_FIELDS and is_secret_name(name):
            return MASK
        # The gate waits for each request's record, whose fields are nearly all of these two kinds.
        if type(value) is int and abs(value) < _LARGEST_INTEGER:
            return value
        if isinstance(value, str) and len(value) <= MAX_TEXT and value.isascii():
            return self._redactor.text(str(value))
        return self._redactor.value(_Bounds(self._redactor).fit(value))

    def _append(self, line: bytes) -> None:
        try:
            # After a short write, it is the next one that tells the cause.
            while line:
                line = line[os.write(self._file.fileno(), line) :]
        except OSError as error:
            raise self._fail(error) from error

    def _check(self) -> None:
        if self._failure:
            raise RunEnded(self._failure)

    def _fail(self, error: OSError) -> RunEnded:
        self._failure = (
            f"Can't write the audit log {self.path}: {error.strerror}. Nothing is sent unrecorded, "
            "so the run stopped. Check the disk's free space and the folder's permissions."
        )
        return RunEnded(self._failure)


@functools.cache
def product_version() -> str:
    return metadata.version("cordon-browser")


def chained(previous: str, body: bytes) -> tuple[bytes, str]:
    """The line for `body`, a JSON object that lacks its closing brace, and that line's hash."""
    head = hashlib.sha256(os.fsencode(previous) + body).hexdigest()
    return body + _HASH_OPENS + head.encode() + _HASH_CLOSES, head


def hash_after(previous: str, line: bytes) -> str | None:
    """The hash of `line`, or None if it is not a line that can follow `previous`."""
    expected, head = chained(previous, line[:-_HASH_LENGTH])
    return head if line == expected else None


def is_being_written(run_dir: Path) -> bool:
    try:
        with open_plain(run_dir / AUDIT_FILE) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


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
            return _CUT
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            # What a class keeps out of its repr stays out of the record.
            value = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
        if isinstance(value, Mapping):
            pairs = self._while_room(value.items(), then=(_CUT, _CUT))
            return {self._text(_describe(name)): self.fit(item, depth + 1) for name, item in pairs}
        if isinstance(value, list | tuple | set | frozenset):
            return [self.fit(item, depth + 1) for item in self._while_room(value, then=_CUT)]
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
