"""Finds a step's element: on the page, in the row that it names, or in the row whose turn it is."""

from contextlib import suppress
from dataclasses import dataclass

from orchestrator.browser.capture import Capture, Grid
from orchestrator.browser.driver import Driver
from orchestrator.browser.reading import NotFound
from orchestrator.browser.world import World
from orchestrator.errors import ActionError
from orchestrator.job import Target
from orchestrator.job.node import quote
from orchestrator.job.steps import Cells, Expect, Read, Step
from orchestrator.routine import rows

_DIALOG = Target("css", "dialog, [role=dialog], [role=alertdialog]")


@dataclass
class Turn:
    """Where an `each` stands."""

    target: Target
    url: str
    first: Grid  # The table as the loop found it.
    now: Grid
    only: Cells  # What a row must say to get its turn.
    index: int = 0  # In `first`.
    ref: str = ""
    has_acted: bool = False  # For this row.


class Finder:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self.capture = Capture(driver)

    async def find(self, step: Step, target: Target, turn: Turn | None) -> str:
        # What is optional is often absent, and waiting for it would cost seconds on every run.
        wait = not step.optional
        if step.row is not None:
            ref = await self._in_row(step, target, *await self._named_row(step.row, wait), wait=wait)
        elif step.inside:
            around = await self._driver.locate(step.inside, wait=wait)
            ref = await self._driver.locate(target, wait=wait, inside=around, exact=step.exact)
        elif turn:
            ref = await self._in_turn(step, target, turn)
        else:
            ref = await self._driver.locate(target, wait=wait, exact=step.exact)
        if step.unit is not None and (unit := await self.capture.unit_after(ref)) != step.unit:
            raise ActionError(f"After {target} stands {quote(unit)}, not the unit {quote(step.unit)}.")
        return ref

    async def begin(self, turn: Turn, index: int) -> None:
        """Moves on to a row, which the work on earlier rows may have changed."""
        turn.index, turn.ref, turn.has_acted = index, turn.first.refs[index], False
        if await self.capture.is_fresh(turn.ref):
            return
        row = rows.describe_row(turn.first.rows[index])
        if not await self._has_row(turn, wait=True):
            raise ActionError(f"The row {row} is no longer in the table.")
        if (now := turn.now.refs.index(turn.ref)) not in rows.rows_where(turn.now, turn.only):
            raise ActionError(
                f"The row {row} has become {rows.describe_row(turn.now.rows[now])}, which `where` leaves out."
            )

    async def _has_row(self, turn: Turn, *, wait: bool) -> bool:
        """Whether the turn's row is on the page. A table that was drawn again updates `turn`."""
        if await self.capture.is_fresh(turn.ref):
            return True
        with suppress(NotFound):
            turn.now = await self.capture.table(turn.target, with_refs=True, wait=wait)
            if (index := rows.find_again(turn.first, turn.index, turn.now)) is not None:
                turn.ref = turn.now.refs[index]
                return True
        return False

    async def _in_turn(self, step: Step, target: Target, turn: Turn) -> str:
        """While the row shows, its own element. A row that lacks one must not borrow a namesake."""
        is_at_list = self._driver.url == turn.url or await self.capture.is_fresh(turn.ref)
        has_row = is_at_list and await self._has_row(turn, wait=False)
        if has_row and not step.outside:
            with suppress(NotFound):
                return await self._in_row(step, target, turn.now, turn.ref, wait=False)
        if target.kind == "column":
            raise ActionError(f"{target} needs the row, which is no longer on the page.")
        ref = await self._driver.locate(target, wait=not step.optional, exact=step.exact)
        if await self.capture.is_inside(ref, turn.now.ref):
            if step.outside or not await self.capture.is_inside(ref, turn.ref):
                raise ActionError(
                    f"Nothing {'outside the table' if step.outside else 'in this row'} matches {target}."
                )
        elif has_row and not step.outside and not await self._answers_row(step, ref, turn):
            raise ActionError(
                f"Nothing in this row matches {target}. For the one outside the table, add `outside: true`."
            )
        return ref

    async def _answers_row(self, step: Step, ref: str, turn: Turn) -> bool:
        """Whether this is the page's answer to an action on the row: a message to expect, or a dialog."""
        if not turn.has_acted or isinstance(step, Expect):
            return turn.has_acted
        with suppress(ActionError):
            return await self.capture.is_inside(ref, await self._driver.locate(_DIALOG, wait=False))
        return False

    async def _in_row(self, step: Step, target: Target, grid: Grid | None, row: str, *, wait: bool) -> str:
        if target.kind != "column":
            return await self._driver.locate(target, wait=wait, inside=row, exact=step.exact)
        assert grid, "the step reader refuses a column without a table's row"
        column = rows.column_index(grid, target.value)
        return await self.capture.cell(row, column, as_control=not isinstance(step, Read | Expect))

    async def _named_row(self, key: Cells | str, wait: bool) -> tuple[Grid | None, str]:
        said = quote(key) if isinstance(key, str) else " and ".join(f"{h} {quote(text)}" for h, text in key)

        async def seek(main: World) -> tuple[Grid | None, str]:
            found: list[tuple[Grid | None, str]] = []
            problems = []
            if isinstance(key, str):
                found += [(None, ref) for ref in await self.capture.rows_with(main, key)]
            else:
                for grid in await self.capture.tables(main):
                    try:
                        found += [(grid, grid.refs[index]) for index in rows.rows_where(grid, key)]
                    except ActionError as problem:
                        problems.append(str(problem))
            if not found:
                raise NotFound(" ".join([f"No row has {said}.", *problems[:2]]))
            if len(found) > 1:
                raise ActionError(f"{len(found)} rows have {said}, and only one may.")
            return found[0]

        return await self._driver.eventually(seek, wait)
