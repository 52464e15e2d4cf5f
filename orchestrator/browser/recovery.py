"""Bringing back a tab that crashed or did not answer in time, by the mildest means that works."""

import asyncio
from contextlib import suppress

from orchestrator.browser.devtools import DevToolsError, Message, Session
from orchestrator.browser.tab import Tab
from orchestrator.browser.tabs import Tabs
from orchestrator.errors import BrowserGone
from orchestrator.text import shorten

SIGN_OF_LIFE = 1.0
TIMERS_TURN = 0.1
REPLACEMENT_LIMIT = 10.0
_NOTHING = {"expression": "0"}


async def recover(tab: Tab, tabs: Tabs, waited: float) -> str:
    """Returns what became of the tab, for the agent."""
    was_loading = tab.is_navigating
    if not (tab.has_crashed or tab.is_closed):
        await _answers(tab.session, "Page.stopLoading")
        tab.activity.navigating.clear()
        if not (stuck := await _stuck_sessions(tab)):
            cause = "The site did not answer" if was_loading else "The page did not finish"
            return (
                f"{cause} within {waited:g} seconds, and loading was stopped. "
                "Read the page, or try again later. The job can raise `limits.action_time`."
            )
        await asyncio.gather(*(_answers(session, "Runtime.terminateExecution") for session in stuck))
        if not await _stuck_sessions(tab):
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


async def _stuck_sessions(tab: Tab) -> list[Session]:
    """A frame of another site runs its scripts apart, and can hang by itself."""
    sessions = list(tab.sessions)
    signs = await asyncio.gather(*map(_is_alive, sessions))
    return [session for session, is_alive in zip(sessions, signs, strict=True) if not is_alive]


async def _is_alive(session: Session) -> bool:
    # Twice, with a turn of the page's timers between: a loop on a timer starts again at once.
    if not await _answers(session, "Runtime.evaluate", _NOTHING):
        return False
    await asyncio.sleep(TIMERS_TURN)
    return await _answers(session, "Runtime.evaluate", _NOTHING)


async def _answers(session: Session, method: str, parameters: Message | None = None) -> bool:
    """A refusal is an answer too."""
    try:
        with suppress(DevToolsError):
            await asyncio.wait_for(session.send(method, parameters), SIGN_OF_LIFE)
    except TimeoutError:
        return False
    return True
