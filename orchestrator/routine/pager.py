"""Turns the pages of a list. It ends only where the list does: a list cut short would be a wrong result."""

from dataclasses import replace

from orchestrator.browser.capture import Capture, Grid, Paging
from orchestrator.browser.driver import Driver
from orchestrator.browser.reading import NotFound
from orchestrator.browser.world import World
from orchestrator.errors import ActionError
from orchestrator.job import Target
from orchestrator.job.steps import Step
from orchestrator.routine import rows


class Pager:
    def __init__(self, driver: Driver, capture: Capture) -> None:
        self._driver = driver
        self._capture = capture
        self._pages: dict[str, None] = {}  # The digest of each page that was left, in order.
        self._rows: dict[str, tuple[rows.Row, ...]] = {}  # What each step last saw. Steps may share a line.
        self._reads_tables = False  # If not, a table that every page has says nothing about which page it is.

    def new_rows(self, step: Step, grid: Grid) -> Grid:
        if not self._pages:
            self._reads_tables |= not grid.is_list
        earlier, self._rows[repr(step)] = self._rows.get(repr(step), ()), grid.rows
        return rows.without_earlier(grid, earlier)

    def note_change(self, step: Step, before: Grid, now: Grid) -> None:
        """The work on the rows of `before` has changed the list. They must not pass for new ones."""
        seen = self._rows[repr(step)]
        whole = replace(before, rows=seen)  # Of a list that grows, `before` is only the end.
        if any(rows.find_again(whole, n, now) is None for n in range(len(seen))):
            if len(before.rows) < len(seen):
                raise ActionError("The list had grown, and has lost rows again, so some could come twice.")
            if len(now.rows) >= len(seen) or now.rows[-1:] not in [(), *((row,) for row in seen)]:
                raise ActionError(
                    "Rows left the list and others moved up, so turning the page would skip some."
                )
        self._rows = {key: now.rows if earlier == seen else earlier for key, earlier in self._rows.items()}

    async def way_on(self, target: Target, *, until_disabled: bool) -> str | None:
        """The ref of the control that leads to the next page, or None on the last."""
        paging = await self._paging()
        self._pages[paging.content] = None
        try:
            ref = await self._driver.locate(
                target, wait=until_disabled or bool(paging.sign), exact=True, twins=True
            )
        except NotFound as missing:
            if paging.sign:
                raise ActionError(f"{missing} Yet the list goes on: the page has {paging.sign}.") from None
            if until_disabled:
                raise
            return None
        if not await self._capture.is_disabled(ref):
            return ref
        if paging.counter:
            raise ActionError(f"{target} is disabled, yet the page says {paging.counter}.")
        return None

    async def has_turned(self) -> bool:
        """False where the control stays enabled on the last page, and does nothing."""

        async def seek(main: World) -> str:
            if (content := (await self._paging()).content) == next(reversed(self._pages)):
                raise NotFound
            return content

        try:
            content = await self._driver.eventually(seek, True)
        except NotFound:
            if counter := (await self._paging()).counter:
                raise ActionError(f"The page did not turn, and still says {counter}.") from None
            return False
        if content in self._pages:
            raise ActionError(
                "The next page is one that was read before, so the list goes round in a circle."
            )
        return True

    async def _paging(self) -> Paging:
        return await self._capture.paging(by_tables=self._reads_tables)
