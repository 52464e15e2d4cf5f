"""The jobs in the folder that is served."""

import threading
from datetime import UTC, datetime
from http import HTTPStatus
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, Field

from orchestrator.console.access import Refused
from orchestrator.fleet.folder import Folder, JobFile
from orchestrator.job import Job
from orchestrator.job.values import as_text
from orchestrator.settings import Settings
from orchestrator.text import printable, shorten

_TIMES_SHOWN = 3


class JobInput(BaseModel):
    name: str
    type: str
    default: str | None


class JobSummary(BaseModel):
    file: str
    name: str
    problem: str | None = Field(default=None, description="Why it can't run.")
    task: str | None = None
    steps: int = 0
    sites: dict[str, str] = Field(default={}, description="Each site, with its access.")
    inputs: list[JobInput] = []
    next_times: list[datetime] = []


class Jobs:
    def __init__(self, path: Path | None, settings: Settings) -> None:
        self.path = path and path.absolute()
        self._folder = path and Folder(path, settings)
        self._lock = threading.Lock()

    def all(self) -> list[JobSummary]:
        return [_summary(file) for file in self._files()]

    def find(self, name: str) -> Job:
        """By its file's name, with or without the ending, or by its `name`."""
        files = self._files()
        found = [file for file in files if file.path.name == name] or [
            file for file in files if name in (file.path.stem, file.job and file.job.name)
        ]
        if not found:
            raise Refused(
                HTTPStatus.NOT_FOUND,
                f"There is no job '{printable(shorten(name, 100))}'. /api/jobs lists them.",
            )
        if len(found) > 1:
            raise Refused(
                HTTPStatus.CONFLICT, f"Several jobs are called '{name}'. Give the file's whole name."
            )
        return Job.load(found[0].path)

    def _files(self) -> list[JobFile]:
        with self._lock:
            if not self._folder:
                return []
            files = self._folder.files()
            # What was missing, such as a credential, may be there now.
            return self._folder.files(recheck=True) if any(file.problem for file in files) else files


def _summary(file: JobFile) -> JobSummary:
    job = file.job
    if not job or file.problem:
        return JobSummary(file=file.path.name, name=file.path.stem, problem=file.problem)
    return JobSummary(
        file=file.path.name,
        name=job.name or file.path.stem,
        task=job.task and str(job.task),
        steps=len(job.steps),
        sites={str(site.bare.pattern): site.bare.access for site in job.sites},
        inputs=[
            JobInput(name=name, type=one.type, default=None if one.default is None else as_text(one.default))
            for name, one in job.inputs.items()
        ],
        next_times=list(islice(job.schedule.times_after(datetime.now(UTC)), _TIMES_SHOWN))
        if job.schedule
        else [],
    )
