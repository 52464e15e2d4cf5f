"""`{{ name }}` placeholders. What fills one is only ever a value: never a template, pattern or rule."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast
from urllib.parse import quote as percent_encode

from orchestrator.job.node import Node, quote, suggest

RUN_DATE = "run.date"
RUN_ID = "run.id"
NEXT_PAGE = "page.next"
ROW = "row."  # Followed by the name of a column.
MAX_PLACEHOLDERS = 1000  # In one text.

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")
_NAME = re.compile(r"[^\W\d][\w-]*")
_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]|^[.~]|\.\Z')

type Values = Mapping[str, str]


class Template(str):
    """Text with placeholders. Filling it gives a plain `str`, so nothing is ever expanded twice."""

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in _PLACEHOLDER.findall(self)]

    @cached_property
    def is_one_placeholder(self) -> bool:
        return _PLACEHOLDER.fullmatch(self.strip()) is not None

    def fill(self, values: Values) -> str:
        def replace(placeholder: re.Match[str]) -> str:
            name = placeholder[1].strip()
            if name not in values and name.startswith(ROW):
                columns = ", ".join(known.removeprefix(ROW) for known in values if known.startswith(ROW))
                raise ValueError(f"The row has no column {quote(name.removeprefix(ROW))}. It has: {columns}.")
            if name not in values:
                raise ValueError(f"{{{{ {name} }}}} has no value, as the step that reads it was skipped.")
            return self.escape(values[name], placeholder.start())

        return _PLACEHOLDER.sub(replace, str(self))

    def escape(self, value: str, position: int) -> str:
        return value


class EncodedTemplate(Template):
    def escape(self, value: str, position: int) -> str:
        return percent_encode(value, safe="")


class UrlTemplate(EncodedTemplate):
    def escape(self, value: str, position: int) -> str:
        if self.is_one_placeholder:
            return value
        # A browser takes these for steps in a path however they are encoded.
        if value in {"", ".", ".."} and not re.search("[?#]", self[:position]):
            raise ValueError(f"{quote(value)} can't be part of the path in {quote(self)}.")
        return super().escape(value, position)


class CssTemplate(Template):
    def escape(self, value: str, position: int) -> str:
        if self.endswith("(", 0, position) and value.isascii() and value.isdigit():
            return value  # As in `:nth-child(3)`. Anywhere else a leading digit needs its escape.
        return re.sub(r"\W|^\d", lambda char: f"\\{ord(char[0]):x} ", value)


class RegexTemplate(Template):
    def escape(self, value: str, position: int) -> str:
        # Grouped, or a value could extend a `\1` or form a `{1,9}`.
        return "(?:" + re.escape(value) + ")"


class PathTemplate(Template):
    """For a file or folder to be made. A value becomes one safe segment."""

    def escape(self, value: str, position: int) -> str:
        return _UNSAFE_IN_FILE_NAME.sub("_", value) or "_"


class SourcePathTemplate(Template):
    """For a file or folder to be read. A value is refused, not mended, since that would name another file."""

    def escape(self, value: str, position: int) -> str:
        if re.search(r"[/\\]|^[.~]", value) or not value:
            raise ValueError(f"{quote(value)} can't be part of {quote(self)}: it must be a plain file name.")
        return value


def fill[T](subject: T, values: Values) -> T:
    """`subject` with each template in it filled, through tuples and dataclasses. Raises `ValueError`."""
    if isinstance(subject, Template):
        return cast(T, subject.fill(values))
    if isinstance(subject, tuple):
        return cast(T, tuple(fill(item, values) for item in subject))
    if dataclasses.is_dataclass(subject) and not isinstance(subject, type):
        parts: dict[str, Any] = {
            field.name: fill(getattr(subject, field.name), values) for field in dataclasses.fields(subject)
        }
        return dataclasses.replace(subject, **parts)
    return subject


def names_in(subject: object) -> Iterator[str]:
    """The name of each placeholder in `subject`, through tuples, lists and dataclasses."""
    if isinstance(subject, Template):
        yield from subject.names
    elif isinstance(subject, tuple | list):
        for item in subject:
            yield from names_in(item)
    elif dataclasses.is_dataclass(subject):
        yield from names_in(list(vars(subject).values()))


def parse_name(text: str) -> str:
    if not _NAME.fullmatch(text):
        raise ValueError(f"{quote(text)} can't be a name. Use letters, digits, _ and -, with a letter first.")
    return text


@dataclass
class Scope:
    """The names that a placeholder may use at one point of a job."""

    names: dict[str, None]  # An ordered set.
    has_row: bool = False  # Which columns it has is known only on the page.

    @classmethod
    def of_inputs(cls, inputs: Iterable[str]) -> Self:
        return cls(dict.fromkeys([*inputs, RUN_DATE, RUN_ID]))

    def template[T: Template](self, node: Node, kind: Callable[[str], T]) -> T:
        template = kind(node.whole_text())
        if len(template.names) > MAX_PLACEHOLDERS:
            raise node.problem(f"`{node.key}` has over {MAX_PLACEHOLDERS:,} placeholders. Use fewer.")
        for name in template.names:
            if name not in self.names and not (name.startswith(ROW) and self.has_row):
                raise node.problem(
                    f"{quote('{{ ' + name + ' }}')} is not an input, nor read by an earlier step. "
                    + suggest(name, self.names, "Declare it under `inputs`.")
                )
        if "{{" in _PLACEHOLDER.sub(" ", template):
            raise node.problem(f"a {{{{ in {quote(template)} is never closed. Write {{{{ name }}}}.")
        return template

    def text(self, node: Node) -> Template:
        return self.template(node, Template)

    def text_or_blank(self, node: Node) -> str:
        """Like `text`, but a quoted "" is a value too."""
        if node.quoted and isinstance(node.content, str) and not node.content.strip():
            return node.content
        return self.text(node)
