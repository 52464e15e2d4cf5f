"""The SDK's browser toolset, served by the driver. Only this side checks the members' bounds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, cast

from anthropic.tools import ToolError
from anthropic.tools.browser import (
    BetaAsyncAbstractBrowserToolset20260801,
    BetaBrowserMemberResult,
    BetaBrowserNavigateResult,
    BetaBrowserState,
    BetaConfirmContext,
    BetaScreenshotResult,
    BetaToolsetCallContext,
    BetaURLContext,
)
from anthropic.types import beta

from orchestrator.browser.devices import Point
from orchestrator.browser.driver import DEFAULT_DEPTH, Driver
from orchestrator.browser.navigation import HISTORY_STEPS, vet_address
from orchestrator.browser.tab import Tab
from orchestrator.errors import ActionError, CordonError
from orchestrator.job import Plan
from orchestrator.text import shorten

MAX_SECONDS = 30.0
MAX_QUERY = 500
MAX_NEWS = 1500
_CLICKS = ("left_click", "right_click", "middle_click", "double_click", "triple_click")
# Any other member only looks.
_CATEGORIES = {
    **dict.fromkeys(("navigate", "new_tab"), ("navigate",)),
    **dict.fromkeys(_CLICKS, ("click",)),
    **dict.fromkeys(("type", "key", "hold_key", "form_input"), ("type",)),
    **dict.fromkeys(("left_mouse_down", "left_mouse_up"), ("drag", "click")),
    "left_click_drag": ("drag",),
    "file_upload": ("upload",),
    "javascript_exec": ("script",),
}

type Context = BetaToolsetCallContext
type TabEntry = beta.BetaBrowserStateTabEntryParam


def optional_members(plan: Plan) -> dict[str, bool]:
    """The members that the SDK leaves off, and whether this job has each."""
    return {
        "file_upload": plan.uploads is not None and plan.allows_anywhere("upload"),
        "javascript_exec": plan.allows_anywhere("script"),
        "read_console": True,
        "read_network": True,
    }


class BrowserToolset(BetaAsyncAbstractBrowserToolset20260801):
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._tabs = driver.stage.tabs
        self._surroundings = driver.surroundings
        self._is_recorded = False
        super().__init__(
            configs=cast(Any, {name: {"enabled": on} for name, on in optional_members(driver.plan).items()}),
            confirm=self._permit,
            url_policy=self._vet_address,
            file_policy=_UploadPolicy(driver),
        )

    async def execute(
        self, context: Context, name: beta.BetaBrowserMemberName, input: beta.BetaBrowserMemberInput
    ) -> BetaBrowserMemberResult:
        given, permits = input.to_dict(), self._driver.stage.permits
        async with self._driver.stage.turn.agents():
            with self._recorded(name, given), permits.extending(*self._permit_for(name, given)):
                self._driver.stage.turn.check_undisturbed()
                return await super().execute(context, name, input)

    async def _browser_state(self, context: Context) -> BetaBrowserState:
        # Every call ends here, also one that the SDK refused before any of our hooks saw it.
        if not self._is_recorded and (use := context.tool_use):
            self._surroundings.record("tool_call", tool=use.name, input=use.input)
            self._surroundings.record("tool_error", tool=use.name, error="not permitted, or malformed")
        self._is_recorded = False
        changes = cast(Any, self._driver.stage.news.take_changes())
        return BetaBrowserState.construct(tabs=self._entries(), state_changes=changes)

    async def _permit(self, call: BetaConfirmContext) -> bool:
        with self._recorded(call.member, call.input.to_dict()):
            await self._driver.stage.turn.wait()
            categories, description, url = self._permit_for(call.member, call.input.to_dict())
            for category in categories:
                await self._surroundings.permit(category, description, url)
        return True

    def _permit_for(self, member: str, given: dict[str, object]) -> tuple[tuple[str, ...], str, str]:
        """A call's categories, its description for an approver, and the address that it applies to."""
        url = self._tabs.get(cast(str | None, given.get("tab_id"))).address
        if member == "navigate" and given["url"] not in HISTORY_STEPS:
            url = vet_address(str(given["url"]), url, self._surroundings)
        description = " ".join([member, *(f"{key}={value}" for key, value in given.items())])
        return _CATEGORIES.get(member, ("read",)), shorten(description, 500), url

    def _vet_address(self, context: BetaURLContext, url: str) -> None:
        with self._recorded("navigate", {"url": url}):
            vet_address(url, self._tabs.get(context.tab_id).address, self._surroundings)

    @contextmanager
    def _recorded(self, name: str, given: dict[str, object]) -> Iterator[None]:
        """Put a call on the record in the first hook that sees it, and its failure in whichever has it."""
        if not self._is_recorded:
            self._is_recorded = True
            self._surroundings.record("tool_call", tool=name, input=given)
        try:
            with _as_tool_errors():
                yield
        except BaseException as error:
            self._is_recorded = isinstance(error, Exception)  # A cancelled call never reaches the last hook.
            cause = str(error) if self._is_recorded else "interrupted"
            self._surroundings.record("tool_error", tool=name, error=cause)
            raise

    async def navigate(
        self, context: Context, input: beta.BetaBrowserNavigateInput
    ) -> BetaBrowserNavigateResult:
        arrival = await self._driver.navigate(input.url, input.tab_id)
        # The title is the only free text that this result has, so what the page shows follows it.
        status = f" (HTTP {arrival.status})" if arrival.status else ""
        title = f"{shorten(arrival.title, 200) or 'untitled'}{status}. {arrival.summary}"
        return BetaBrowserNavigateResult(url=arrival.url, title=title.strip())

    async def screenshot(
        self, context: Context, input: beta.BetaBrowserScreenshotInput
    ) -> BetaScreenshotResult:
        return BetaScreenshotResult(data=await self._driver.screenshot(input.tab_id))

    async def zoom(self, context: Context, input: beta.BetaBrowserZoomInput) -> BetaScreenshotResult:
        return BetaScreenshotResult(data=await self._driver.zoom(input.region, input.tab_id))

    async def left_click(self, context: Context, input: beta.BetaBrowserLeftClickInput) -> str:
        return await self._driver.click(_target(input.target), "left", 1, input.modifiers, input.tab_id)

    async def right_click(self, context: Context, input: beta.BetaBrowserRightClickInput) -> str:
        return await self._driver.click(_target(input.target), "right", 1, input.modifiers, input.tab_id)

    async def middle_click(self, context: Context, input: beta.BetaBrowserMiddleClickInput) -> str:
        return await self._driver.click(_target(input.target), "middle", 1, input.modifiers, input.tab_id)

    async def double_click(self, context: Context, input: beta.BetaBrowserDoubleClickInput) -> str:
        return await self._driver.click(_target(input.target), "left", 2, input.modifiers, input.tab_id)

    async def triple_click(self, context: Context, input: beta.BetaBrowserTripleClickInput) -> str:
        return await self._driver.click(_target(input.target), "left", 3, input.modifiers, input.tab_id)

    async def hover(self, context: Context, input: beta.BetaBrowserHoverInput) -> str:
        return await self._driver.hover(_target(input.target), input.tab_id)

    async def mouse_move(self, context: Context, input: beta.BetaBrowserMouseMoveInput) -> str:
        return await self._driver.hover(_point(input.target), input.tab_id)

    async def left_click_drag(self, context: Context, input: beta.BetaBrowserLeftClickDragInput) -> str:
        return await self._driver.drag(_point(input.from_), _point(input.target), input.tab_id)

    async def left_mouse_down(self, context: Context, input: beta.BetaBrowserLeftMouseDownInput) -> str:
        return await self._driver.set_button(_point(input.target), is_down=True, tab=input.tab_id)

    async def left_mouse_up(self, context: Context, input: beta.BetaBrowserLeftMouseUpInput) -> str:
        return await self._driver.set_button(_point(input.target), is_down=False, tab=input.tab_id)

    async def scroll(self, context: Context, input: beta.BetaBrowserScrollInput) -> str:
        notches = _bounded("scroll_amount", input.scroll_amount, 1, 10, default=3)
        return await self._driver.scroll(_point(input.target), input.scroll_direction, notches, input.tab_id)

    async def scroll_to(self, context: Context, input: beta.BetaBrowserScrollToInput) -> str:
        return await self._driver.scroll_to(input.target.ref, input.tab_id)

    async def type(self, context: Context, input: beta.BetaBrowserTypeInput) -> str:
        return await self._driver.type(input.text, input.tab_id)

    async def key(self, context: Context, input: beta.BetaBrowserKeyInput) -> str:
        repeat = _bounded("repeat", input.repeat, 1, 100, default=1)
        return await self._driver.press(input.text, repeat, input.tab_id)

    async def hold_key(self, context: Context, input: beta.BetaBrowserHoldKeyInput) -> str:
        return await self._driver.hold(input.text, _seconds(input.duration), input.tab_id)

    async def wait(self, context: Context, input: beta.BetaBrowserWaitInput) -> str:
        return await self._driver.wait(_seconds(input.duration), input.tab_id)

    async def form_input(self, context: Context, input: beta.BetaBrowserFormInputInput) -> str:
        value = input.value
        if not isinstance(value, str | bool):  # The SDK parses every number as a float: 5 arrives as 5.0.
            value = format(Decimal(repr(value)).normalize(), "f")
        return await self._driver.fill(input.target.ref, value, tab=input.tab_id)

    async def file_upload(self, context: Context, input: beta.BetaBrowserFileUploadInput) -> str:
        return await self._driver.upload(input.target.ref, input.paths or (), input.tab_id)

    async def read_page(self, context: Context, input: beta.BetaBrowserReadPageInput) -> str:
        depth = _bounded("depth", input.depth, 1, 1000, default=DEFAULT_DEPTH)
        return self._with_news(await self._driver.read(input.ref, input.filter, depth, input.tab_id))

    async def find(self, context: Context, input: beta.BetaBrowserFindInput) -> str:
        return self._with_news(await self._driver.find(shorten(input.query, MAX_QUERY), input.tab_id))

    async def get_page_text(self, context: Context, input: beta.BetaBrowserGetPageTextInput) -> str:
        return self._with_news(await self._driver.page_text(input.tab_id))

    async def read_console(self, context: Context, input: beta.BetaBrowserReadConsoleInput) -> str:
        return self._driver.read_console(input.tab_id)

    async def read_network(self, context: Context, input: beta.BetaBrowserReadNetworkInput) -> str:
        return self._driver.read_network()

    async def javascript_exec(self, context: Context, input: beta.BetaBrowserJavascriptExecInput) -> str:
        return await self._driver.evaluate(input.text, input.tab_id)

    async def new_tab(self, context: Context, input: beta.BetaBrowserNewTabInput) -> TabEntry:
        return self._entry(self._tabs.get(await self._driver.new_tab()))

    async def list_tabs(self, context: Context, input: beta.BetaBrowserListTabsInput) -> list[TabEntry]:
        return self._entries()

    async def switch_tab(self, context: Context, input: beta.BetaBrowserSwitchTabInput) -> TabEntry:
        self._driver.switch_tab(input.tab_id)
        return self._entry(self._tabs.active)

    async def close_tab(self, context: Context, input: beta.BetaBrowserCloseTabInput) -> None:
        await self._driver.close_tab(input.tab_id)

    def _with_news(self, text: str) -> str:
        news = shorten(" ".join(self._driver.stage.news.take()), MAX_NEWS)
        return f"{text}\n(Meanwhile: {news})" if news else text

    def _entries(self) -> list[TabEntry]:
        return [self._entry(tab) for tab in self._tabs.open.values()]

    def _entry(self, tab: Tab) -> TabEntry:
        return {
            "tab_id": tab.id,
            "title": shorten(tab.title, 200),
            "url": tab.url,
            "active": tab is self._tabs.active,
        }


class _UploadPolicy:
    """The SDK's file policy. Its own would take a relative path from the working directory."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver

    def resolve_upload_paths(self, context: BetaURLContext, paths: Sequence[str]) -> list[str]:
        with _as_tool_errors():
            return [str(self._driver.vet_upload(path)) for path in paths]

    def resolve_upload_documents(self, context: BetaURLContext, document_ids: Sequence[str]) -> list[str]:
        raise ToolError("There are no staged documents. Give the paths of files in the job's upload folder.")

    def is_path_visible(self, path: str) -> bool:
        return False


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """The model gets our messages as they are."""
    try:
        yield
    except CordonError as error:
        raise ToolError(str(error)) from error


def _point(target: beta.BetaBrowserCoordinateTarget) -> Point:
    return target.x, target.y


def _target(target: beta.BetaBrowserClickTarget) -> str | Point:
    return target.ref if target.type == "ref" else _point(target)


def _bounded[N: (int, float)](name: str, value: N | None, low: N, high: N, *, default: N) -> N:
    if value is None:
        return default
    if not low <= value <= high:
        raise ActionError(f"{name} must be from {low:g} to {high:g}, not {value}.")
    return value


def _seconds(duration: float) -> float:
    return _bounded("duration", duration, 0.0, MAX_SECONDS, default=0.0)
