"""Ties each value that Claude gave or typed to the one place that showed it. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.browser.capture import Survey
from orchestrator.job import Target, steps
from orchestrator.job.node import quote
from orchestrator.job.values import as_text
from orchestrator.routine import rows
from orchestrator.routine.patterns import patterns_for
from orchestrator.routine.phrasing import row_key
from orchestrator.routine.trail import LEARNED, CannotLearn
from orchestrator.routine.wording import Wording, is_distinctive, occurrences, stems

_SHORTEST_ANCHOR = 4


@dataclass(frozen=True)
class Sought:
    name: str
    value: object
    kind: str
    locale: str | None
    pointed: Target | None = None  # Where Claude captured it.


@dataclass(frozen=True)
class Place:
    step: steps.Read
    label: str  # The words that say what the value is.


def places_of(sought: Sought, page: Survey, wording: Wording) -> Iterator[Place]:
    for look in (_beside_labels, _in_cells, _in_sentences):
        yield from look(sought, page, wording)


def _beside_labels(sought: Sought, page: Survey, wording: Wording) -> Iterator[Place]:
    labels = Counter(rows.folded(label) for label, _, _ in page.pairs)
    for label, text, unit in page.pairs:
        if labels[rows.folded(label)] == 1 and stems(label):
            for match in _matches(sought, text, wording):
                target = Target("beside", wording.named(label) if re.search(r"\d|\{\{", label) else label)
                yield Place(steps.Read(target, sought.name, match, unit=unit or None, where=LEARNED), label)


def _in_cells(sought: Sought, page: Survey, wording: Wording) -> Iterator[Place]:
    for grid in (grid for grid in page.tables if grid.has_header):
        for index, row in enumerate(grid.rows):
            for header, text in zip(grid.columns, row, strict=True):
                for match in _matches(sought, text, wording) if not header.isdecimal() else ():
                    if key := row_key(grid, index, wording):
                        step = steps.Read(
                            Target("column", header), sought.name, match, row=key, where=LEARNED
                        )
                        yield Place(step, header)


def _in_sentences(sought: Sought, page: Survey, wording: Wording) -> Iterator[Place]:
    for text in page.texts:
        for match in _matches(sought, text, wording):
            if match and (anchor := _anchor(text, sought, page, wording)):
                yield Place(steps.Read(Target("text", anchor), sought.name, match, where=LEARNED), text)


def _matches(sought: Sought, text: str, wording: Wording) -> list[str | None]:
    return [
        found or None
        for found in patterns_for(sought.value, sought.kind, text, sought.locale, wording.values)
    ]


def _anchor(text: str, sought: Sought, page: Survey, wording: Wording) -> str | None:
    """The longest run of a sentence's own words, if no other text has it."""
    varying = "|".join(map(re.escape, [as_text(sought.value), *wording.values.values()]))
    anchor = max((part.strip(" .,:;") for part in re.split(rf"\S*(?:\d|{varying})\S*", text)), key=len)
    is_alone = sum(anchor.lower() in other.lower() for other in page.texts) == 1
    return anchor if len(anchor) >= _SHORTEST_ANCHOR and is_alone and "{{" not in anchor else None


def tie(sought: Sought, pages: Sequence[Survey], wording: Wording) -> tuple[int, steps.Read]:
    """The step that reads the value, and the index of the page on which to take it."""
    seen: dict[Place, list[int]] = {}
    for index, page in enumerate(pages):
        for place in places_of(sought, page, wording):
            seen.setdefault(place, []).append(index)
    place = best_place(sought, list(seen), wording)

    def is_about_inputs(index: int) -> bool:
        said = "\n".join([pages[index].url, *pages[index].texts])
        return any(occurrences(value, said) for value in wording.values.values() if is_distinctive(value))

    # The last, since what a page showed before the search was the same only by chance.
    return max(seen[place], key=lambda index: (is_about_inputs(index), index)), place.step


def _is_at(place: Place, target: Target) -> bool:
    label, said = rows.folded(place.label), rows.folded(target.value).rstrip(":")
    return said in label if target.kind == place.step.target.kind == "text" else said == label


def best_place(sought: Sought, places: Sequence[Place], wording: Wording) -> Place:
    text = as_text(sought.value)

    def merit(place: Place) -> tuple[bool, bool, float, bool]:
        own, said = stems(sought.name), stems(place.label)
        is_labelled = place.step.target.kind != "text"
        return (
            is_labelled and bool(own & said),
            is_labelled,
            len(own & said) / len(own | said or "-"),
            wording.is_about_task(place.label),
        )

    # A small number turns up anywhere, so it counts only under a label that speaks of the same thing.
    pointed = [place for place in places if sought.pointed and _is_at(place, sought.pointed)]
    places = pointed or [
        place
        for place in places
        if is_distinctive(text)
        or stems(sought.name) & stems(place.label)
        or wording.is_about_task(place.label)
    ]
    if not places:
        raise CannotLearn(
            f"no page showed `{sought.name}` ({quote(text)}) under a label, in a row that the task names "
            "or in a sentence. Claude may have worked it out"
        )
    best = [place for place in places if merit(place) == max(map(merit, places))]
    # A list's column and a record's own label of the same name are one thing, seen twice.
    kinds, labels = {place.step.target.kind for place in best}, {rows.folded(place.label) for place in best}
    if len(labels) > 1 or len(kinds) < len(best):
        where = " and at ".join(str(place.step.target) for place in best[:2])
        raise CannotLearn(
            f"`{sought.name}` ({quote(text)}) stands at {where}, and either could be meant. "
            "Name the field after its label, or learn with other inputs"
        )
    return best[-1]
