"""Which failures are worth another run. No I/O."""

from dataclasses import dataclass

from orchestrator.errors import Status
from orchestrator.outcome import Outcome, WriteState

BACK_OFF = (2.0, 8.0)  # Seconds before each further attempt


@dataclass
class Observed:
    """What a run met with that its outcome does not tell."""

    was_refused: bool = False  # By the job's `actions`, by a person, or by a site that checked a password.
    model_failed_last: bool = False


def may_retry(outcome: Outcome, observed: Observed) -> bool:
    if outcome.status is not Status.FAILED or observed.was_refused:
        return False
    if any(write.state not in {WriteState.UNSENT, WriteState.ABANDONED} for write in outcome.writes):
        return False
    # A tracker that was blocked on the way is no cause. A block that is, the reason names.
    if any(blocked.reason in (outcome.reason or "") for blocked in outcome.blocked):
        return False
    # Claude tries a page again by itself, so a new run would pay twice for the same ending.
    return not outcome.usage.turns or observed.model_failed_last
