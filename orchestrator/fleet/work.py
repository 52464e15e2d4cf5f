"""One piece of queued work, and what came of it. Both cross the queue as JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator.audit.archive import read_result
from orchestrator.errors import Status
from orchestrator.job.values import Value
from orchestrator.outcome import Outcome, Write
from orchestrator.store import Run

WORK_FORMAT = "1"  # A worker takes only work of the format that it knows.
OUTSIDE_BATCHES = "standing"  # The scope, and the queue, of scheduled and approved work.

type Result = dict[str, Any]
"""An outcome as `run --json` prints it. With no run behind it, `run_id` and `run_dir` are None."""


@dataclass(frozen=True, kw_only=True)
class Work:
    id: str
    scope: str  # Its batch, or OUTSIDE_BATCHES
    job_file: str
    inputs: dict[str, Value]
    dry_run: bool = False
    due: str | None = None  # The scheduled time that it is for
    missed: str | None = None  # Which times before that one went by unrun
    approval: str | None = None


def result_of(outcome: Outcome) -> Result:
    return dict(json.loads(outcome.to_json()))


def result_without_a_run(status: Status, reason: str | None, inputs: dict[str, Any]) -> Result:
    outcome = Outcome(run_id="", status=status, inputs=inputs, reason=reason, run_dir=Path())
    return result_of(outcome) | {"run_id": None, "run_dir": None}


def result_from_earlier(
    run: Run, status: Status, reason: str | None, inputs: dict[str, Any], writes: Sequence[Write] = ()
) -> Result:
    """It has that run's id and result, so that the report of a rerun still lists every order number."""
    kept = read_result(Path(run.run_dir)) or {}  # None if it was killed or pruned, or on another machine.
    outcome = Outcome(
        run_id=run.id,
        status=status,
        inputs=inputs,
        reason=reason,
        writes=list(writes),
        run_dir=Path(run.run_dir),
    )
    return result_of(outcome) | {"result": kept.get("result")}
