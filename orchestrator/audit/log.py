"""`audit.jsonl`: one redacted JSON object a line, in a hash chain. An unrecorded run does not go on."""

import fcntl
import functools
import hashlib
import os
import threading
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import orjson

from orchestrator.audit.fields import as_recorded
from orchestrator.audit.files import open_plain, open_private
from orchestrator.audit.redactor import Redactor
from orchestrator.errors import RunEnded

AUDIT_FILE = "audit.jsonl"
AUDIT_FORMAT = 1

# The requests that follow one of these events are put down to it.
CALLS = frozenset({"tool_call", "step", "taken_over"})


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
        redacted = {
            name: as_recorded(name, value, self._redactor) for name, value in fields.items() if name != "hash"
        }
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
