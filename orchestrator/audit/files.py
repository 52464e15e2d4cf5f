"""Files that are private to their owner, whole after a crash, and safe to read even if forged."""

import errno
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

LONGEST_LINE = 32 * 2**20  # Bytes. An event's bounds keep it far below this.


def open_private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=open_private) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)  # Or a power cut could take back a new key, and keep what it signed.
    finally:
        os.close(folder)


def overwrite(path: Path, content: bytes) -> None:
    """Never leaves the file empty, as truncating it first would for a moment."""
    with os.fdopen(open_private(str(path), os.O_WRONLY | os.O_CREAT), "wb") as file:
        file.write(content)
        file.truncate()


def open_plain(path: Path) -> IO[bytes]:
    """A folder, a device or a pipe in a file's place, which could be read for ever, counts as no file."""
    if not path.is_file():
        raise FileNotFoundError(errno.ENOENT, "No such file", str(path))
    return path.open("rb")


def lines_of(file: IO[bytes]) -> Iterator[bytes]:
    """A line that is too long comes in pieces that each end in a newline, so it reads as damage."""
    while line := file.readline(LONGEST_LINE):
        yield line if len(line) < LONGEST_LINE else line[:-1] + b"\n"


def read_small(path: Path) -> bytes | None:
    """The content of a file that should hold one line. None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(LONGEST_LINE)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
