"""What the policy answers."""

from dataclasses import dataclass, field
from enum import StrEnum, auto


class Verdict(StrEnum):
    ALLOWED = auto()
    BLOCKED = auto()
    HELD = auto()


class Cause(StrEnum):
    READ = auto()
    SIGN_IN = auto()

    # Why a request is a write. The last two are also the causes of refusals on a `read` site.
    WRITE = auto()
    CONFIRM_RULE = auto()
    AFTER_CONFIRM = auto()

    SCHEME = auto()
    MALFORMED = auto()
    LOCAL = auto()
    UNLISTED = auto()
    ADDRESS = auto()
    ASSETS_ONLY = auto()
    PATH = auto()
    BLOCK_RULE = auto()
    READ_ONLY = auto()
    WEBSOCKET = auto()


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    cause: Cause
    reason: str
    rule: str = field(default="", compare=False)  # The job's rule that decided, if one did.

    @property
    def allowed(self) -> bool:
        return self.verdict is Verdict.ALLOWED


def allowed(reason: str, cause: Cause = Cause.READ, rule: str = "") -> Decision:
    return Decision(Verdict.ALLOWED, cause, reason, rule)


def blocked(cause: Cause, reason: str, rule: str = "") -> Decision:
    return Decision(Verdict.BLOCKED, cause, reason, rule)
