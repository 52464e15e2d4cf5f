"""Turns the pages of a list. It ends only where the list does: a list cut short would be a wrong result."""

from orchestrator.browser.capture import Capture, Grid
from orchestrator.browser.driver import Driver
from orchestrator.browser.reading import NotFound
from orchestrator.browser.world import World
from orchestrator.errors import ActionError
from orchestrator.job import Target
from orchestrator.routine import rows


class Pager:
    def __init__(self, driver: Driver, capture: Capture) -> None:
        self._driver = driver
        self._capture = capture
        self._pages: dict[str, None] = {}  # The digest of each page that was left, in order.
        self._rows: dict[str, tuple[rows.Row, ...]] = {}  # What each step last saw, by its line.

    def new_rows(self, where: str, grid: Grid) -> Grid:
        earlier, self._rows[where] = self._rows.get(where, ()), grid.rows
        return rows.without_earlier(grid, earlier)

    def check_unshifted(self, where: str, before: Grid, now: Grid) -> None:
        """When rows leave a list, those of the next page move up, and turning the page would skip them."""
        seen = self._rows[where]
        if any(rows.find_again(before, n, now) is None for n in range(len(before.rows))) and (
            len(now.rows) >= len(seen) or now.rows[-1:] not in [(), *((row,) for row in seen)]
        ):
            raise ActionError("Rows left the list and others moved up, so turning the page would skip some.")

    async def way_on(self, target: Target, *, until_disabled: bool) -> str | None:
        """The ref of the control that leads to the next page, or None on the last."""
        paging = await self._capture.paging()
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
            if (content := (await self._capture.paging()).content) == next(reversed(self._pages)):
                raise NotFound
            return content

        try:
            content = await self._driver.eventually(seek, True)
        except NotFound:
            if counter := (await self._capture.paging()).counter:
                raise ActionError(f"The page did not turn, and still says {counter}.") from None
            return False
        if content in self._pages:
            raise ActionError(
                "The next page is one that was read before, so the list goes round in a circle."
            )
        return True
