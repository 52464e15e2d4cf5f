"""One value of a job file, which knows its line, and the problems found in reading such values."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from orchestrator.errors import SetupError
from orchestrator.text import printable, shorten

MOST_PROBLEMS = 20

type Reader[T] = Callable[[Node], T]


class JobError(SetupError):
    """Problems with a job, one a line."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(printable(shorten(problem, 1000)) for problem in self.problems)


def read_each[S, T](sources: Iterable[S], read: Callable[[S], T]) -> tuple[T, ...]:
    """`read` applied to each source. It goes on after a problem, so that one error reports several."""
    results: list[T] = []
    problems: list[str] = []
    for source in sources:
        try:
            results.append(read(source))
        except JobError as error:
            problems += error.problems
            if len(problems) >= MOST_PROBLEMS:
                break
    if problems:
        raise JobError(*problems)
    return tuple(results)


def quote(text: str) -> str:
    return f"'{shorten(text, 80)}'"


def suggest(word: str, choices: Collection[str], otherwise: str = "") -> str:
    """A sentence that leads from a wrong word to the right one."""
    spellings = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word[:80].lower(), spellings, n=1):
        return f"Did you mean '{spellings[nearest[0]]}'?"
    return otherwise or f"Choose from: {shorten(', '.join(choices), 300)}."


@dataclass(frozen=True, slots=True)
class Node:
    content: "str | list[Node] | dict[str, Node]"
    key: str  # The key that it stands under; for an item of a list, that of the list.
    where: str  # Such as "job.yaml:12".
    quoted: bool = False
    comment: str = ""  # A `#word` hard behind the text, which may have been meant as part of it.

    @property
    def is_empty(self) -> bool:
        return self.content == "" and not self.quoted

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.content, dict)

    def problem(self, message: str) -> JobError:
        return JobError(f"{self.where}: {message}")

    def text(self) -> str:
        if not isinstance(self.content, str) or not self.content.strip():
            raise self._wrong_shape("text")
        return self.content

    def whole_text(self) -> str:
        """Free text, where `Order part #42` must not lose its end unnoticed."""
        text = self.text()
        if self.comment:
            raise self.problem(
                f"YAML takes {quote(self.comment)} for a comment. If it belongs to `{self.key}`, "
                "put the value in quotes; if not, put a space after the #."
            )
        return text

    def parse[T](self, parser: Callable[[str], T]) -> T:
        try:
            return parser(self.text().strip())
        except ValueError as error:
            raise self.problem(f"{self.key}: {error}") from None

    def one_of(self, choices: Collection[str], noun: str) -> str:
        word = self.text().strip()
        if word.lower() not in choices:
            raise self.problem(f"unknown {noun} {quote(word)}. {suggest(word, choices)}")
        return word.lower()

    def items[T](self, read: Reader[T]) -> tuple[T, ...]:
        """Each item of a list. A lone value counts as a list of one."""
        return read_each(self.content if isinstance(self.content, list) else [self], read)

    def some[T](self, read: Reader[T]) -> tuple[T, ...]:
        """Like `items`, where an empty list could be taken for nothing as well as for anything."""
        if self.content == []:
            raise self.problem(f"`{self.key}` is an empty list. Add to it, or leave it out.")
        return self.items(read)

    def mapping(self, shape: str = "`key: value` pairs") -> "dict[str, Node]":
        if not isinstance(self.content, dict):
            raise self._wrong_shape(shape)
        return self.content

    def entries[T](self, read: Reader[T], shape: str = "`key: value` pairs") -> dict[str, T]:
        """A mapping whose keys the user chooses."""
        children = self.mapping(shape)
        return dict(zip(children, read_each(children.values(), read), strict=True))

    def fields(self, *required: str, **readers: Reader[Any]) -> dict[str, Any]:
        """A mapping with fixed keys, each read by its own reader."""

        def read(child: Node) -> Any:
            if child.key not in readers:
                raise child.problem(f"unknown key {quote(child.key)}. {_key_hint(child, readers)}")
            return readers[child.key](child)

        found = self.entries(read, f"a mapping of {', '.join(readers)}")
        for key in required:
            if key not in found:
                raise self.problem(f"`{key}` is missing{f' in `{self.key}`' if self.key else ''}. Add it.")
        return found

    def _wrong_shape(self, shape: str) -> JobError:
        match self.content:
            case dict():
                found = "not a mapping. Quote text that holds ': ' or starts with '{'"
            case list():
                found = "not a list"
            case _ if self.comment:
                found = f"but {quote(self.comment)} is a comment. Put it in quotes"
            case text:
                found = f"not {quote(text)}" if text.strip() else "but it is empty"
        return self.problem(f"`{self.key}` must be {shape}, {found}.")


def _key_hint(child: Node, keys: Collection[str]) -> str:
    if child.is_empty and ":" in child.key:
        return "Put a plain space after the colon."
    return suggest(child.key, keys)
