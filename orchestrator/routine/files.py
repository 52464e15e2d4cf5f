"""A routine's file, which lies beside its job and holds nothing but steps."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from orchestrator.job import Job
from orchestrator.job.document import parse_document, read_file
from orchestrator.job.node import JobError, quote
from orchestrator.job.step_reader import StepReader
from orchestrator.job.steps import Step
from orchestrator.job.template import Scope, names_in
from orchestrator.routine.trail import CannotLearn
from orchestrator.routine.writer import step_lines

FORMAT = "1"


class Outdated(Exception):
    """The job has changed since its routine was learned."""


def routine_path(job: Job) -> Path:
    return job.path.with_suffix(".steps.yaml")


def repair_path(job: Job) -> Path:
    return job.path.with_suffix(".repaired.steps.yaml")


def fingerprint(job: Job) -> str:
    """Of what the work is. What the job permits, and where its results go, may change freely."""
    work = [
        " ".join((job.task or "").split()),
        job.start,
        {name: declared.type for name, declared in job.inputs.items()},
        job.result.schema,
        sorted(job.credentials),
        job.browser.locale,
    ]
    return hashlib.sha256(json.dumps(work, sort_keys=True).encode()).hexdigest()[:16]


def load_routine(job: Job) -> tuple[Step, ...]:
    """No steps if the job has no routine. Raises `Outdated`, or `JobError` for a faulty file."""
    path = routine_path(job)
    return parse_routine(read_file(path), path.name, job) if os.path.lexists(path) else ()


def parse_routine(text: str, file: str, job: Job) -> tuple[Step, ...]:
    root = parse_document(text, file, "a routine is a mapping of `format`, `job` and `steps`")
    if (stated := root.mapping().get("format")) and stated.text() != FORMAT:  # It may have other keys too.
        raise stated.problem(
            f"this Cordon reads routines of format {FORMAT}, not {quote(stated.text())}. Upgrade Cordon."
        )
    keys = ("format", "job", "steps")
    found = root.fields(*keys, **dict.fromkeys(keys, lambda node: node))
    if found["job"].text().strip().lower() != fingerprint(job):
        raise Outdated(
            f"{job.path.name} has changed since {file} was learned. Run `cordon learn` again or, if the "
            f"steps still fit, put `job: {fingerprint(job)}` at {found['job'].where}."
        )
    return StepReader(Scope.of_inputs(job.inputs), job.result, job.credentials, job.places).read(
        found["steps"]
    )


def routine_text(job: Job, learned: Sequence[Step]) -> str:
    lines = [
        "# A routine that `cordon run` follows with no model. Read it, edit it, keep it in git.",
        f"format: {FORMAT}",
        f"job: {fingerprint(job)}  # The task that it was learned from.",
        "steps:",
        *(f"  {line}" for line in step_lines(learned)),
    ]
    text = "\n".join(lines) + "\n"
    try:
        as_read = parse_routine(text, "steps", job)
    except JobError as error:
        raise CannotLearn(f"the steps would not fit the job: {error}") from None
    if sorted(names_in(as_read)) != sorted(names_in(list(learned))):
        raise CannotLearn("a name on the page holds {{, which a step would take for a placeholder")
    return text


def save(path: Path, text: str, *, keep_earlier_in: Path) -> Path | None:
    """In one move, since parallel runs may read the same routine. Returns where the earlier file went."""
    try:
        earlier = Path(shutil.copy(path, keep_earlier_in)) if path.exists() else None
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".cordon-") as folder:
            draft = Path(folder, path.name)
            draft.write_text(text, "utf-8")
            draft.replace(path)
    except OSError as error:
        raise CannotLearn(f"{path} can't be written: {error.strerror}") from None
    return earlier
