"""How a run ends, and the errors that a user reads. Each message names the cause and the remedy."""

from enum import StrEnum

BAD_SETUP_EXIT_CODE = 2


class Status(StrEnum):
    SUCCEEDED = "succeeded"
    SKIPPED = "skipped"
    FAILED = "failed"
    NEEDS_HUMAN = "needs_human"
    UNCERTAIN = "uncertain"
    CANCELLED = "cancelled"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self]


_EXIT_CODES = {
    Status.SUCCEEDED: 0,
    Status.SKIPPED: 0,
    Status.FAILED: 1,
    Status.NEEDS_HUMAN: 3,
    Status.UNCERTAIN: 4,
    Status.CANCELLED: 130,
}


class CordonError(Exception):
    """An error that is shown as its message alone, with no traceback."""


class SetupError(CordonError):
    """A bad job, flag or set-up. Nothing ran."""


class ActionError(CordonError):
    """One browser action failed. The run can go on."""


class RunEnded(CordonError):
    """The run stops here, short of success."""

    def __init__(self, reason: str, status: Status = Status.FAILED) -> None:
        super().__init__(reason)
        self.reason = reason
        self.status = status


class BrowserGone(RunEnded):
    """The browser does not answer. The gate may know why."""
