"""Reads `steps`, and checks each against the rest of the job and the steps before it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from orchestrator.job import steps
from orchestrator.job.contract import Contract
from orchestrator.job.node import Node, Reader, quote, suggest
from orchestrator.job.steps import Step
from orchestrator.job.target import KINDS, Target
from orchestrator.job.template import (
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


@dataclass(frozen=True)
class _Verb:
    build: Callable[..., Step]  # Takes the subject, then the options in their order, as far as given.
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
        self._contract = contract
        self._credentials = credentials
        self._sections = sections
        target, text = self._target, self._scope.text
        self._verbs = {
            "goto": _Verb(steps.Goto, lambda node: self._scope.template(node, UrlTemplate)),
            "click": _Verb(steps.Click, target),
            "fill": _Verb(steps.Fill, target, {"with": self._scope.text_or_blank}, ("with",)),
            "select": _Verb(steps.Select, target, {"with": text}, ("with",)),
            "check": _Verb(steps.Check, target, {"with": self._state}),
            "press": _Verb(steps.Press, self._key, {"on": target}),
            "upload": _Verb(steps.Upload, target, {"with": self._files}, ("with",), "uploads"),
            "download": _Verb(steps.Download, target, {"name": self._file_name}, (), "downloads"),
            "read": _Verb(steps.Read, target, {"as": self._capture, "match": self._regex}, ("as",)),
            "expect": _Verb(_expect, self._expectation),
            "sign_in": _Verb(steps.SignIn, self._credential),
        }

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
            found = node.fields(
                *verb.required,
                **{name: verb.subject},
                **verb.options,
                optional=lambda child: child.parse(parse_boolean),
            )
        finally:  # Even a faulty step defines its name, so that later steps are not blamed for using it.
            if (capture := node.mapping().get("as")) and isinstance(capture.content, str):
                self._scope.names[capture.content] = None
        arguments = (found[key] for key in (name, *verb.options) if key in found)
        return verb.build(*arguments, where=node.where, optional=found.get("optional", False))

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
                f"Quote a name that holds a comma, and indent the step's other keys like `{node.key}`."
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
        if self._contract.schema is not None and name not in self._contract.fields:
            hint = suggest(name, self._contract.fields, "Add it there.")
            raise node.problem(f"as: {quote(name)} is not a field of `result`. {hint}")
        if self._contract.type_of(name) is None:
            raise node.problem(f"as: `read` gives one value, but {quote(name)} in `result` takes none.")
        return name

    def _regex(self, node: Node) -> str:
        pattern = self._scope.template(node, RegexTemplate)
        try:
            groups = re.compile(pattern.fill(dict.fromkeys(pattern.names, "x"))).groups
        except (re.error, OverflowError, RecursionError) as error:
            raise node.problem(f"match: {quote(pattern)} is not a regular expression: {error}.") from None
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


def _expect(subject: Target | UrlPattern, **common: Any) -> Step:
    if isinstance(subject, UrlPattern):
        return steps.ExpectUrl(subject, **common)
    return steps.Expect(subject, **common)
