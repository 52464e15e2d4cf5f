"""Exact capture: tables cell for cell, the rows in them, and what a page shows where."""

from dataclasses import dataclass
from typing import Any

from orchestrator.browser import reading
from orchestrator.browser.devices import Point
from orchestrator.browser.driver import Driver
from orchestrator.browser.world import Handle, World
from orchestrator.errors import ActionError
from orchestrator.job.target import Target

_TABLE_KINDS = frozenset({"table", "grid", "treegrid"})


@dataclass(frozen=True)
class Grid:
    """A table, an ARIA grid or a list. A column with no header is called by its number."""

    ref: str
    name: str
    columns: tuple[str, ...]
    has_header: bool
    rows: tuple[tuple[str, ...], ...]
    refs: tuple[str, ...] = ()  # Of the rows, if they were asked for.
    undrawn: int = 0  # Rows that it says it has beside these.

    @property
    def is_list(self) -> bool:
        return not self.has_header and self.columns == ("text",)


@dataclass(frozen=True)
class Paging:
    content: str  # A digest of the tables' text, or of all the text.
    control: str  # One that seems to lead to a next page.
    counter: str  # A text such as "Page 1 of 3", if it says that more follow.

    @property
    def sign(self) -> str:
        return self.control or self.counter


@dataclass(frozen=True)
class Survey:
    """All that a page shows, in the terms of targets."""

    url: str
    texts: tuple[str, ...]  # Outside tables.
    pairs: tuple[tuple[str, str, str], ...]  # A label, the text beside it, and the unit after that.
    links: tuple[tuple[str, str, str], ...]  # A ref, a name and an address.
    fields: tuple[str, ...]
    tables: tuple[Grid, ...]
    has_more_pages: bool


class Capture:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    async def table(self, target: Target, *, with_refs: bool = False, wait: bool = True) -> Grid:
        if target.kind not in _TABLE_KINDS:
            return await self.table_at(await self._driver.locate(target, wait=wait), with_refs=with_refs)

        async def seek(main: World) -> Grid:
            answers = await _in_frames(main, "findTables", title=target.value, withRefs=with_refs)
            best = min(answer["rank"] for answer in answers)
            found = [table for answer in answers if answer["rank"] == best for table in answer["tables"]]
            if not found:
                nearby = [str(Target("table", name)) for answer in answers for name in answer["nearby"]]
                nearest = f"Nearest: {', '.join(nearby[:5])}." if nearby else "It has no table."
                raise reading.NotFound(f"Nothing on the page matches {target}. {nearest}")
            if len(found) > 1:
                raise ActionError(
                    f"{target} matches {len(found)} tables, and must match one. "
                    "Name it by a column that only it has, or use css."
                )
            return _grid(found[0])

        return await self._driver.eventually(seek, wait)

    async def tables(self, main: World) -> list[Grid]:
        answers = await _in_frames(main, "findTables", title=None, withRefs=True)
        return [_grid(table) for answer in answers for table in answer["tables"]]

    async def rows_with(self, main: World, text: str) -> list[str]:
        return [ref for refs in await _in_frames(main, "rowsWith", text=text) for ref in refs]

    async def cell(self, row: str, column: int, *, as_control: bool) -> str:
        return str(await self._ask(row, "cellIn", column=column, asControl=as_control))

    async def table_at(self, ref: str, *, with_refs: bool = False) -> Grid:
        return _grid(await self._ask(ref, "readTable", withRefs=with_refs))

    async def is_fresh(self, ref: str) -> bool:
        """Whether the element is still on the page, and still says what it said."""
        return bool((await self._facts(ref)).get("isFresh"))

    async def is_disabled(self, ref: str) -> bool:
        return bool((await self._facts(ref)).get("isOff"))

    async def unit_after(self, ref: str) -> str:
        return str((await self._facts(ref)).get("unit", ""))

    async def is_inside(self, ref: str, outer: str) -> bool:
        return bool((await self._facts(ref, outer)).get("isInside"))

    async def paging(self, *, by_tables: bool = True) -> Paging:
        answers = await self._driver.eventually(
            lambda main: _in_frames(main, "paging", byTables=by_tables), False
        )
        return Paging(
            *("".join(answer[key] for answer in answers) for key in ("content", "control", "counter"))
        )

    async def survey(self) -> Survey:
        answers = await self._driver.eventually(lambda main: _in_frames(main, "surveyPlaces"), False)

        def joined(key: str) -> tuple[Any, ...]:
            return tuple(tuple(e) if isinstance(e, list) else e for answer in answers for e in answer[key])

        return Survey(
            url=self._driver.url,
            texts=joined("texts"),
            pairs=joined("pairs"),
            links=joined("links"),
            fields=joined("state"),
            tables=tuple(map(_grid, joined("tables"))),
            has_more_pages=any(answer["control"] or answer["counter"] for answer in answers),
        )

    async def describe(self, subject: str | Point | None) -> dict[str, Any] | None:
        """What `page/places.js` says of the element with this ref, at this point, or with the focus."""
        if isinstance(subject, str):
            found = await self._ask(subject, "describe", point=None)
            return dict(found) if found else None
        async with self._driver.stage.on(None) as tab:
            world = await tab.main()
            while (found := await world.call("describe", id=None, point=subject)) and "frame" in found:
                world, subject = await world.child(found["frame"]), found["point"]
            return dict(found) if found else None

    async def frames_around(self, ref: str) -> list[Target]:
        """The frames that hold an element, innermost first, as far as they have names."""
        names, owner = [], self._handle(ref).world.owner
        while owner:
            names.append(await owner.world.call("frameName", id=owner.id))
            owner = owner.world.owner
        return [Target("iframe", name) for name in names if name]

    async def _facts(self, ref: str, outer: str | None = None) -> dict[str, Any]:
        try:
            inner, around = self._handle(ref), self._handle(outer) if outer else None
            outer_id = around.id if around and around.world is inner.world else None
            return dict(await self._ask(ref, "factsOf", outer=outer_id))
        except ActionError:  # Its page has been left.
            return {}

    def _handle(self, ref: str) -> Handle:
        tabs = self._driver.stage.tabs
        return tabs.refs.resolve(ref, tabs.active)

    async def _ask(self, ref: str, name: str, **options: object) -> Any:
        async with self._driver.stage.on(None):
            handle = self._handle(ref)
            return await handle.world.read(name, id=handle.id, **options)


async def _in_frames(main: World, name: str, /, **options: object) -> list[Any]:
    return [await world.read(name, **options) async for world in main.with_descendants()]


def _grid(found: dict[str, Any]) -> Grid:
    rows = tuple(tuple(row.split("\t")) for row in found["rows"])
    columns, refs = tuple(found["columns"]), tuple(found["refs"])
    return Grid(found["ref"], found["name"], columns, found["hasHeader"], rows, refs, found["undrawn"])
