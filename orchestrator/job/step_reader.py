"""Reads `steps`, and checks each against the rest of the job and the steps before it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from orchestrator.job import steps
from orchestrator.job.contract import WHOLE, Contract
from orchestrator.job.matching import compile_pattern
from orchestrator.job.node import JobError, Node, Reader, quote, suggest
from orchestrator.job.sections import read_count
from orchestrator.job.steps import Step
from orchestrator.job.target import KINDS, Target
from orchestrator.job.template import (
    NEXT_PAGE,
    CssTemplate,
    PathTemplate,
    RegexTemplate,
    Scope,
    SourcePathTemplate,
    Template,
    UrlTemplate,
    parse_name,
)
from orchestrator.job.url_pattern import UrlPattern, read_url_pattern
from orchestrator.job.values import parse_boolean

_TARGET_SHAPE = "a target, such as {button: Save}"


# Where a key of the file is not the name of the step's field.
FIELD_OF_KEY = {
    "with": "value",
    "on": "target",
    "in": "inside",
    "as": "name",
    "where": "only",
    "until": "until_disabled",
}


@dataclass(frozen=True)
class _Verb:
    build: Callable[..., Step]  # Takes the subject, then the options by the names of their fields.
    subject: Reader[Any]
    options: dict[str, Reader[Any]] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    section: str | None = None  # The section of the job without which the step would be refused.


class StepReader:
    def __init__(
        self, scope: Scope, contract: Contract, credentials: Collection[str], sections: Collection[str]
    ) -> None:
        self._inputs = scope.names
        self._scope = Scope(dict(scope.names))  # It grows with each `as`.
        self._contract = contract  # Inside an `each` with `as`, that of one item.
        self._credentials = credentials
        self._sections = sections
        self._is_in_loop = False
        self._is_list: dict[str, bool] = {}  # For each `as` so far, within the same result or item.
        target, text = self._target, self._scope.text
        aim: dict[str, Reader[Any]] = {
            "row": self._row,
            "in": target,
            "outside": self._outside,
            "exact": _flag,
            "unit": text,
        }
        act = {**aim, "sends": lambda node: node.some(self._write)}
        rows = {"as": self._list, "where": self._cells, "whole": _flag}
        self._verbs = {
            "goto": _Verb(
                steps.Goto, lambda node: self._scope.template(node, UrlTemplate), {"sends": act["sends"]}
            ),
            "click": _Verb(steps.Click, target, act),
            "hover": _Verb(steps.Hover, target, aim),
            "fill": _Verb(steps.Fill, target, {"with": self._scope.text_or_blank, **act}, ("with",)),
            "select": _Verb(steps.Select, target, {"with": text, **act}, ("with",)),
            "check": _Verb(steps.Check, target, {"with": self._state, **act}),
            "press": _Verb(steps.Press, self._key, {"on": target, **act}),
            "upload": _Verb(steps.Upload, target, {"with": self._files, **act}, ("with",), "uploads"),
            "download": _Verb(steps.Download, target, {"name": self._file_name, **act}, (), "downloads"),
            "read": _Verb(steps.Read, target, {"as": self._capture, "match": self._regex, **aim}, ("as",)),
            "expect": _Verb(_expect, self._expectation, aim),
            "sign_in": _Verb(steps.SignIn, self._credential),
            "table": _Verb(self._table, target, {**rows, "columns": _later}, ("as",)),
            "each": _Verb(self._each, target, {**rows, "do": _later}, ("do",)),
            "pages": _Verb(self._pages, _later, {"max": read_count, "until": _until, "do": _later}, ("do",)),
        }

    def grammar(self) -> dict[str, tuple[list[str], tuple[str, ...]]]:
        """Each verb's options, and those among them that it requires."""
        return {name: (list(verb.options), verb.required) for name, verb in self._verbs.items()}

    def read(self, node: Node) -> tuple[Step, ...]:
        if not isinstance(node.content, list):
            raise node.problem(f"`{node.key}` must be a list. Start each step with '- '.")
        return node.some(self._step)

    def _step(self, node: Node) -> Step:
        name = self._verb_of(node)
        verb = self._verbs[name]
        if verb.section and verb.section not in self._sections:
            raise node.problem(f"this step would be refused, as the job has no `{verb.section}`. Add that.")
        try:
            found = node.fields(*verb.required, **{name: verb.subject}, **verb.options, optional=_flag)
        finally:  # Even a faulty step defines its name, so that later steps are not blamed for using it.
            if name == "read" and (capture := node.mapping().get("as")) and isinstance(capture.content, str):
                self._scope.names[capture.content] = None
        subject = found.pop(name)
        step = verb.build(
            subject, where=node.where, **{FIELD_OF_KEY.get(key, key): found[key] for key in found}
        )
        target = getattr(step, "target", None)
        is_in_row = bool(step.row or (target and target.kind == "column"))
        if is_in_row + bool(step.inside) + step.outside > 1:
            raise node.problem("a step takes only one of `in`, `outside` and a row. Keep one.")
        if target and target.kind == "column" and not (isinstance(step.row, tuple) or self._scope.has_row):
            raise node.problem(f"{target} needs a row. Add `row: {{COLUMN: TEXT}}`, or put it in an `each`.")
        return step

    def _table(self, target: Target, *, name: str, columns: Node | None = None, **rest: Any) -> Step:
        item = self._contract.item_of(name) or Contract()
        if columns is None and item.is_whole:
            raise JobError(f"{rest['where']}: {quote(name)} is a list of values. Add `columns: HEADER`.")
        return steps.Table(target, name, self._columns(columns, item) if columns else (), **rest)

    def _columns(self, node: Node, item: Contract) -> tuple[steps.Column, ...]:
        def read(child: Node, name: str) -> steps.Column:
            if item.fields and name not in item.fields:
                raise child.problem(f"{quote(name)} is not a field of the list. {suggest(name, item.fields)}")
            if not child.is_mapping:
                return steps.Column(name, self._scope.text(child))
            found = child.fields("column", column=self._scope.text, match=self._regex)
            return steps.Column(name, found["column"], found.get("match"))

        if item.is_whole:
            return (read(node, WHOLE),)
        shape = "fields and their headers, such as {amount: Total}"
        return tuple(node.entries(lambda child: read(child, child.key), shape).values())

    def _each(self, target: Target, *, do: Node, name: str | None = None, **rest: Any) -> Step:
        outer = self._contract, self._scope.has_row, self._is_in_loop, self._is_list
        self._scope.has_row, self._is_in_loop = True, name is None
        if name:
            self._contract, self._is_list = self._contract.item_of(name) or Contract(), {}
        try:
            return steps.Each(target, list(self.read(do)), name, **rest)
        finally:
            self._contract, self._scope.has_row, self._is_in_loop, self._is_list = outer

    def _pages(self, target: Node, *, do: Node, **rest: Any) -> Step:
        was_in_loop, self._is_in_loop = self._is_in_loop, True
        self._scope.names[NEXT_PAGE] = None
        try:
            return steps.Pages(self._target(target), list(self.read(do)), **rest)
        finally:
            self._is_in_loop = was_in_loop
            if not was_in_loop:
                del self._scope.names[NEXT_PAGE]

    def _cells(self, node: Node) -> steps.Cells:
        shape = "columns and their text, such as {Status: Open}"
        return tuple(node.entries(self._scope.text_or_blank, shape).items())

    def _row(self, node: Node) -> steps.Cells | str:
        if node.content == {}:
            raise node.problem("`row` is empty. Name a column and its text, such as {Number: INV-1}.")
        return self._cells(node) if node.is_mapping else self._scope.text(node)

    def _outside(self, node: Node) -> bool:
        if not self._scope.has_row:
            raise node.problem("`outside` is for a step in an `each`. Leave it out.")
        return _flag(node)

    def _write(self, node: Node) -> str:
        if not re.fullmatch(r"[A-Z]+ /\S*", write := node.whole_text()):
            raise node.problem(f"sends: {quote(write)} must be a method and a path, such as POST /orders/*.")
        return write

    def _verb_of(self, node: Node) -> str:
        keys = node.mapping("a list of steps, such as `- click: {button: Save}`")
        match [key for key in keys if key in self._verbs]:
            case [verb]:
                return verb
            case [first, second, *_]:
                raise node.problem(f"one step has both `{first}` and `{second}`. Start each with '- '.")
        word = next(iter(keys), "")
        raise node.problem(f"unknown step {quote(word)}. {suggest(word, self._verbs)}")

    def _target(self, node: Node) -> Target:
        entries = list(node.mapping(_TARGET_SHAPE).values())
        if len(entries) != 1:
            raise node.problem(
                f"`{node.key}` takes one target, such as {{button: Save}}, but has {len(entries)}. "
                "Quote a name that holds a comma. Put a key such as `with` or `as` on a line of its own, "
                f"lined up with `{node.key}`."
            )
        [entry] = entries
        if entry.key not in KINDS:
            hint = suggest(
                entry.key, KINDS, "Use an ARIA role, such as button, or label, text, beside or css."
            )
            raise entry.problem(f"unknown kind of target {quote(entry.key)}. {hint}")
        return Target(entry.key, self._scope.template(entry, CssTemplate if entry.key == "css" else Template))

    def _expectation(self, node: Node) -> Target | UrlPattern:
        if list(entries := node.mapping(_TARGET_SHAPE)) == ["url"]:
            return read_url_pattern(entries["url"], self._scope)
        return self._target(node)

    def _state(self, node: Node) -> str:
        state = self._scope.text(node)
        if not state.is_one_placeholder:
            node.parse(parse_boolean)
        return state

    def _key(self, node: Node) -> str:
        key = self._scope.text(node)
        if key.names:
            raise node.problem("`press` takes a key, such as Enter. To type an input, use `fill`.")
        return key

    def _files(self, node: Node) -> tuple[str, ...]:
        return node.some(lambda item: self._scope.template(item, SourcePathTemplate))

    def _file_name(self, node: Node) -> str:
        name = self._scope.template(node, PathTemplate)
        if re.search(r"[/\\]", name):
            raise node.problem(f"name: {quote(name)} must be a file name. Name the folder in `downloads.to`.")
        return name

    def _capture(self, node: Node) -> str:
        name = node.parse(parse_name)
        if name in self._inputs:
            raise node.problem(f"as: {quote(name)} is the name of an input. Choose another.")
        if name.startswith("_"):  # For later steps only.
            return name
        self._check_field(node, name)
        if self._is_in_loop and self._contract.item_of(name) is None:
            raise node.problem(
                f"as: in a loop `read` adds to a list, but {quote(name)} in `result` is none. "
                "Make it one, such as [string], or give the `each` an `as`."
            )
        if not self._is_in_loop and self._contract.type_of(name) is None:
            raise node.problem(f"as: `read` gives one value, but {quote(name)} in `result` takes none.")
        self._check_use(node, name, is_list=self._is_in_loop)
        return name

    def _list(self, node: Node) -> str:
        name = node.parse(parse_name)
        if name.startswith("_"):
            raise node.problem(f"as: later steps can't use a list, so {quote(name)} may not start with _.")
        self._check_field(node, name)
        if self._contract.item_of(name) is None:
            raise node.problem(f"as: {quote(name)} in `result` must be a list, such as [{{number: string}}].")
        self._check_use(node, name, is_list=True)
        return name

    def _check_use(self, node: Node, name: str, *, is_list: bool) -> None:
        if self._is_list.setdefault(name, is_list) != is_list:
            raise node.problem(
                f"as: {quote(name)} is one value in one step and a list in another. Rename one."
            )

    def _check_field(self, node: Node, name: str) -> None:
        if self._contract.schema is not None and name not in self._contract.fields:
            hint = suggest(name, self._contract.fields, "Add it there.")
            raise node.problem(f"as: {quote(name)} is not a field of `result`. {hint}")

    def _regex(self, node: Node) -> str:
        pattern = self._scope.template(node, RegexTemplate)
        try:
            groups = compile_pattern(pattern.fill(dict.fromkeys(pattern.names, "x"))).groups
        except ValueError as error:
            raise node.problem(f"match: {error}") from None
        if groups > 1:
            raise node.problem(
                f"match: {quote(pattern)} has {groups} groups. Keep one, and write the others as (?:...)."
            )
        return pattern

    def _credential(self, node: Node) -> str:
        name = node.text()
        if name not in self._credentials:
            hint = suggest(name, self._credentials, "Add it there.")
            raise node.problem(f"sign_in: {quote(name)} is not in the job's `credentials`. {hint}")
        return name


def _flag(node: Node) -> bool:
    return node.parse(parse_boolean)


def _until(node: Node) -> bool:
    return bool(node.one_of(["disabled"], "ending"))


def _later(node: Node) -> Node:
    """For a key that can be read only once the step's other keys are known."""
    return node


def _expect(subject: Target | UrlPattern, **common: Any) -> Step:
    if isinstance(subject, UrlPattern):
        return steps.ExpectUrl(subject, **common)
    return steps.Expect(subject, **common)
