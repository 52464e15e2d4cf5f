"""A job's inputs: what it declares, and the values given for one run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from orchestrator.job.node import JobError, Node, quote, read_each, suggest
from orchestrator.job.template import parse_name
from orchestrator.job.values import PARSERS, Value, as_text

MAX_LENGTH = 100_000  # Characters


@dataclass(frozen=True)
class Input:
    name: str
    where: str
    type: str = "string"
    default: Value | None = None

    def convert(self, given: object) -> Value:
        text = "" if given is None else as_text(given)
        if not text.strip():
            raise self.problem("is empty.")
        if not isinstance(given, str | int | float | Decimal | date):
            raise self.problem(f"must be one value, not a {type(given).__name__}.")
        if len(text) > MAX_LENGTH:
            raise self.problem(f"has over {MAX_LENGTH:,} characters. Shorten it, or upload it as a file.")
        if re.search("[\0\ud800-\udfff]", text):
            raise self.problem("is not UTF-8 text.")
        if self.type != "string" and isinstance(given, float | Decimal) and "." in text:
            text += "0000"  # A caller's 1.234 is no thousand.
        try:
            return PARSERS[self.type](text)
        except ValueError as error:
            raise self.problem(f"is wrong: {error}") from None

    def problem(self, complaint: str) -> JobError:
        return JobError(
            f"{self.where}: the input '{self.name}' {complaint} "
            f"Give it as --input {self.name}={'VALUE' if self.type == 'string' else self.type.upper()}."
        )


def read_inputs(node: Node) -> dict[str, Input]:
    return node.entries(_read_input, "a mapping, such as {part: {type: string}}")


def _read_input(node: Node) -> Input:
    try:
        name = parse_name(node.key)
    except ValueError as error:
        raise node.problem(f"inputs: {error}") from None
    if node.is_empty and not node.comment:
        return Input(name, node.where)
    if not node.is_mapping:
        if node.content in list(PARSERS) and not node.quoted:
            raise node.problem(
                f"is {node.content} the type of '{name}' or its default? "
                f'Write {{type: {node.content}}}, or "{node.content}" in quotes.'
            )
        return Input(name, node.where, default=node.whole_text())
    found = node.fields(type=lambda child: child.one_of(PARSERS, "type"), default=lambda child: child)
    kind, default = found.get("type", "string"), found.get("default")
    if default is not None:
        default = default.whole_text() if kind == "string" else default.parse(PARSERS[kind])
    return Input(name, node.where, kind, default)


def convert_inputs(declared: Mapping[str, Input], given: Mapping[str, object], file: str) -> dict[str, Value]:
    def convert(name: str) -> tuple[str, Value]:
        if name not in declared:
            hint = suggest(name, declared, "Declare it under `inputs`, or leave it out.")
            raise JobError(f"{file}: the job has no input {quote(name)}. {hint}")
        return name, declared[name].convert(given[name])

    return dict(read_each(given, convert))
