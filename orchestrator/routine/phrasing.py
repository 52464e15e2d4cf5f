"""One move as a step that holds for other inputs. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote_plus

from orchestrator.browser.capture import Grid
from orchestrator.job import Target, steps
from orchestrator.job.node import quote
from orchestrator.job.steps import Cells, Step
from orchestrator.job.template import Template, UrlTemplate
from orchestrator.routine import rows
from orchestrator.routine.acts import BACK
from orchestrator.routine.trail import CannotLearn, Move, Spot
from orchestrator.routine.wording import Wording, is_distinctive, occurrences
from proxy_addons.policy import parse_url


def phrase(move: Move, wording: Wording, *, is_in_loop: bool = False) -> Step:
    """In a loop the row needs no naming."""
    step, spot = move.step, move.spot
    if move.obstacle:
        raise CannotLearn(f"Claude had to {move.obstacle}, which no step can")
    if isinstance(step, steps.Goto):
        return replace(step, url=_address(step.url, move.page.url, wording))
    if spot is None or isinstance(step, steps.Read):
        return step
    changes = _aim(spot, wording, is_in_loop)
    _check_choice(changes["target"].value, spot.name, wording)
    changes["exact"] = changes["target"].kind == "text"
    if isinstance(step, steps.Fill):
        value = step.value if isinstance(step.value, Template) else wording.typed(step.value, spot.name)
        changes |= {"value": value, "unit": spot.unit or None}
    elif isinstance(step, steps.Select):
        given = wording.named(move.given, spot.name) if move.given != step.value else Template()
        label = wording.named(step.value, spot.name)
        changes["value"] = (
            given if given.names and not label.names and not wording.has_in_task(label) else label
        )
        _check_choice(changes["value"], step.value, wording)
    elif isinstance(step, steps.Check):
        changes["value"] = wording.switch(step.value, spot.name)
    elif isinstance(step, steps.Upload):
        changes["value"] = tuple(wording.typed(name, spot.name) for name in step.value)
    return replace(step, **changes)


def _check_choice(template: str, name: str, wording: Wording) -> None:
    """An id or a date that nothing explains was the right one today, and will be wrong tomorrow."""
    own_words = re.sub(r"\{\{.*?\}\}", " ", template).split()
    if any(_has_digit(word) and is_distinctive(word) and not wording.has_in_task(word) for word in own_words):
        raise CannotLearn(f"Claude chose {quote(name)}, and neither the task nor an input names it")


def row_key(grid: Grid, index: int, wording: Wording) -> Cells | None:
    """The cells by which the task or its inputs single out a row."""
    cells = [
        (header, text)
        for header, text in zip(grid.columns, grid.rows[index], strict=True)
        if wording.knows(text, header)
    ]
    named = (
        [((header, text), wording.named(text, header)) for header, text in cells] if grid.has_header else []
    )
    by_input = [cell for cell in named if cell[1].names]
    for chosen in (by_input, named):
        if chosen and rows.rows_where(grid, tuple(cell for cell, _ in chosen)) == [index]:
            return tuple((header, template) for (header, _), template in chosen)
    return None


def _aim(spot: Spot, wording: Wording, is_in_loop: bool) -> dict[str, Any]:
    """A step's target, and where to look for it."""
    if spot.grid:
        target, key = _aim_in_table(spot, spot.grid, wording, is_in_loop)
        return {"target": target, "row": key}
    if spot.on_page:
        return {"target": _worded(spot.on_page, wording)}
    texts = [wording.named(text) for text in spot.row_texts if text != spot.name and wording.knows(text)]
    if spot.in_row and texts:
        return {"target": _worded(spot.in_row, wording), "row": max(texts, key=lambda text: bool(text.names))}
    if spot.in_group:
        return {"target": _worded(spot.in_group[0], wording), "inside": _worded(spot.in_group[1], wording)}
    used = quote(spot.name) if spot.name else "an element"
    raise CannotLearn(f"Claude used {used}, which no target tells from the others")


def _aim_in_table(spot: Spot, grid: Grid, wording: Wording, is_in_loop: bool) -> tuple[Target, Cells | None]:
    on_page = _worded(spot.on_page, wording)
    if is_in_loop:
        return _in_table(spot, grid, None), None
    if key := row_key(grid, spot.index, wording):
        return _in_table(spot, grid, wording), key
    is_given = on_page and (
        Template(on_page.value).names
        or wording.has_in_task(spot.name)
        or (wording.is_about_task(spot.name) and not _has_digit(spot.name))
    )
    if (
        on_page
        and not _is_in_every_row(spot, grid)
        and (is_given or (len(grid.rows) == 1 and not _has_digit(spot.name)))
    ):
        return on_page, None
    row = rows.describe_row(grid.rows[spot.index])
    raise CannotLearn(f"Claude chose the row {row}, and neither the task nor an input names it")


def _in_table(spot: Spot, grid: Grid, wording: Wording | None) -> Target:
    """By its name if rows share that or it is an input. Else by its column: the name is the row's data."""
    if spot.in_row and _is_in_every_row(spot, grid):
        return spot.in_row
    worded = _worded(spot.in_row, wording) if wording else spot.in_row
    if worded and (Template(worded.value).names or (len(grid.rows) == 1 and not _has_digit(spot.name))):
        return worded
    if spot.is_cells_own:
        return Target("column", grid.columns[spot.column])
    if worded:
        return worded
    raise CannotLearn("Claude used an element in a row that has neither a name nor a cell of its own")


def _is_in_every_row(spot: Spot, grid: Grid) -> bool:
    """Near enough: another row has it too, or it is not this row's data."""
    cells: Sequence[str] = [row[spot.column] for row in grid.rows]
    if len(cells) < 2 or not spot.in_row:
        return False
    return spot.on_page is None or sum(bool(occurrences(spot.name, cell)) for cell in cells) > 1


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _worded(target: Target | None, wording: Wording) -> Target | None:
    if target is None or target.kind == "css":
        return target
    return Target(target.kind, wording.named(target.value))


def _address(url: str, current: str, wording: Wording) -> str:
    if url == BACK:
        return url
    if "://" not in url:
        raise CannotLearn(f"Claude had to navigate to {quote(url)}, which no step can")
    origin = parse_url(url).origin
    parts = re.split(r"([/?&=#])", url.removeprefix(origin))
    for index in range(0, len(parts), 2):
        text, key = unquote_plus(parts[index]), parts[index - 2] if index > 1 else ""
        if (template := wording.named(text, key)).names:
            parts[index] = template
        elif (_has_digit(text) or len(text) > 24) and not wording.has_in_task(text):
            # An id, a date or a token. It is not quoted, as it could be a secret.
            raise CannotLearn(
                "Claude typed an address with a part that neither the task nor an input explains"
            )
    return UrlTemplate(("" if current.startswith(origin + "/") else origin) + "".join(parts))
