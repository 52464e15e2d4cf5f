"""Folds the same work on row after row into `each`, and on page after page into `pages`. No I/O."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from orchestrator.browser.capture import Grid, Survey
from orchestrator.job import Target, steps
from orchestrator.job.steps import Cells, Step
from orchestrator.job.template import NEXT_PAGE, Template, names_in
from orchestrator.routine import rows
from orchestrator.routine.phrasing import phrase, row_key
from orchestrator.routine.trail import LEARNED, CannotLearn, Move, Trail, same_table, table_target, turns_page
from orchestrator.routine.wording import Wording, placeholder

_FEWEST_PAGES_ALLOWED = 100


@dataclass
class _Page:
    survey: Survey
    grid: Grid
    turns: list[list[Move]] = field(default_factory=list)  # The moves for each row.
    way_on: Move | None = None


def row_starts(moves: Sequence[Move]) -> Iterator[list[int]]:
    """For each table, the indexes of the moves that began work on one of its rows."""
    starts: dict[tuple[str, ...], list[int]] = {}
    latest: dict[tuple[str, ...], tuple[Grid, int]] = {}
    for index, move in enumerate(moves):
        if (spot := move.spot) and (grid := spot.grid):
            before = latest.get(grid.columns)
            if not before or rows.find_again(*before, grid) != spot.index:
                starts.setdefault(grid.columns, []).append(index)
            latest[grid.columns] = grid, spot.index
    yield from starts.values()


def filter_for(grid: Grid, chosen: Sequence[int], wording: Wording) -> Cells:
    """The `where` that picks these rows and no others, from what the task and its inputs say."""
    shared = [
        (header, text)
        for at, header in enumerate(grid.columns)
        for text in grid.rows[chosen[0]][at].splitlines()
        if all(rows.says(grid.rows[index][at], text) for index in chosen)
    ]
    # What the task names counts even if every row has it today.
    named = tuple(cell for cell in shared if wording.knows(cell[1], cell[0]))
    hinted = [(*named, cell) for cell in shared if cell not in named and wording.touches_task(cell[1])]
    for cells in (named, *hinted):
        if rows.rows_where(grid, cells) == sorted(chosen):
            return tuple((header, wording.named(text, header)) for header, text in cells)
    raise CannotLearn(
        f"Claude took {len(chosen)} of {len(grid.rows)} rows, and no cell that the task or an input names "
        "sets them apart"
    )


def fold(trail: Trail, wording: Wording, *, keeps_tail: bool) -> list[Step]:
    """The trail's steps. With `keeps_tail`, even what Claude did after the last thing that mattered."""
    moves = trail.moves
    if not (loop := _first_loop(trail, wording)):
        end = max((index + 1 for index, move in enumerate(moves) if not move.is_idle), default=0)
        return [_single(move, wording) for move in (moves if keeps_tail else moves[:end])]
    start, grid = loop
    pages, tables, rest = _split(trail, start, grid)
    return [
        *(_single(move, wording) for move in moves[:start]),
        *_loop(pages, tables, trail, wording),
        *fold(replace(trail, moves=rest), wording, keeps_tail=keeps_tail),
    ]


def _single(move: Move, wording: Wording) -> Step:
    if move.into:
        raise CannotLearn(
            f"`{move.into}` has one item, which shows no loop. Learn with inputs that give more"
        )
    if isinstance(move.step, steps.Table):
        return replace(move.step, whole=not move.page.has_more_pages)
    return phrase(move, wording)


def _first_loop(trail: Trail, wording: Wording) -> tuple[int, Grid] | None:
    moves, found = trail.moves, []
    for starts in row_starts(moves):
        spots = [spot for start in starts if (spot := moves[start].spot)]
        are_named = all(spot.grid and row_key(spot.grid, spot.index, wording) for spot in spots)
        keys = {row_key(spot.grid, spot.index, wording) for spot in spots if spot.grid}
        if len(starts) > 1 and spots[0].grid and not (are_named and len(keys) == len(spots)):
            found.append((starts[0], spots[0].grid))
        elif spots[0].grid:
            _check_lone_row(trail, spots[0].grid, keys)
    reads = [(index, move.table) for index, move in enumerate(moves) if move.table]
    found += [(index, grid) for index, grid in reads if sum(other is grid for _, other in reads) > 1]
    if not found:
        return None
    start, grid = min(found, key=lambda loop: loop[0])
    # The first pages may have had no row to work on.
    while start and (moves[start - 1].table or turns_page(moves[start - 1], moves[start].page, grid)):
        start -= 1
    return start, grid


def _check_lone_row(trail: Trail, grid: Grid, keys: set[Cells | None]) -> None:
    """One row with a status that others could share, in a list of several pages, was a loop with one turn."""
    moves = trail.moves
    is_paged = any(turns_page(move, trail.page_before(n + 1), grid) for n, move in enumerate(moves))
    for key in filter(None, keys) if is_paged else ():
        columns = [rows.column_index(grid, header) for header, _ in key]
        if len({tuple(row[at] for at in columns) for row in grid.rows}) < len(grid.rows):
            raise CannotLearn(
                "only one row of the list was to be worked on. Learn with inputs that give more"
            )


def _split(trail: Trail, start: int, grid: Grid) -> tuple[list[_Page], list[Step], list[Move]]:
    """From `start` on: the pages, the `table` steps for each of them, and the moves after the loop."""
    moves = trail.moves
    starts = {
        index
        for some in row_starts(moves)
        for index in some
        if (spot := moves[index].spot) and spot.grid and spot.grid.columns == grid.columns
    }
    pages = [_Page(moves[start].page, same_table(moves[start].page, grid) or grid)]
    tables: dict[Step, None] = {}
    rest: list[Move] = []
    for index in range(start, len(moves)):
        move, after, page = moves[index], trail.page_before(index + 1), pages[-1]
        if move.table and move.table.columns == grid.columns:
            tables[move.step] = None
        elif index in starts:
            page.turns.append([move])
        elif turns_page(move, after, grid):
            page.way_on = move
            pages.append(_Page(after, same_table(after, grid) or grid))
        elif not _only_goes_back(move, after, grid):  # Which `each` does by itself.
            (page.turns[-1] if page.turns else rest).append(move)
        if rest and (page.way_on or page.turns):
            raise CannotLearn("Claude did not do the same on each page of the list")
    if len(turns := [turn for page in pages for turn in page.turns]) > 1 and pages[-1].turns:
        rest, turns[-1][len(turns[0]) :] = turns[-1][len(turns[0]) :], []
    return pages, list(tables), rest


def _only_goes_back(move: Move, after: Survey, grid: Grid) -> bool:
    return move.is_idle and bool(same_table(after, grid)) and not same_table(move.page, grid)


def _loop(pages: Sequence[_Page], tables: Sequence[Step], trail: Trail, wording: Wording) -> list[Step]:
    is_whole = len(pages) == 1 and not pages[0].survey.has_more_pages
    body: list[Step] = [replace(step, whole=is_whole) for step in tables if isinstance(step, steps.Table)]
    if any(page.turns for page in pages):
        body.append(replace(_each(pages, wording), whole=is_whole))
    if len(pages) == 1:
        return body
    if pages[-1].survey.has_more_pages:
        raise CannotLearn("Claude stopped before the list's last page, and nothing shows where to stop")
    ways = [page.way_on.spot.on_page for page in pages if page.way_on and page.way_on.spot]
    numbered = {
        way and Target(way.kind, Template(way.value.replace(str(number), placeholder(NEXT_PAGE))))
        for number, way in enumerate(ways, start=2)
    }
    if len(numbered) != 1 or (target := numbered.pop()) is None:
        raise CannotLearn("Claude did not turn each page of the list with the same control")
    most = max(_FEWEST_PAGES_ALLOWED, 2 * len(pages))
    return [steps.Pages(target, body, most, target in trail.disabled_at_end, where=LEARNED)]


def _each(pages: Sequence[_Page], wording: Wording) -> steps.Each:
    chosen, bodies, offset = [], [], 0
    for page in pages:
        for turn in page.turns:
            spot = turn[0].spot
            assert spot and spot.grid
            if (index := rows.find_again(spot.grid, spot.index, page.grid)) is None:
                raise CannotLearn("the list's rows changed while Claude worked through them")
            chosen.append(offset + index)
            bodies.append((turn, rows.placeholders(page.grid, index)))
        offset += len(page.grid.rows)
    whole = replace(pages[0].grid, rows=tuple(row for page in pages for row in page.grid.rows))
    only = filter_for(whole, chosen, wording)
    name = next((move.into for move in bodies[0][0] if move.into), None)
    if len({len(turn) for turn, _ in bodies}) > 1:
        raise CannotLearn("Claude did not do the same for each row of the list")
    do = []
    for at in range(len(bodies[0][0])):
        step = _common([(turn[at], cells) for turn, cells in bodies], wording)
        do.append(replace(step, outside=any(_is_beside(whole, step, turn[at]) for turn, _ in bodies)))
    return steps.Each(table_target(pages[0].survey, pages[0].grid), do, name, only, where=LEARNED)


def _is_beside(grid: Grid, step: Step, move: Move) -> bool:
    """Whether the step's target stood outside the loop's table, on a page that showed both."""
    target, around = getattr(step, "target", None), move.spot and move.spot.grid
    if not target or target.kind == "column" or step.row or step.inside or isinstance(step, steps.Table):
        return False
    return bool(same_table(move.page, grid)) and not (around and around.columns == grid.columns)


def _common(moves: Sequence[tuple[Move, dict[str, str]]], wording: Wording) -> Step:
    """The one step that each of these moves is: as it stands, or else given its row's cells."""
    problem = CannotLearn("Claude did not do the same for each row of the list")
    for column in (None, *moves[0][1]):
        try:
            phrased = [
                phrase(move, wording.beside({column: cells[column]} if column else {}), is_in_loop=True)
                for move, cells in moves
            ]
        except CannotLearn as error:
            problem = error if column is None else problem
            continue
        if all(step == phrased[0] for step in phrased) and (column is None or column in names_in(phrased[0])):
            return phrased[0]
    raise problem
