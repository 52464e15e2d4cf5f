"""Bringing back a tab that crashed or did not answer in time, by the mildest means that works."""

import asyncio

from orchestrator.browser.devtools import DevToolsError, Message
from orchestrator.browser.tab import Tab
from orchestrator.browser.tabs import Tabs
from orchestrator.errors import BrowserGone
from orchestrator.text import shorten

SIGN_OF_LIFE = 1.0
REPLACEMENT_LIMIT = 10.0


async def recover(tab: Tab, tabs: Tabs, waited: float) -> str:
    """Returns what became of the tab, for the agent."""
    was_loading = tab.is_navigating
    if not tab.has_crashed:
        await _answers(tab, "Page.stopLoading")
        tab.activity.navigating.clear()
        if await _is_alive(tab):
            cause = "The site did not answer" if was_loading else "The page did not finish"
            return (
                f"{cause} within {waited:g} seconds, and loading was stopped. "
                "Read the page, or try again later. The job can raise `limits.action_time`."
            )
        if await _answers(tab, "Runtime.terminateExecution") and await _is_alive(tab):
            return (
                f"The page's script ran for {waited:g} seconds and was stopped. "
                "Reload the page before you rely on it."
            )
    cause = "crashed" if tab.has_crashed else f"stopped answering for {waited:g} seconds"
    try:
        successor = await asyncio.wait_for(tabs.replace(tab), REPLACEMENT_LIMIT)
    except (DevToolsError, TimeoutError) as error:
        raise BrowserGone("The browser has stopped answering.") from error
    return (
        f"{tab.id} {cause} at {shorten(tab.url, 200)}. The empty {successor.id} has taken its place: "
        "navigate again."
    )


async def _is_alive(tab: Tab) -> bool:
    # Twice, with a turn of the page's timers between: a loop on a timer starts again at once.
    pause = {"expression": "new Promise((done) => setTimeout(done, 50))", "awaitPromise": True}
    return await _answers(tab, "Runtime.evaluate", pause) and await _answers(
        tab, "Runtime.evaluate", {"expression": "0"}
    )


async def _answers(tab: Tab, method: str, parameters: Message | None = None) -> bool:
    try:
        await asyncio.wait_for(tab.session.send(method, parameters), SIGN_OF_LIFE)
    except TimeoutError:
        return False
    except DevToolsError:
        return not tab.is_closed
    return True
