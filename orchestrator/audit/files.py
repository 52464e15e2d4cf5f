"""Files that are private to their owner, and whole after a crash."""

import hashlib
import os
from pathlib import Path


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


def overwrite(path: Path, content: bytes) -> None:
    """Never leaves the file empty, as truncating it first would for a moment."""
    with os.fdopen(open_private(str(path), os.O_WRONLY | os.O_CREAT), "wb") as file:
        file.write(content)
        file.truncate()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
