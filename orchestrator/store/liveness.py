"""Proof that a run is still going: a file lock, which the kernel drops when the process dies.

A process id proves less, since ids are reused and differ between containers.
"""

import fcntl
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote


class Liveness:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: dict[str, BinaryIO] = {}

    def hold(self, run_id: str) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        file = self._path(run_id).open("wb")
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self._held[run_id] = file

    def release(self, run_id: str) -> None:
        if file := self._held.pop(run_id, None):
            file.close()
            self._path(run_id).unlink(missing_ok=True)

    def release_all(self) -> None:
        for run_id in list(self._held):
            self.release(run_id)

    def is_held(self, run_id: str) -> bool:
        try:
            with self._path(run_id).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False
        self._path(run_id).unlink(missing_ok=True)  # A killed run left it.
        return False

    def _path(self, run_id: str) -> Path:
        return self.folder / quote(run_id, safe="")
