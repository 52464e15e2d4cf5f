"""The runs' folders in one CORDON_HOME. Each is made, sealed, trimmed and removed on the signed record."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from orchestrator.audit.files import checksum, open_plain, overwrite
from orchestrator.audit.log import AUDIT_FILE, AuditLog, is_being_written
from orchestrator.audit.redactor import Redactor
from orchestrator.audit.seals import Kind, SealWriter, writing
from orchestrator.errors import RunEnded, SetupError
from orchestrator.outcome import RESULT_FORMAT, Outcome
from orchestrator.settings import Settings
from orchestrator.text import printable, shorten

RESULT_FILE = "result.json"
SEAL_FILE = "seal.json"
TRIM_FILE = "trimmed.json"
TRANSCRIPT_FILE = "transcript.jsonl"

_ID_LENGTH = len("20270131-140000-0123abcd")
_RUN_FOLDERS = "[0-9]" * 8 + "-" + "[0-9]" * 6 + "-*/"


class Archive:
    def __init__(self, settings: Settings) -> None:
        self.home = settings.home
        self.runs = settings.home / "runs"
        self._settings = settings

    def open_run(self, run_id: str, redactor: Redactor) -> AuditLog:
        self._settings.ensure_home()
        with self._signing("keep a record of the run") as seals:
            self.runs.mkdir(mode=0o700, exist_ok=True)
            (self.runs / run_id).mkdir(mode=0o700)
            log = AuditLog(self.runs / run_id, run_id, redactor)
            seals.append(Kind.OPENED, run_id)
        return log

    def seal(self, log: AuditLog, outcome: Outcome) -> Outcome:
        """Writes the result, and signs it with the log and the evidence. Gives it back with its `seal`."""
        folder = log.path.parent
        with self._explained("seal the run"):
            overwrite(folder / RESULT_FILE, _result(outcome))
            log.sync()
            files = {
                name: checksum((folder / name).read_bytes()) for name in [RESULT_FILE, *evidence(folder)]
            }
            with self._signing("seal the run") as seals:
                line = seals.append(Kind.SEALED, folder.name, events=log.events, head=log.head, files=files)
                outcome = replace(outcome, seal=checksum(line))
                overwrite(folder / SEAL_FILE, line)  # Under the lock, so that no verifier sees half of it.
                overwrite(folder / RESULT_FILE, _result(outcome))
        return outcome

    def prune(self, folder: Path) -> None:
        with self._signing(f"remove {folder}") as seals:
            seals.append(Kind.PRUNED, folder.name)
            (folder / AUDIT_FILE).unlink(missing_ok=True)  # First: while there is a log, the run is verified.
            shutil.rmtree(folder)

    def trim(self, before: datetime) -> int:
        """Removes the transcripts and screenshots of older runs, and counts the runs that had any."""
        old = (folder for folder in self.folders() if started_at(folder) < before)
        trimmed = [folder for folder in old if evidence(folder) and not is_being_written(folder)]
        for folder in trimmed:
            with self._signing(f"trim {folder}") as seals:
                overwrite(folder / TRIM_FILE, seals.append(Kind.TRIMMED, folder.name))  # For a copy of it.
                for name in evidence(folder):
                    (folder / name).unlink()
        return len(trimmed)

    def folders(self) -> list[Path]:
        """Oldest first, to the second."""
        return sorted(self.runs.glob(_RUN_FOLDERS), key=lambda folder: folder.name)

    def find(self, name: str, *, or_gone: bool = False) -> Path:
        """The folder for a run's id, the start of one, `last`, or a path."""
        try:
            return self._find(name, or_gone)
        except OSError as error:
            raise SetupError(
                f"There is no run at {_shown(name)}: {error.strerror}. Give a run's folder or its id."
            ) from None

    def _find(self, name: str, or_gone: bool) -> Path:
        path = Path(name).absolute()
        if or_gone and not path.exists() and Path(name).match(_RUN_FOLDERS) and len(path.name) == _ID_LENGTH:
            return self.runs / path.name
        if "/" in name or name == AUDIT_FILE or (path / AUDIT_FILE).exists():
            if not path.exists():
                raise SetupError(f"There is no run at {_shown(name)}. Give a run's folder or its id.")
            return (path if path.is_dir() else path.parent).resolve()
        folders = self.folders()
        if name == "last" and folders:
            same_second = [folder for folder in folders if started_at(folder) == started_at(folders[-1])]
            return max(same_second, key=lambda folder: folder.stat().st_mtime_ns)
        match [folder for folder in folders if name and folder.name.startswith(name)]:
            case [folder]:
                return folder
            case [first, second, *_]:
                raise SetupError(
                    f"'{name}' is the start of several runs, such as {first.name} and {second.name}. "
                    "Give more of the id."
                )
        raise SetupError(f"There is no run '{_shown(name)}' in {self.runs}. `cordon runs` lists recent ones.")

    @contextmanager
    def _signing(self, purpose: str) -> Iterator[SealWriter]:
        with self._explained(purpose), writing(self.home, self._settings.audit_key) as seals:
            yield seals

    @contextmanager
    def _explained(self, purpose: str) -> Iterator[None]:
        try:
            yield
        except (OSError, RunEnded) as error:
            raise SetupError(f"Can't {purpose}: {error}. Check CORDON_HOME and the disk's space.") from error


def started_at(folder: Path) -> datetime:
    try:
        return datetime.fromisoformat(folder.name[:15].replace("-", "T")).replace(tzinfo=UTC)
    except ValueError:  # A copy under another name.
        return datetime.min.replace(tzinfo=UTC)


def screenshots(folder: Path) -> list[Path]:
    return [*sorted(folder.glob("screenshots/[0-9]*")), *sorted(folder.glob("*.png"))]


def evidence(folder: Path) -> list[str]:
    """The files that show what pages held, which may be kept for a shorter time than the log."""
    files = [*folder.glob(TRANSCRIPT_FILE), *screenshots(folder)]
    return [file.relative_to(folder).as_posix() for file in files]


def read_result(folder: Path) -> dict[str, Any] | None:
    """None if it is missing or damaged. Raises `SetupError` if a newer Cordon wrote it."""
    try:
        with open_plain(folder / RESULT_FILE) as file:
            result = orjson.loads(file.read())
        is_newer = result["format"] > RESULT_FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if is_newer:
        raise SetupError(
            f"{folder / RESULT_FILE} is in format {result['format']}, from a newer Cordon. Upgrade Cordon."
        )
    return dict(result)


def _shown(name: str) -> str:
    return printable(shorten(name, 200))


def _result(outcome: Outcome) -> bytes:
    return f"{outcome.to_json()}\n".encode()
