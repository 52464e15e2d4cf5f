"""A batch's results, summed up."""

from collections import Counter
from dataclasses import dataclass, field

from orchestrator.errors import Status
from orchestrator.fleet.work import Result

MOST_EXAMPLES = 10

_WORST_FIRST = (
    Status.UNCERTAIN,
    Status.CANCELLED,
    Status.NEEDS_HUMAN,
    Status.FAILED,
    Status.SUCCEEDED,
    Status.SKIPPED,
)


@dataclass(frozen=True)
class Example:
    label: str
    status: Status
    reason: str
    run_id: str | None


@dataclass
class Tally:
    counts: Counter[Status] = field(default_factory=Counter)
    cost: float = 0.0
    examples: list[Example] = field(default_factory=list)  # The first few rows of each status.

    def add(self, label: str, result: Result) -> None:
        status = Status(result["status"])
        self.counts[status] += 1
        self.cost += result["usage"]["cost"]
        if self.counts[status] <= MOST_EXAMPLES:
            self.examples.append(Example(label, status, result["reason"] or "", result["run_id"]))

    @property
    def statuses(self) -> list[Status]:
        """Worst first."""
        return [status for status in _WORST_FIRST if self.counts[status]]

    def __str__(self) -> str:
        return ", ".join(f"{self.counts[status]:,} {status}" for status in self.statuses)
