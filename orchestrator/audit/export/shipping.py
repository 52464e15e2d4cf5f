"""Exports each request once, across polls and restarts, while several runs write at the same time.

Runs are found in the order of the chain of seals. A log always yields the same exchanges in the same order,
so a place in the chain and a count for each unfinished run say exactly what has been exported.
"""

import fcntl
import os
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Annotated

import orjson
from pydantic import NonNegativeInt, StringConstraints, TypeAdapter

from orchestrator.audit import seals
from orchestrator.audit.archive import Archive
from orchestrator.audit.exchanges import Exchange, Joiner
from orchestrator.audit.export.lines import LineFormat
from orchestrator.audit.files import checksum, open_private, read_small, replace_file
from orchestrator.audit.log import is_being_written
from orchestrator.audit.query import Query
from orchestrator.audit.reader import LogReader
from orchestrator.errors import SetupError

CURSOR_FORMAT = 1
_RUNS_A_BATCH = 50
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}

type _RunId = Annotated[str, StringConstraints(pattern=seals.RUN_ID)]


@dataclass
class Cursor:
    format: int = CURSOR_FORMAT
    chain: str = ""  # The checksum of the first seal, which tells one CORDON_HOME from another.
    offset: NonNegativeInt = 0  # In the chain of seals.
    unfinished: dict[_RunId, int] = field(default_factory=dict)  # How many exchanges of each run are done.
    output_size: NonNegativeInt = 0
    has_heading: bool = False


class _Tail:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._log, self._joiner = LogReader(folder), Joiner()
        self.count = 0
        self.is_over = False

    def after(self, done: int) -> Iterator[Exchange]:
        self.is_over = not is_being_written(self._folder)  # First: it may write more, and end, meanwhile.
        found = list(self._joiner.finished(self._log.new_events())) if self._folder.exists() else []
        for exchange in found + (self._joiner.rest() if self.is_over else []):
            self.count += 1
            if self.count > done:
                yield exchange


class Shipper:
    def __init__(
        self, archive: Archive, query: Query, form: LineFormat, output: Path | IO[bytes], cursor: Path | None
    ) -> None:
        self._archive, self._query, self._form = archive, query, form
        self._output, self._path = output, cursor
        self.damage: dict[str, str] = {}  # By run. These stay in the cursor, for the next start to try again.
        self._tails: dict[str, _Tail] = {}
        self._cursor = _read_cursor(cursor) if cursor and cursor.exists() else Cursor()
        self._already_out = self._written_since_cursor() if cursor and cursor.exists() else set()
        if cursor and not cursor.exists() and isinstance(output, Path) and output.exists():
            self._cursor.output_size = output.stat().st_size
        self._save()

    def ship(self) -> None:
        """Exports all that is new."""
        has_more = True
        while has_more:
            before = self._cursor.offset, dict(self._cursor.unfinished)
            has_more = self._find_runs()
            exchanges = filter(self._query.matches, self._new_exchanges())
            lines = [line for line in map(self._form.line, exchanges) if line not in self._already_out]
            if lines or before != (self._cursor.offset, self._cursor.unfinished):
                with _uninterrupted():
                    self._write(lines)
                    self._save()
        if self._already_out:
            self._already_out = set()
            self._write([])
            self._save()

    def _find_runs(self) -> bool:
        cursor, home, found = self._cursor, self._archive.home, 0
        with seals.standing_still(home) as size:
            first = next((checksum(line) for _, line in seals.read_lines(home, 0, size)), "")
        if cursor.chain not in ("", first) or size < cursor.offset:
            raise SetupError(f"The cursor is for other seals than those in {home}. Check CORDON_HOME.")
        cursor.chain = first
        for offset, line in seals.read_lines(home, cursor.offset, size):
            if found == _RUNS_A_BATCH:
                return True
            kind, run_id = seals.subject_of(line)
            if kind == seals.Kind.OPENED:
                cursor.unfinished[run_id] = 0
                found += 1
            cursor.offset = offset + len(line)
        return False

    def _new_exchanges(self) -> Iterator[Exchange]:
        for run_id, done in list(self._cursor.unfinished.items()):
            if run_id in self.damage:
                continue
            tail = self._tails.setdefault(run_id, _Tail(self._archive.runs / run_id))
            try:
                yield from tail.after(done)
            except SetupError as error:
                self.damage[run_id] = str(error)
                continue
            self._cursor.unfinished[run_id] = max(done, tail.count)
            if tail.is_over:
                del self._cursor.unfinished[run_id], self._tails[run_id]

    def _write(self, lines: Iterable[bytes]) -> None:
        output = self._output
        # Opened each time, so that the file can be rotated.
        with (
            open(output, "ab", opener=open_private)
            if isinstance(output, Path)
            else nullcontext(output) as file
        ):
            is_new = not file.tell() if isinstance(output, Path) else not self._cursor.has_heading
            file.write(b"".join([self._form.heading if is_new else b"", *lines]))
            file.flush()
            self._cursor.has_heading = True
            if isinstance(output, Path):
                os.fsync(file.fileno())
                if not self._already_out:  # Until those are passed, a second crash must find them again.
                    self._cursor.output_size = file.tell()

    def _written_since_cursor(self) -> set[bytes]:
        """What reached the file before a crash kept the cursor from saying so."""
        if not isinstance(self._output, Path) or not self._output.exists():
            return set()
        with self._output.open("r+b") as file:
            size = os.fstat(file.fileno()).st_size
            file.seek(self._cursor.output_size if self._cursor.output_size <= size else 0)
            lines = file.readlines()
            if lines and not lines[-1].endswith(b"\n"):
                file.truncate(size - len(lines.pop()))
        return set(lines) - {self._form.heading}

    def _save(self) -> None:
        if self._path:
            replace_file(self._path, orjson.dumps(asdict(self._cursor), option=orjson.OPT_APPEND_NEWLINE))


@contextmanager
def sole_user(cursor: Path | None) -> Iterator[None]:
    if cursor is None:
        yield
        return
    with open(f"{cursor}.lock", "ab", opener=open_private) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"Another export is using {cursor}. Give each its own cursor.") from None
        yield


def _read_cursor(path: Path) -> Cursor:
    with suppress(ValueError, TypeError, KeyError):
        if (saved := orjson.loads(read_small(path) or b""))["format"] > CURSOR_FORMAT:
            raise SetupError(f"{path} is in format {saved['format']}, from a newer Cordon. Upgrade Cordon.")
        return TypeAdapter(Cursor).validate_python(saved)
    raise SetupError(f"{path} is not a cursor that Cordon wrote. Name a new file to export from the start.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
