"""A run's status, from what ended it and what became of its writes. No I/O."""

from collections.abc import Sequence

from orchestrator.approval.case import was_accepted, why_uncertain
from orchestrator.errors import CordonError, RunEnded, Status
from orchestrator.outcome import Write, WriteState


def final_status(cause: CordonError | None, writes: Sequence[Write]) -> tuple[Status, str | None]:
    for write in writes:
        if write.state in {WriteState.UNCERTAIN, WriteState.SENDING}:
            return Status.UNCERTAIN, why_uncertain(write)
    if cause:
        return cause.status if isinstance(cause, RunEnded) else Status.FAILED, str(cause)
    if problem := last_write_problem(writes):
        return Status.FAILED, problem
    return Status.SUCCEEDED, None


def last_write_problem(writes: Sequence[Write]) -> str | None:
    """Whatever the page shows, the work is not done if its last write did not go through."""
    if not writes or (last := writes[-1]).state is WriteState.DRY_RUN:
        return None
    if last.state is not WriteState.ANSWERED:
        return f"{last.method} {last.url} was not sent: {last.reason}."
    if not was_accepted(last):
        return f"The site did not accept {last.method} {last.url}: it answered {last.status}."
    return None
