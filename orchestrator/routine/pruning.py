"""Drops the dead ends from a trail. A move that sent, saved or read something always stays. No I/O."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.browser.capture import Survey
from orchestrator.job import steps
from orchestrator.routine.trail import Move, Trail
from orchestrator.routine.wording import Wording, occurrences


def without_dead_ends(trail: Trail, wording: Wording) -> list[Move]:
    kept: list[Move] = []
    for index, move in enumerate(trail.moves):
        is_glance = isinstance(move.step, steps.Hover) and move.is_idle
        if is_glance and _state(move.page) == _state(trail.page_before(index + 1)):
            continue
        start = len(kept)
        while start and kept[start - 1].is_idle:
            start -= 1
        cut = next((at for at in range(start, len(kept)) if _is_detour(kept[at:], move, wording)), len(kept))
        kept[cut:] = [replace(move, page=kept[cut].page) if cut < len(kept) else move]
    return kept


def _is_detour(way: Sequence[Move], move: Move, wording: Wording) -> bool:
    """Whether `move` would have done the same without the moves of `way`."""
    start = _state(way[0].page)
    if _state(move.page) == start:
        # A click can change what no text shows, such as which row is selected.
        return any(_state(other.page) != start for other in way) or all(
            _only_wanders(m, wording) for m in way
        )
    if isinstance(move.step, steps.Fill | steps.Select) and type(way[0].step) is type(move.step):
        return _sets_again(way, move)
    # Following a link can change what the site does next, such as which account it shows.
    if not all(_only_wanders(other, wording) for other in way):
        return False
    if isinstance(move.step, steps.Goto):
        return "://" in move.step.url
    spot = move.spot
    twins = [href for _, name, href in way[0].page.links if spot and name == spot.name]
    return bool(spot and spot.href and not spot.grid and not spot.leads_on and twins == [spot.href])


def _sets_again(way: Sequence[Move], move: Move) -> bool:
    """A field set twice, or a search that was tried and is now tried with other words."""
    first, spot = way[0].spot, move.spot
    if not (
        first
        and spot
        and first.name == spot.name
        and first.index == spot.index
        and first.row_texts == spot.row_texts
    ):
        return False
    was_sent = move.page.url != way[0].page.url or move.page.tables != way[0].page.tables
    is_search = (
        len(way) == 2
        and isinstance(way[1].step, steps.Click | steps.Press)
        and "search" in f"{spot.name} {way[1].spot and way[1].spot.name}".lower()
    )
    return len(way) == 1 or (is_search and was_sent)


def _only_wanders(move: Move, wording: Wording) -> bool:
    address = move.step.url if isinstance(move.step, steps.Goto) else move.spot.href if move.spot else ""
    name = move.spot.name if move.spot else ""
    uses_input = any(occurrences(value, f"{name} {address}") for value in wording.values.values())
    return bool(address) and not uses_input and not wording.has_in_task(name)


def _state(page: Survey) -> object:
    return page.url, page.texts, page.fields, [replace(grid, ref="") for grid in page.tables]
