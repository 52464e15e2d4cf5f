"""Whether a work item may run, given its earlier runs. These rules keep a write from leaving twice."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.errors import Status
from orchestrator.outcome import WriteState
from orchestrator.store.records import Resolution, Run

_GRAVEST_FIRST = (Status.UNCERTAIN, Status.SKIPPED, Status.FAILED)


@dataclass(frozen=True)
class Refusal:
    status: Status
    reason: str
    earlier_run: str


def work_item(job: str, key: str | None, inputs: Mapping[str, Any]) -> str:
    """The same for two runs that would do the same work."""
    identity = [job, "inputs", dict(inputs)] if key is None else [job, "key", key]
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()


def refusal_after(earlier: Iterable[Run]) -> Refusal | None:
    """Why a new run must not start after these runs of its work item, if it must not."""
    refusals = filter(None, map(_refusal, earlier))
    return min(refusals, key=lambda refusal: _GRAVEST_FIRST.index(refusal.status), default=None)


def is_in_doubt(run: Run) -> bool:
    """Whether something left, and the run can no longer tell what came of it."""
    states = {write.state for write in run.writes}
    if run.refused_for:
        return False
    if run.status is Status.UNCERTAIN or WriteState.UNCERTAIN in states:
        return True
    if run.status is None:
        return run.has_sent and not run.alive
    return WriteState.SENDING in states


def why_not_resolvable(run: Run) -> str | None:
    if run.alive:
        return f"Run {run.id} is still going (process {run.pid}). Wait for it to end, or stop it."
    if run.refused_for:
        return f"Run {run.id} never started, because of run {run.refused_for}. Resolve that one."
    if is_in_doubt(run) or (run.has_sent and run.key is not None and run.status is not Status.SUCCEEDED):
        return None
    ending = f"ended as {run.status}" if run.has_sent else "sent no write"
    return f"Run {run.id} {ending}, so there is nothing to resolve."


def may_follow(recorded: WriteState | None, new: WriteState) -> bool:
    """The ledger never forgets that a write has left, in whatever order the reports arrive."""
    if recorded is None or not recorded.has_left:
        return True
    if new is WriteState.UNSENT:
        return recorded is WriteState.SENDING
    return new in {WriteState.ANSWERED, WriteState.UNCERTAIN}


def _refusal(run: Run) -> Refusal | None:
    if run.dry_run or run.refused_for or run.resolution is Resolution.NOT_SENT:
        return None
    remedy = f"Check the site, then run `cordon runs resolve {run.id} --sent` (or `--not-sent`)."
    if not run.resolution and is_in_doubt(run):
        what = "whose outcome is unknown" if run.status else "and has recorded no ending"
        return Refusal(Status.UNCERTAIN, f"Run {run.id} sent a write {what}. {remedy}", run.id)
    if run.key is None:
        return None
    if run.resolution:
        status, what = Status.SKIPPED, f"was sent by run {run.id}, as {run.resolved_by} confirmed."
    elif run.status is Status.SUCCEEDED:
        status, what = Status.SKIPPED, f"succeeded in run {run.id}."
    elif not run.has_sent:
        return None
    elif run.alive:
        status, what = Status.UNCERTAIN, f"is being sent by run {run.id}. Wait for that run to end."
    else:
        status, what = Status.FAILED, f"was sent by run {run.id}, which ended as {run.status}. {remedy}"
    return Refusal(status, f"The key '{run.key}' {what}", run.id)
