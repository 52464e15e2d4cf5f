"""A job's `output`: the files to which each successful run appends its result."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.job.node import Node
from orchestrator.job.sections import locate
from orchestrator.job.template import PathTemplate, Scope, Values, fill


@dataclass(frozen=True)
class Output:
    csv: Path | None = None
    jsonl: Path | None = None
    added: tuple[tuple[str, str], ...] = ()  # Columns beside the inputs and the result.


@dataclass(frozen=True)
class OutputTemplate:
    csv: PathTemplate | None = None
    jsonl: PathTemplate | None = None
    add: tuple[tuple[str, str], ...] = ()

    def filled(self, values: Values, folder: Path) -> Output:
        csv, jsonl = (locate(path.fill(values), folder) if path else None for path in (self.csv, self.jsonl))
        return Output(csv, jsonl, fill(self.add, values))


def read_output(node: Node, scope: Scope) -> OutputTemplate:
    found = node.fields(
        csv=lambda child: scope.template(child, PathTemplate),
        jsonl=lambda child: scope.template(child, PathTemplate),
        add=lambda child: tuple(child.entries(scope.text).items()),
    )
    if not found.keys() & {"csv", "jsonl"}:
        raise node.problem("`output` names no file. Write {csv: orders.csv} or {jsonl: orders.jsonl}.")
    return OutputTemplate(**found)
