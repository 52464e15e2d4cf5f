"""Lets the model point at a value or a table, as steps do, instead of retyping it."""

import json
from typing import Any

from orchestrator.agent import HostTool
from orchestrator.browser.capture import Capture
from orchestrator.browser.driver import Driver
from orchestrator.errors import ActionError
from orchestrator.job import Target, steps
from orchestrator.job.contract import WHOLE
from orchestrator.job.node import quote, suggest
from orchestrator.job.target import KINDS
from orchestrator.routine.patterns import column_with_unit
from orchestrator.routine.runner import StepRunner
from orchestrator.routine.wording import whole_words
from orchestrator.session.work.tools import object_schema
from orchestrator.text import shorten

_WHERE = "capture"
_TEXT = {"type": "string", "minLength": 1}
_CELLS = {"type": "object", "additionalProperties": {"type": "string"}, "minProperties": 1}
_TARGET = {"type": "object", "additionalProperties": _TEXT, "minProperties": 1, "maxProperties": 1}
_FIELD = {**_TEXT, "description": f"The result's field, or `{WHOLE}` if the result has no fields."}


class CaptureTools:
    def __init__(
        self, driver: Driver, runner: StepRunner, captured: dict[str, Any], pointed: dict[str, Target]
    ) -> None:
        self._captured = captured  # By field. `finish` takes these over what the model gives.
        self._pointed = pointed  # Where each was, for the learner.
        self._driver, self._runner = driver, runner
        self._contract = driver.plan.contract

    def tools(self) -> list[HostTool]:
        value = {
            "field": _FIELD,
            "target": {
                **_TARGET,
                "description": 'Such as {"beside": "Lead time"} for the value after a label, {"text": '
                '"part of its sentence"}, or {"column": "Total"} with `row`.',
            },
            "row": {**_CELLS, "description": 'The cells that single out a table row: {"Number": "INV-7"}.'},
            "match": {**_TEXT, "description": "The part of the text that is the value, if not all of it."},
        }
        table = {
            "field": _FIELD,
            "table": {**_TEXT, "description": "Its name, the heading before it, or one of its headers."},
            "columns": {**_CELLS, "description": "Each item field's header, where the two differ."},
            "where": {**_CELLS, "description": 'Only rows with these cells: {"Status": "Open"}.'},
            "next": {**_TARGET, "description": 'To read all pages from here on: {"link": "Next"}.'},
        }
        rest = "exactly. Prefer this to retyping, and leave the field out of finish."
        return [
            HostTool(
                "capture_value",
                f"Copy a value from the page into the result {rest}",
                object_schema(("row", "match"), **value),
                self._value,
            ),
            HostTool(
                "capture_table",
                f"Copy a table into a list of the result {rest}",
                object_schema(("columns", "where", "next"), **table),
                self._table,
            ),
        ]

    async def _value(self, given: dict[str, Any]) -> str:
        name, target = self._field(given), _target(given["target"])
        row = tuple(given.get("row", {}).items()) or None
        if target.kind == "column" and row is None:
            raise ActionError("A column needs `row`.")
        match = whole_words(given["match"]) if "match" in given else None
        self._captured |= await self._runner.capture(steps.Read(target, name, match, row=row, where=_WHERE))
        self._pointed[name] = target
        return f"{name} = {_shown(self._captured[name])}"

    async def _table(self, given: dict[str, Any]) -> str:
        name, target, headers = self._field(given), Target("table", given["table"]), given.get("columns", {})
        if (item := self._contract.item_of(name)) is None:
            raise ActionError(f"{quote(name)} is no list. Use capture_value.")
        if item.is_whole:
            headers = {WHOLE: next(iter(headers.values()), name)}
        await self._driver.surroundings.permit("read", f"capture_table {target}", self._driver.url)
        grid = await Capture(self._driver).table(target)
        columns = tuple(
            column_with_unit(field, headers.get(field, field), grid, item) for field in item.fields or headers
        )
        step: steps.Step = steps.Table(
            target, name, columns, tuple(given.get("where", {}).items()), where=_WHERE
        )
        if "next" in given:
            step = steps.Pages(_target(given["next"]), [step], self._driver.plan.limits.actions, where=_WHERE)
        self._captured |= await self._runner.capture(step)
        items, sign = self._captured[name], (await Capture(self._driver).paging()).sign
        ends = f" First: {_shown(items[0])}. Last: {_shown(items[-1])}." if items else ""
        return f"{name} has {len(items)} items.{ends}" + (
            f" More pages follow: it has {sign}." if sign else ""
        )

    def _field(self, given: dict[str, Any]) -> str:
        name: str = given["field"]
        if name.startswith("_") or (self._contract.schema and name not in self._contract.fields):
            raise ActionError(
                f"The result has no field {quote(name)}. {suggest(name, self._contract.fields)}"
            )
        return name


def _target(given: dict[str, str]) -> Target:
    [(kind, value)] = given.items()
    if kind not in KINDS:
        raise ActionError(
            f"{quote(kind)} is no kind of target. Use beside, text, column, label or an ARIA role."
        )
    return Target(kind, value)


def _shown(value: object) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 500)
