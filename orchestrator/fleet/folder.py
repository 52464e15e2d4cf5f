"""The job files in a folder, read again when they change. A broken one stops only itself."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import SetupError
from orchestrator.fleet.items import STAND_IN_RUN_ID
from orchestrator.fleet.readiness import check_ready
from orchestrator.job import Job
from orchestrator.settings import Settings


@dataclass(frozen=True)
class JobFile:
    path: Path
    job: Job | None = None  # With a `problem`: the last version that could be read, if any.
    problem: str | None = None


class Folder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path.absolute()
        self._settings = settings
        self._read: dict[Path, tuple[object, JobFile]] = {}

    def files(self, *, recheck: bool = False) -> list[JobFile]:
        """`recheck` also reads the unchanged, whose set-up may differ."""
        known, self._read = self._read, {}
        for path, stamp in self._stamps():
            earlier_stamp, file = known.get(path, (None, JobFile(path)))
            self._read[path] = stamp, file if stamp == earlier_stamp and not recheck else self._load(file)
        return [file for _, file in self._read.values()]

    def scheduled(self, *, recheck: bool = False) -> list[JobFile]:
        """Those with a schedule or a problem."""
        first_with_name: dict[str, Path] = {}
        files = []
        for file in self.files(recheck=recheck):
            if file.problem:
                files.append(file)
            elif file.job and file.job.schedule:
                first = first_with_name.setdefault(file.job.identity, file.path)
                twin = (
                    f"{file.path.name}: {first.name} has the same `name`. Rename one, or remove its schedule."
                )
                files.append(file if first == file.path else JobFile(file.path, file.job, twin))
        return files

    def _stamps(self) -> Iterator[tuple[Path, object]]:
        try:
            names = sorted(entry.name for entry in os.scandir(self.path))
        except OSError as error:
            raise SetupError(
                f"Can't read the folder {self.path}: {error.strerror}. Check its path."
            ) from None
        for name in names:
            stem, _, extension = name.rpartition(".")
            if (
                extension.lower() in {"yaml", "yml"}
                and not name.startswith(".")
                and not stem.endswith(".steps")
            ):
                try:
                    status = (self.path / name).stat()
                except OSError as error:  # Loading it says what is wrong.
                    yield self.path / name, error.errno
                else:
                    yield self.path / name, (status.st_ino, status.st_ctime_ns, status.st_size)

    def _load(self, earlier: JobFile) -> JobFile:
        job = earlier.job
        try:
            job = Job.load(earlier.path)
            if job.schedule:
                self._check(job)
        except SetupError as error:
            return JobFile(earlier.path, job, str(error))
        return JobFile(earlier.path, job)

    def _check(self, job: Job) -> None:
        for name, declared in job.inputs.items():
            if declared.default is None:
                raise SetupError(
                    f"{declared.where}: a scheduled job is given no inputs, so '{name}' needs a default."
                )
        job.plan(self._settings, STAND_IN_RUN_ID)
        check_ready(job, self._settings)
