"""What Claude did, with what each page showed: all that the learner knows."""

from dataclasses import dataclass, field

from orchestrator.browser.capture import Grid, Survey
from orchestrator.errors import CordonError
from orchestrator.job import Target, steps
from orchestrator.job.steps import Step

LEARNED = "learned"  # The `where` of a step that is in no file yet.


class CannotLearn(CordonError):
    """The run does not show how to do the job without a model. The message says why."""


@dataclass(frozen=True)
class Spot:
    """An element that Claude acted on, and the ways to name it that were seen to find it and no other."""

    on_page: Target | None = None
    in_row: Target | None = None
    in_group: tuple[Target, Target] | None = None  # With the form, region or frame in which to look.
    href: str = ""
    unit: str = ""
    leads_on: bool = False  # It looks like the way to a next page.
    row_texts: tuple[str, ...] = ()  # Of the list item or card around it.
    grid: Grid | None = None  # The table around it.
    index: int = -1
    column: int = -1
    is_cells_own: bool = False  # `{column: ...}` leads to it.

    @property
    def name(self) -> str:
        target = self.in_row or self.on_page or (self.in_group and self.in_group[0])
        return target.value if target else ""


@dataclass(frozen=True, eq=False)
class Move:
    step: Step  # Its texts are as they were, with no placeholders. With a `spot`, its target is provisional.
    page: Survey  # Just before it.
    spot: Spot | None = None
    given: str = ""  # What Claude gave for an option, which may be its value and not its label.
    obstacle: str = ""  # Why no step can do it. That matters only if it was no dead end.
    into: str | None = None  # The list of which a `read` gives one item's field.
    table: Grid | None = None  # What a `table` step reads, as its first page showed it.

    @property
    def is_idle(self) -> bool:
        """Whether it changed nothing but what the browser shows."""
        lasting = steps.Read | steps.Table | steps.Download | steps.SignIn | steps.Upload
        return not self.step.sends and not isinstance(self.step, lasting)


@dataclass
class Trail:
    moves: list[Move] = field(default_factory=list)
    last_page: Survey | None = None
    disabled_at_end: frozenset[Target] = frozenset()  # The pagers that a last page showed, disabled.
    pointed: dict[str, Target] = field(default_factory=dict)  # Where Claude captured each field.
    objection: str = ""  # Why the run as a whole can't become a routine.

    def page_before(self, index: int) -> Survey:
        """With the number of moves as `index`, the page at the end."""
        assert self.last_page
        return self.moves[index].page if index < len(self.moves) else self.last_page


def same_table(page: Survey, grid: Grid) -> Grid | None:
    return next((other for other in page.tables if other.columns == grid.columns), None)


def turns_page(move: Move, after: Survey, grid: Grid) -> bool:
    """Whether `move` led from some of this table's rows to the next ones."""
    spot, here, there = move.spot, same_table(move.page, grid), same_table(after, grid)
    is_pager = (
        spot is not None
        and not spot.grid
        and (spot.leads_on or (move.page.has_more_pages and spot.name.isdecimal()))
    )
    return bool(is_pager and here and there and here.rows != there.rows and not move.step.sends)


def table_target(page: Survey, grid: Grid) -> Target:
    """A table by its own name or else by a column's. Neither changes when it moves."""
    others = [other for other in page.tables if other.ref != grid.ref]
    taken = {name for other in others for name in (other.name, *other.columns)}
    for name in (grid.name, *grid.columns):
        if name and name not in taken and not any(map(str.isdigit, name)):
            return Target("table", name)
    raise CannotLearn(
        "a table that the task needs has neither a name nor a column that tells it from the others"
    )
