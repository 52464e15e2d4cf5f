"""`audit.jsonl`: one redacted JSON object a line. A run that can't be recorded does not go on."""

import dataclasses
import os
import threading
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from enum import Enum
from pathlib import Path
from typing import Any

import orjson

from orchestrator.audit.redactor import Redactor
from orchestrator.errors import RunEnded, SetupError

AUDIT_FILE = "audit.jsonl"
AUDIT_FORMAT = 1

MAX_TEXT = 8_000  # characters in one value
MAX_VALUES = 5_000  # values in one field, however nested
MAX_FIELD = 200_000  # characters in one field
MAX_DEPTH = 20
_CUT = "[cut]"
_LARGEST_INTEGER = 2**63

# In a page's data these two name secrets. As an event's own fields they are a work item's key or a status.
_PLAIN_FIELDS = ("key", "code")


class AuditLog:
    def __init__(self, run_dir: Path, run_id: str, redactor: Redactor) -> None:
        self.path = run_dir / AUDIT_FILE
        self._run_id = run_id
        self._redactor = redactor
        self._seq = 0
        self._failure: str | None = None
        self._lock = threading.Lock()
        try:
            self._file = open(self.path, "xb", buffering=0, opener=_open_private)  # noqa: SIM115
        except OSError as error:
            raise self._fail(error) from error

    def record(self, event: str, /, **fields: Any) -> None:
        """Appends one event. It is in the file when this returns."""
        plain = {name: _Bounds(self._redactor).fit(value) for name, value in fields.items()}
        redacted = self._redactor.value(plain)
        redacted |= {name: self._redactor.value(plain[name]) for name in _PLAIN_FIELDS if name in plain}
        with self._lock:
            self._check()
            self._seq += 1
            header = {"time": datetime.now(UTC), "run_id": self._run_id, "seq": self._seq, "event": event}
            if self._seq == 1:
                header["format"] = AUDIT_FORMAT
            # The header comes first, and no field can replace a part of it.
            self._append(orjson.dumps(header | redacted | header, option=orjson.OPT_APPEND_NEWLINE))

    def sync(self) -> None:
        """Makes what was recorded survive a power cut."""
        self._check()
        try:
            os.fsync(self._file.fileno())
        except OSError as error:
            raise self._fail(error) from error

    def close(self) -> None:
        with self._lock:
            self._failure = self._failure or f"The audit log {self.path} is closed."
            self._file.close()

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


def read_audit_log(run_dir: Path) -> Iterator[dict[str, Any]]:
    """A run's events, in order. A last line with no newline was never acknowledged, and is left out."""
    path = run_dir / AUDIT_FILE
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if line.endswith(b"\n"):
                    yield _parse(line, path, number)
    except OSError as error:
        raise SetupError(f"Can't read the audit log {path}: {error.strerror}.") from error


def _parse(line: bytes, path: Path, number: int) -> dict[str, Any]:
    try:
        event = orjson.loads(line)
    except orjson.JSONDecodeError:
        event = None
    if not isinstance(event, dict):
        raise SetupError(f"{path}:{number} is damaged: it is not a JSON object.")
    if number == 1 and event.get("format") != AUDIT_FORMAT:
        raise SetupError(
            f"{path} is in format {event.get('format')!r}, and this Cordon reads format {AUDIT_FORMAT}. "
            "Upgrade Cordon."
        )
    return event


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


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_APPEND, 0o600)
