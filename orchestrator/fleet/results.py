"""The results of a batch by their rows' places, kept on disk: one can be a whole table."""

import json
import os
import tempfile
from contextlib import suppress

from orchestrator.errors import CordonError
from orchestrator.fleet.work import Result


class Results:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: dict[int, int] = {}

    def __contains__(self, place: int) -> bool:
        return place in self._offsets

    def __setitem__(self, place: int, result: Result) -> None:
        try:
            self._offsets[place] = self._file.seek(0, os.SEEK_END)
            self._file.write(json.dumps(result).encode() + b"\n")
            self._file.flush()
        except OSError as error:
            raise CordonError(
                f"Can't keep the rows' results in {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, and run the batch again with --resume."
            ) from None

    def __getitem__(self, place: int) -> Result:
        self._file.seek(self._offsets[place])
        return dict(json.loads(self._file.readline()))

    def close(self) -> None:
        with suppress(OSError):  # It tries again to write what did not fit.
            self._file.close()
