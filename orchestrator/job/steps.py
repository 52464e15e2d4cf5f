"""The steps of a job without a model. Their text holds placeholders until `filled` is called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from orchestrator.errors import ActionError
from orchestrator.job.node import JobError, quote
from orchestrator.job.target import Target
from orchestrator.job.template import Values, fill, names_in
from orchestrator.job.url_pattern import UrlPattern
from orchestrator.job.values import parse_boolean
from proxy_addons.policy import PolicyError, parse_url

type Cells = tuple[tuple[str, str], ...]  # Columns, and the text that a row has in each.


@dataclass(frozen=True, kw_only=True)
class Step:
    verb: ClassVar[str]

    where: str  # Such as "job.yaml:12".
    optional: bool = False
    row: Cells | str | None = None  # The one row that holds the target: by its cells, or by a text in it.
    inside: Target | None = None  # The form, dialog, region or frame that holds the target.
    outside: bool = False  # In an `each`, the target is not in the table.
    exact: bool = False  # A `text` target must match a whole run of text.
    unit: str | None = None  # The text that must stand after the target.
    sends: tuple[str, ...] = ()  # The writes that it makes, such as "POST /orders/*" or "POST /?do=save".

    def filled(self, values: Values) -> Self:
        """This step with its placeholders replaced. Raises `ActionError` if one can't be."""
        try:
            return fill(self, values)
        except ValueError as error:
            raise ActionError(str(error)) from None


@dataclass(frozen=True)
class Goto(Step):
    verb = "goto"
    url: str  # May be relative: see `Plan.absolute_url`.


@dataclass(frozen=True)
class Click(Step):
    verb = "click"
    target: Target


@dataclass(frozen=True)
class Hover(Step):
    verb = "hover"
    target: Target


@dataclass(frozen=True)
class Fill(Step):
    verb = "fill"
    target: Target
    value: str


@dataclass(frozen=True)
class Select(Step):
    verb = "select"
    target: Target
    value: str


@dataclass(frozen=True)
class Check(Step):
    verb = "check"
    target: Target
    value: str = "true"

    @property
    def checked(self) -> bool:
        try:
            return parse_boolean(self.value)
        except ValueError as error:
            raise ActionError(str(error)) from None


@dataclass(frozen=True)
class Press(Step):
    verb = "press"
    key: str
    target: Target | None = None


@dataclass(frozen=True)
class Upload(Step):
    verb = "upload"
    target: Target
    value: tuple[str, ...]  # Files, relative to the uploads folder.


@dataclass(frozen=True)
class Download(Step):
    verb = "download"
    target: Target
    name: str | None = None


@dataclass(frozen=True)
class Read(Step):
    verb = "read"
    target: Target
    name: str  # The `as` of the job file.
    match: str | None = None  # A regular expression with one group at most.


@dataclass(frozen=True)
class Expect(Step):
    verb = "expect"
    target: Target


@dataclass(frozen=True)
class ExpectUrl(Step):
    verb = "expect"
    pattern: UrlPattern


@dataclass(frozen=True)
class SignIn(Step):
    verb = "sign_in"
    credential: str


@dataclass(frozen=True)
class Column:
    field: str
    header: str
    match: str | None = None


@dataclass(frozen=True)
class Table(Step):
    verb = "table"
    target: Target
    name: str
    columns: tuple[Column, ...] = ()
    only: Cells = ()  # The `where` of the job file.
    whole: bool = False  # It fails if the page shows that there are more pages.


# A loop's steps are a list, which `fill` leaves alone: each is filled when its turn comes.
@dataclass(frozen=True)
class Each(Step):
    verb = "each"
    target: Target
    do: list[Step]
    name: str | None = None  # The list that gets one item a row, made of what `do` reads.
    only: Cells = ()
    whole: bool = False


@dataclass(frozen=True)
class Pages(Step):
    verb = "pages"
    target: Target
    do: list[Step]
    max: int = 100
    until_disabled: bool = False  # The last page has the target too, so it may never be missing.


def every_step(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Each | Pages):
            yield from every_step(step.do)


def captured_names(steps: Sequence[Step]) -> set[str]:
    return {step.name for step in every_step(steps) if isinstance(step, Read | Table | Each) and step.name}


def check_steps(steps: Sequence[Step], values: Values, base_url: str | None) -> None:
    """Raise `JobError` now for what would stop a step midway, perhaps after a write."""
    # "true" suits every place where a value that is yet to be read may stand.
    assumed = dict.fromkeys(names_in(list(steps)), "true") | dict(values)
    for step in every_step(steps):
        try:
            filled = fill(step, assumed)
            if isinstance(filled, Check):
                parse_boolean(filled.value)
        except ValueError as error:
            raise JobError(f"{step.where}: {step.verb}: {error}") from None
    if steps and isinstance(first := fill(steps[0], assumed), Goto):
        try:
            parse_url(first.url, base_url)
        except PolicyError:
            raise JobError(
                f"{first.where}: goto: {quote(first.url)} is not a full URL, and no page is open yet. "
                "Write it in full, or give the job a `start`."
            ) from None
