"""The steps that act on the page, each as one call to the driver."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from orchestrator.browser.action import STILL_WAITING
from orchestrator.browser.driver import Driver
from orchestrator.browser.tab import Tab
from orchestrator.errors import ActionError
from orchestrator.job import Plan, steps
from orchestrator.job.steps import Step

# Seconds that an action's requests may take. The model can look again later. A step would read the old page.
PATIENCE = 25.0
BACK = "back"

_CATEGORIES = {
    "goto": "navigate",
    **dict.fromkeys(("click", "download"), "click"),
    **dict.fromkeys(("fill", "select", "check", "press"), "type"),
    "upload": "upload",
}
_SUBJECTS = ("key", "target", "url", "pattern", "credential")


def describe(step: Step) -> str:
    subject = next((str(found) for name in _SUBJECTS if (found := getattr(step, name, None))), "")
    value = getattr(step, "value", None)
    given = ", ".join(value) if isinstance(value, tuple) else value
    return f"{step.verb} {subject}" + (f" with {given}" if given is not None else "")


class Acts:
    def __init__(self, plan: Plan, driver: Driver, sign_in: Callable[[str], Awaitable[str]]) -> None:
        self._plan = plan
        self._driver = driver
        self._sign_in = sign_in
        self.count = 0
        self.is_loading = False  # The page has a request open that it made on loading.

    @contextmanager
    def patiently(self) -> Iterator[None]:
        stage = self._driver.stage
        usual, stage.patience = stage.patience, PATIENCE
        try:
            yield
        finally:
            stage.patience = usual

    async def permit(self, step: Step) -> None:
        if not isinstance(step, steps.SignIn):  # Which asks for itself.
            url = self._destination(step) if isinstance(step, steps.Goto) else self._driver.url
            category = _CATEGORIES.get(step.verb, "read")
            await self._driver.surroundings.permit(
                category, describe(step), self._driver.url if url == BACK else url
            )

    async def act(self, step: Step, ref: str) -> None:
        self.count += 1
        world = await self._driver.stage.tabs.active.main()
        categories = [] if isinstance(step, steps.SignIn) else [_CATEGORIES.get(step.verb, "read")]
        with self._driver.stage.permits.extending(categories, describe(step), await world.address()):
            summary = await self._perform(step, ref) if ref else await self._perform_on_page(step)
        self.is_loading = STILL_WAITING in summary
        if self.is_loading and ref and not world.is_gone and not isinstance(step, steps.SignIn):
            raise ActionError(f"The page's request got no answer within {PATIENCE:g} seconds.")

    async def return_to(self, tab: Tab, url: str) -> None:
        """Back to a loop's list, if a row's steps have led away from it."""
        driver = self._driver
        if (opened := driver.stage.tabs.active) is not tab:
            await driver.close_tab(opened.id)
            driver.switch_tab(tab.id)
        if driver.url != url:
            back = steps.Goto(url, where="")
            await self.permit(back)
            await self.act(back, "")

    async def _perform(self, step: Step, ref: str) -> str:
        driver = self._driver
        match step:
            case steps.Click():
                return await driver.click(ref)
            case steps.Hover():
                return await driver.hover(ref)
            case steps.Fill() | steps.Select():
                return await driver.fill(ref, step.value)
            case steps.Check():
                return await driver.fill(ref, step.checked)
            case steps.Press():
                await driver.focus(ref)
                return await driver.press(step.key)
            case steps.Upload():
                return await driver.upload(ref, step.value)
            case steps.Download():
                await driver.download(ref, step.name)
        return ""

    async def _perform_on_page(self, step: Step) -> str:
        driver = self._driver
        match step:
            case steps.SignIn():
                return await self._sign_in(step.credential)
            case steps.Press():
                return await driver.press(step.key)
            case steps.Goto():
                arrival = await driver.navigate(self._destination(step))
                if arrival.status and arrival.status >= 400:
                    raise ActionError(f"{arrival.url} answered with status {arrival.status}.")
                return arrival.summary
            case steps.ExpectUrl() if not step.pattern.matches(driver.url):
                raise ActionError(f"The page is at {driver.url}, not at {step.pattern}.")
        return ""

    def _destination(self, step: steps.Goto) -> str:
        return BACK if step.url == BACK else self._plan.absolute_url(step.url, self._driver.url)
