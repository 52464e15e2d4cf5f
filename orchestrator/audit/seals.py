"""`seals.jsonl`: a signed chain that says which runs began, how each log ended, and what was pruned.

A chain can't show that its own end was cut off. So `seals.head` names the last entry, under a signature
that no entry carries.
"""

import fcntl
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum, auto
from pathlib import Path
from typing import IO, Any

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from orchestrator.audit.files import checksum, lines_of, open_plain, open_private, overwrite, read_small
from orchestrator.audit.keys import signing_key
from orchestrator.errors import SetupError

SEALS_FILE = "seals.jsonl"
HEAD_FILE = "seals.head"
SEALS_FORMAT = 1
RUN_ID = r"^[A-Za-z0-9_-]{1,100}$"

_SUBJECT = re.compile(rb'.{1,20}"kind":"(\w+)",.{1,120}?"run_id":"([\w-]{1,100})"')
_SIGNATURE_OPENS, _SIGNATURE_CLOSES = b',"signature":"', b'"}\n'
_SIGNATURE_LENGTH = len(_SIGNATURE_OPENS) + 128 + len(_SIGNATURE_CLOSES)

type Entry = dict[str, Any]


class Kind(StrEnum):
    OPENED = auto()
    SEALED = auto()
    TRIMMED = auto()
    PRUNED = auto()
    HEAD = auto()


@dataclass(frozen=True)
class Position:
    """An entry's place in the chain."""

    number: int = 0
    hash: str = ""


class SealWriter:
    """Appends to the chain. Made by `writing`, which keeps every other thread and process out."""

    def __init__(self, home: Path, file: IO[bytes], key: Ed25519PrivateKey) -> None:
        self._home, self._file, self._key = home, file, key

    def append(self, kind: Kind, run_id: str, **fields: object) -> bytes:
        last = self._last()
        header = {"kind": kind, "number": last.number + 1, "previous": last.hash, "run_id": run_id}
        line = _signed(self._key, {**header, "time": datetime.now(UTC), **fields})
        self._file.write(line)
        self._file.flush()
        os.fsync(self._file.fileno())
        self.move_head(Position(last.number + 1, checksum(line)))
        return line

    def move_head(self, position: Position) -> None:
        # In place: it fits in one sector, so after a power cut it may lag behind.
        overwrite(self._home / HEAD_FILE, _signed(self._key, {"kind": Kind.HEAD, **vars(position)}))

    def _last(self) -> Position:
        """What the next entry follows. Where the chain was cut, it is made to keep showing that."""
        public_key, line = self._key.public_key(), self._last_line()
        entry = verified(public_key, line)
        end = Position(entry["number"], checksum(line)) if entry else Position()
        head = read_head(self._home, public_key)
        if head is None:
            return Position(end.number, "the head was missing")
        return end if end.number > head.number else head

    def _last_line(self) -> bytes:
        if not os.fstat(self._file.fileno()).st_size:
            return b""
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            end, size = content.rfind(b"\n") + 1, len(content)
            line = content[content.rfind(b"\n", 0, max(end - 1, 0)) + 1 : end]
        if end < size:
            self._file.truncate(end)  # A crash tore this entry, so it never counted.
        return line


@contextmanager
def writing(home: Path, given_key: str | None) -> Iterator[SealWriter]:
    """Raises `OSError`."""
    with open(home / SEALS_FILE, "a+b", opener=open_private) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        head = home / HEAD_FILE
        is_first_use = not (os.fstat(file.fileno()).st_size or (head.exists() and head.stat().st_size))
        writer = SealWriter(home, file, signing_key(home, given_key, is_first_use=is_first_use))
        if is_first_use:
            writer.move_head(Position())
        yield writer


@contextmanager
def standing_still(home: Path) -> Iterator[int]:
    """No run begins and nothing is signed meanwhile. Gives the chain's size in bytes."""
    if not (home / SEALS_FILE).is_file():
        yield 0
        return
    with (home / SEALS_FILE).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield os.fstat(file.fileno()).st_size


def read_lines(home: Path, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """The whole lines between two offsets, each after its own offset."""
    if start >= end:
        return
    with open_plain(home / SEALS_FILE) as file:
        file.seek(start)
        for line in lines_of(file):
            if start + len(line) > end or not line.endswith(b"\n"):
                return
            yield start, line
            start += len(line)


def subject_of(line: bytes) -> tuple[str, str]:
    """An entry's kind and run, unverified."""
    found = _SUBJECT.match(line)
    return (found[1].decode(), found[2].decode()) if found else ("", "")


def read_head(home: Path, key: Ed25519PublicKey) -> Position | None:
    entry = verified(key, read_small(home / HEAD_FILE) or b"")
    return Position(entry["number"], entry["hash"]) if entry and entry["kind"] == Kind.HEAD else None


def verified(key: Ed25519PublicKey, line: bytes) -> Entry | None:
    """The entry on `line`, if `key` signed it. Raises `SetupError` if a newer Cordon wrote it."""
    body = line[:-_SIGNATURE_LENGTH]
    try:
        signature = bytes.fromhex(line[len(body) + len(_SIGNATURE_OPENS) : -len(_SIGNATURE_CLOSES)].decode())
        key.verify(signature, body)
        entry = orjson.loads(line)
    except (ValueError, InvalidSignature):
        return None
    # A signature has one spelling, so that an entry has one hash.
    return entry if line == _line(body, signature) and _is_well_formed(entry) else None


def _is_well_formed(entry: Entry) -> bool:
    """Whoever can replace `audit.pub` can sign anything."""
    match entry:
        case {"format": int(found)} if found > SEALS_FORMAT:
            raise SetupError(f"A seal is in format {found}, from a newer Cordon. Upgrade Cordon.")
        case {"kind": Kind.HEAD, "number": int(), "hash": str()}:
            return True
        case {"number": int(), "previous": str(), "time": str(), "run_id": str(run_id)}:
            return bool(re.fullmatch(RUN_ID, run_id)) and _has_what_its_kind_needs(entry)
    return False


def _has_what_its_kind_needs(entry: Entry) -> bool:
    match entry:
        case {"kind": Kind.SEALED, "events": int(), "head": str(), "files": dict(files)}:
            return all(
                re.fullmatch(r"(screenshots/)?[^/\0]+", name) and len(name.encode()) < 255 for name in files
            )
    return entry.get("kind") in (Kind.OPENED, Kind.TRIMMED, Kind.PRUNED)


def _signed(key: Ed25519PrivateKey, fields: Entry) -> bytes:
    body = orjson.dumps({"format": SEALS_FORMAT, **fields})[:-1]
    return _line(body, key.sign(body))


def _line(body: bytes, signature: bytes) -> bytes:
    return body + _SIGNATURE_OPENS + signature.hex().encode() + _SIGNATURE_CLOSES
