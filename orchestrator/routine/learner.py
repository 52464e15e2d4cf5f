"""Turns what Claude did into steps, or says why it can't. No I/O: learning repeats nothing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from orchestrator.job import Job, Plan, steps
from orchestrator.job.checks import TextCheck, UrlCheck
from orchestrator.job.contract import WHOLE, Contract
from orchestrator.job.steps import Step, captured_names, every_step
from orchestrator.job.template import RUN_ID, Template, names_in
from orchestrator.routine.folding import fold
from orchestrator.routine.lists import Insertion, SoughtList, tie_list
from orchestrator.routine.pruning import without_dead_ends
from orchestrator.routine.ties import Sought, tie
from orchestrator.routine.trail import CannotLearn, Move, Trail
from orchestrator.routine.wording import Wording, is_distinctive, placeholder

_KINDS = {bool: "boolean", int: "number", float: "number", str: "string"}


def learn(job: Job, plan: Plan, trail: Trail, result: Any, done: Sequence[Step] = ()) -> list[Step]:
    """`done` are the steps that had run when Claude took over. Raises `CannotLearn`."""
    if trail.objection:
        raise CannotLearn(trail.objection)
    assert job.task
    wording = Wording(job.task, {name: value for name, value in plan.values.items() if name != RUN_ID})
    trail = _with_reads(trail, _typed_values(trail, wording))
    trail = _with_reads(trail, list(_result_fields(plan, trail, result, captured_names(done), wording)))
    trail = replace(trail, moves=without_dead_ends(trail, wording))
    looks_at_end = any(isinstance(check, TextCheck | UrlCheck) for check in plan.verify)
    learned = [*done, *fold(trail, wording, keeps_tail=looks_at_end)]
    _check(learned, job, plan)
    _check_downloads(learned[len(done) :], wording)
    return learned


def _with_reads(trail: Trail, reads: Sequence[Insertion]) -> Trail:
    placed = [(index, 0, read) for index, read in reads] + [
        (index, 1, move) for index, move in enumerate(trail.moves)
    ]
    return replace(trail, moves=[move for _, _, move in sorted(placed, key=lambda entry: entry[:2])])


def _typed_values(trail: Trail, wording: Wording) -> list[Insertion]:
    """Reads for what Claude copied from a page into a field. Each such move gets the placeholder."""
    reads = []
    for index, move in enumerate(trail.moves):
        step = move.step
        if not isinstance(step, steps.Fill) or not is_distinctive(step.value) or wording.knows(step.value):
            continue
        with suppress(CannotLearn):  # It may be a dead end, or a row's cell. If not, that is said later.
            pages = [trail.page_before(before) for before in range(index + 1)]
            label = move.spot.name if move.spot else ""
            at, read = tie(Sought(label, step.value, "string", None), pages, wording)
            name = "_" + re.sub(r"\W+", "_", read.target.value.lower()).strip("_")
            reads.append((at, Move(replace(read, name=name), pages[at])))
            trail.moves[index] = replace(move, step=replace(step, value=Template(placeholder(name))))
    return reads


def _result_fields(
    plan: Plan, trail: Trail, result: Any, done: set[str], wording: Wording
) -> Iterator[Insertion]:
    contract, locale = plan.contract, plan.browser.locale
    if contract.schema is None and result not in (None, {}, "") and not isinstance(result, dict):
        raise CannotLearn("the job has no `result` to say what its answer is made of. Add one")
    pages = [trail.page_before(index) for index in range(len(trail.moves) + 1)]
    for name, value in ({WHOLE: result} if contract.is_whole else result or {}).items():
        if name in done:
            continue
        if isinstance(value, list):
            item = contract.item_of(name) or Contract()
            items = [each if isinstance(each, dict) else {WHOLE: each} for each in value]
            yield from tie_list(SoughtList(name, items, item, locale), trail, wording)
        elif type(value) in _KINDS:
            kind = contract.type_of(name) if contract.schema else _KINDS[type(value)]
            at, read = tie(
                Sought(name, value, kind or "string", locale, trail.pointed.get(name)), pages, wording
            )
            yield at, Move(read, pages[at])
        else:
            raise CannotLearn(f"`{name}` is neither one value nor a list, and steps can read only those")


def _check(learned: Sequence[Step], job: Job, plan: Plan) -> None:
    if not learned:
        raise CannotLearn("Claude read, saved and sent nothing that a step could")
    used = set(names_in([*learned, job.start]))
    for name in names_in(job.task):
        if name in plan.inputs and name not in used:
            raise CannotLearn(
                f"no action plainly used the input `{name}`, so the steps would do the same whatever it is"
            )
    writes = [
        (step.sends, getattr(step, "target", None), step.row) for step in every_step(learned) if step.sends
    ]
    if len(set(writes)) < len(writes):
        raise CannotLearn(
            "Claude sent the same form twice, and the first may have been a mistake. Learn again"
        )


def _check_downloads(learned: Sequence[Step], wording: Wording) -> None:
    """Several files that nothing names were a list, and tomorrow's list will have others."""
    downloads = [index for index, step in enumerate(learned) if isinstance(step, steps.Download)]
    for first, second in pairwise(downloads):
        way = learned[first + 1 : second + 1]
        names = (target.value for step in way if (target := getattr(step, "target", None)))
        if not any(names_in(list(way))) and (
            learned[first] == way[-1] or not any(map(wording.has_in_task, names))
        ):
            raise CannotLearn(
                "Claude downloaded several files that are not the rows of a table. Use `each` by hand"
            )
