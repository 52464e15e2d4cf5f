"""Follows a job's steps, through the same driver, gate and approvals as the model."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from orchestrator.browser.driver import Driver
from orchestrator.errors import ActionError
from orchestrator.job import Plan, steps
from orchestrator.job.steps import Step
from orchestrator.job.values import as_text
from orchestrator.text import shorten
from proxy_addons.masking import MASK

_CATEGORIES = {
    "goto": "navigate",
    "click": "click",
    "download": "click",
    "fill": "type",
    "select": "type",
    "check": "type",
    "press": "type",
    "upload": "upload",
    "read": "read",
    "expect": "read",
}


class StepRunner:
    def __init__(self, plan: Plan, driver: Driver, sign_in: Callable[[str], Awaitable[str]]) -> None:
        self._plan = plan
        self._driver = driver
        self._sign_in = sign_in
        self._values = dict(plan.values)
        self.result: dict[str, Any] = {}

    async def run(self) -> None:
        """Raises `ActionError`, with the step's file and line, at the first required step to fail."""
        record = self._driver.surroundings.record
        for written in self._plan.steps:
            try:
                step = written.filled(self._values)
                record("step", where=step.where, action=describe(step))
                await self._do(step)
            except ActionError as error:
                record("step_failed", where=written.where, optional=written.optional, error=str(error))
                if not written.optional:
                    raise ActionError(f"{written.where}: {written.verb}: {error}") from None

    async def _do(self, step: Step) -> None:
        driver = self._driver
        if isinstance(step, steps.SignIn):
            await self._sign_in(step.credential)
            return
        url = self._plan.absolute_url(step.url, driver.url) if isinstance(step, steps.Goto) else driver.url
        await driver.surroundings.permit(_CATEGORIES[step.verb], describe(step), url)
        target = getattr(step, "target", None)
        # What is optional is often absent, and waiting for it would cost seconds on every run.
        ref = await driver.locate(target, wait=not step.optional) if target else ""
        match step:
            case steps.Goto():
                await self._goto(url)
            case steps.ExpectUrl() if not step.pattern.matches(driver.url):
                raise ActionError(f"The page is at {driver.url}, not at {step.pattern}.")
            case steps.Read():
                self._keep(step, await driver.text_of(ref))
            case _:
                await self._act(step, ref)

    async def _act(self, step: Step, ref: str) -> None:
        driver = self._driver
        match step:
            case steps.Click():
                await driver.click(ref)
            case steps.Fill() | steps.Select():
                await driver.fill(ref, step.value)
            case steps.Check():
                await driver.fill(ref, step.checked)
            case steps.Press():
                if ref:
                    await driver.focus(ref)
                await driver.press(step.key)
            case steps.Upload():
                await driver.upload(ref, step.value)
            case steps.Download():
                await driver.download(ref, step.name)

    async def _goto(self, url: str) -> None:
        arrival = await self._driver.navigate(url)
        if arrival.status and arrival.status >= 400:
            raise ActionError(f"{arrival.url} answered with status {arrival.status}.")

    def _keep(self, step: steps.Read, text: str) -> None:
        if MASK in text:
            raise ActionError(f"{step.target} holds a password, which was masked, so it can't be captured.")
        if step.match:
            text = _captured(step.match, text)
        value = self._plan.contract.convert(step.name, text)
        self._values[step.name] = as_text(value)
        if self._plan.contract.schema is None or step.name in self._plan.contract.fields:
            self.result[step.name] = value


def describe(step: Step) -> str:
    subject = next((str(found) for name in _SUBJECTS if (found := getattr(step, name, None))), "")
    value = getattr(step, "value", None)
    return f"{step.verb} {subject}" + (f" with {value}" if value is not None else "")


_SUBJECTS = ("key", "target", "url", "pattern", "credential")


def _captured(pattern: str, text: str) -> str:
    found = {match[match.lastindex or 0] for match in re.finditer(pattern, text)}
    if len(found) != 1:
        problem = "matches in more than one way in" if found else "does not match"
        raise ActionError(f"'{pattern}' {problem} \"{shorten(text, 200)}\".")
    return found.pop()
