"""Follows a job's steps, through the same driver, gate and approvals as the model."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.browser.capture import Grid
from orchestrator.browser.driver import Driver
from orchestrator.errors import ActionError
from orchestrator.job import Plan, steps
from orchestrator.job.contract import WHOLE, Contract
from orchestrator.job.steps import Step
from orchestrator.job.template import NEXT_PAGE
from orchestrator.job.values import as_text
from orchestrator.routine import rows
from orchestrator.routine.acts import Acts, describe
from orchestrator.routine.finder import Finder, Turn
from orchestrator.routine.guard import WriteGuard
from orchestrator.routine.pager import Pager


class StepFailed(ActionError):
    """Its message starts with the step's file and line."""

    def __init__(self, message: str, step: Step) -> None:
        super().__init__(message)
        self.step = step


@dataclass(frozen=True)
class _Scope:
    """What a list of steps works with."""

    values: dict[str, str]
    contract: Contract
    result: dict[str, Any] = field(default_factory=dict)
    is_in_loop: bool = False  # Here `read` adds to a list.
    turn: Turn | None = None
    pager: Pager | None = None


class StepRunner:
    def __init__(
        self,
        plan: Plan,
        driver: Driver,
        sign_in: Callable[[str], Awaitable[str]],
        guard: WriteGuard | None = None,
    ) -> None:
        self._plan = plan
        self._driver = driver
        self._guard = guard or WriteGuard()
        self._finder = Finder(driver)
        self._capture = self._finder.capture
        self._acts = Acts(plan, driver, sign_in)
        self._top = _Scope(dict(plan.values), plan.contract)
        self.result = self._top.result
        self.steps_done = 0  # Of the outermost ones.
        self._at_step = (0, 0)  # How many acts and writes there had been when the latest of those began.

    @property
    def has_acted_in_step(self) -> bool:
        return self._acts.count > self._at_step[0]

    @property
    def has_sent_in_step(self) -> bool:
        return any(case.write.state.has_left for case in self._guard.caused[self._at_step[1] :])

    @property
    def has_sent_in_loop(self) -> bool:
        """Whether the steps stopped in a loop that had sent some of its writes."""
        return self.has_sent_in_step and isinstance(
            self._plan.steps[self.steps_done], steps.Each | steps.Pages
        )

    async def run(self) -> None:
        """Raises `StepFailed` at the first required step to fail."""
        with self._acts.patiently():
            for step in self._plan.steps:
                self._at_step = self._acts.count, len(self._guard.caused)
                await self._follow([step], self._top)
                self.steps_done += 1

    async def capture(self, step: Step) -> dict[str, Any]:
        """What one step reads, apart from the rest."""
        scope = _Scope({}, self._plan.contract)
        with self._acts.patiently():
            await self._do(step, scope)
        return scope.result

    async def _follow(self, written_steps: Sequence[Step], scope: _Scope) -> None:
        record = self._driver.surroundings.record
        for written in written_steps:
            await self._driver.stage.turn.wait()
            before = self._progress(scope)
            try:
                # The target of `pages` may name the next page's number.
                step = written if isinstance(written, steps.Pages) else written.filled(scope.values)
                record("step", where=step.where, action=describe(step))
                await self._do(step, scope)
            except ActionError as error:
                is_inner = isinstance(error, StepFailed)
                # Half a loop would pass for the whole of it.
                is_halfway = isinstance(written, steps.Each | steps.Pages) and self._progress(scope) != before
                is_excused = written.optional and not is_halfway
                if not is_inner or is_excused:
                    record("step_failed", where=written.where, optional=is_excused, error=str(error))
                if is_excused:
                    continue
                if is_inner:
                    raise
                at = f" in row {rows.describe_row(t.first.rows[t.index])}" if (t := scope.turn) else ""
                raise StepFailed(f"{written.where}: {written.verb}{at}: {error}", written) from None

    def _progress(self, scope: _Scope) -> int:
        return self._acts.count + sum(
            len(items) for items in scope.result.values() if isinstance(items, list)
        )

    async def _do(self, step: Step, scope: _Scope) -> None:
        await self._acts.permit(step)
        match step:
            case steps.Table():
                await self._table(step, scope)
            case steps.Each():
                await self._each(step, scope)
            case steps.Pages():
                await self._pages(step, scope)
            case steps.Read():
                self._keep(step, await self._text_for(step, scope), scope)
            case _:
                async with self._driver.stage.turn.agents():  # Or a person could come between the two.
                    target = getattr(step, "target", None)
                    ref = await self._finder.find(step, target, scope.turn) if target else ""
                    with self._guard.expecting(step.sends):
                        await self._acts.act(step, ref)
                if scope.turn and not isinstance(step, steps.Expect | steps.ExpectUrl):
                    scope.turn.has_acted = True

    async def _text_for(self, step: steps.Read, scope: _Scope) -> str:
        if step.target.kind == "column" and step.row is None and (turn := scope.turn):
            return turn.first.rows[turn.index][rows.column_index(turn.first, step.target.value)]
        return await self._driver.text_of(await self._finder.find(step, step.target, scope.turn))

    def _keep(self, step: steps.Read, text: str, scope: _Scope) -> None:
        name, locale = step.name, self._plan.browser.locale
        if name.startswith("_"):
            scope.values[name] = rows.captured(text, step.match)
            return
        if scope.is_in_loop:
            value = rows.typed(text, step.match, scope.contract.item_of(name) or Contract(), WHOLE, locale)
            scope.result.setdefault(name, []).append(value)
        else:
            value = scope.result[name] = rows.typed(text, step.match, scope.contract, name, locale)
        scope.values[name] = as_text(value)

    async def _rows(self, step: steps.Table | steps.Each, scope: _Scope) -> tuple[Grid, list[int]]:
        is_each = isinstance(step, steps.Each)
        grid = await self._capture.table(step.target, with_refs=is_each, wait=not step.optional)
        if not grid.rows and self._acts.is_loading:
            raise ActionError("The table is empty, and the page is still loading. `expect` a row first.")
        if scope.pager:
            grid = scope.pager.new_rows(step, grid)
        elif grid.undrawn:
            raise ActionError(
                f"The table has {grid.undrawn} more rows than it draws. Use `pages`, or export it."
            )
        elif step.whole and (sign := (await self._capture.paging()).sign):
            raise ActionError(f"The table goes on over more pages: the page has {sign}. Use `pages`.")
        rows.check_unmoved(grid, step.only)
        return grid, rows.rows_where(grid, step.only)

    async def _table(self, step: steps.Table, scope: _Scope) -> None:
        item = scope.contract.item_of(step.name) or Contract()
        items = rows.records(*await self._rows(step, scope), step.columns, item, self._plan.browser.locale)
        scope.result.setdefault(step.name, []).extend(items)

    async def _each(self, step: steps.Each, scope: _Scope) -> None:
        grid, indexes = await self._rows(step, scope)
        turn, tab = Turn(step.target, self._driver.url, grid, grid, step.only), self._driver.stage.tabs.active
        _start_lists(step, scope)
        for index in indexes:
            await self._finder.begin(turn, index)
            cells = rows.placeholders(grid, index)
            inner = replace(scope, values=scope.values | cells, is_in_loop=True, turn=turn, pager=None)
            if step.name:
                item = scope.contract.item_of(step.name) or Contract()
                inner = replace(inner, contract=item, result={}, is_in_loop=False)
            await self._follow(step.do, inner)
            if step.name:
                scope.result[step.name].append(inner.contract.assemble(inner.result))
            if not await self._capture.is_fresh(turn.now.ref):
                await self._acts.return_to(tab, turn.url)
        if scope.pager and not all([await self._capture.is_fresh(grid.refs[index]) for index in indexes]):
            scope.pager.note_change(step, grid, await self._capture.table(step.target))

    async def _pages(self, step: steps.Pages, scope: _Scope) -> None:
        pager = Pager(self._driver, self._capture)
        _start_lists(step, scope)
        for number in range(1, step.max + 1):
            inner = replace(
                scope, values=scope.values | {NEXT_PAGE: str(number + 1)}, is_in_loop=True, pager=pager
            )
            await self._follow(step.do, inner)
            click = steps.Click(step.target, where=step.where).filled(inner.values)
            if not (ref := await pager.way_on(click.target, until_disabled=step.until_disabled)):
                return
            if number < step.max:
                await self._acts.permit(click)
                await self._acts.act(click, ref)
                if not await pager.has_turned():
                    return
        raise ActionError(f"There are more than {step.max} pages. Raise `max`, or narrow the list.")


def _start_lists(step: Step, scope: _Scope) -> None:
    """A loop with nothing to do still gives its lists, empty."""
    if isinstance(step, steps.Read | steps.Table | steps.Each) and step.name:
        if not step.name.startswith("_"):
            scope.result.setdefault(step.name, [])
    elif isinstance(step, steps.Each | steps.Pages):
        for inner in step.do:
            _start_lists(inner, scope)
