"""Going to an address, or through a tab's history."""

import re
from contextlib import suppress
from typing import Any

from orchestrator.browser.action import Action
from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.tab import Tab
from orchestrator.errors import ActionError
from orchestrator.text import shorten
from proxy_addons.policy import PolicyError, Verdict, parse_url

HISTORY_STEPS = {"back": -1, "forward": 1, "reload": 0}
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)  # Not `host:8080`.


def vet_address(text: str, base: str, surroundings: Surroundings) -> str:
    """The URL that `text` means, if the job may open it. A path is taken from `base`."""
    url = text.strip()
    if not url.startswith(("/", "?", "#")) and not _HAS_SCHEME.match(url):
        url = f"https://{url}"
    with suppress(PolicyError):  # The policy refuses what is no URL, and says so.
        url = parse_url(url, base).href
    decision = surroundings.policy.decide_navigation(url)
    if decision.verdict is Verdict.BLOCKED:
        surroundings.refused(url, decision.reason)
        raise ActionError(f"Blocked by policy: {decision.reason}")
    return url


async def navigate(action: Action, destination: str) -> None:
    tab = action.tab
    if destination in HISTORY_STEPS:
        command = await history_command(tab, destination)
    else:
        command = "Page.navigate", {"url": vet_address(destination, tab.address, action.surroundings)}
    # These may stay within the document, whose own script then draws the next view.
    url = str(command[1].get("url", ""))
    if destination in {"back", "forward"} or (
        "#" in url and url.partition("#")[0] == tab.address.partition("#")[0]
    ):
        await action.watch_page()
    reply: dict[str, Any] = {}  # There is none if the page closes its own tab.
    async with action.performing({}):
        tab.activity.navigating.add(tab.frame_id)
        try:
            reply = await tab.session.send(*command)
        except Exception:
            tab.end_navigation(tab.frame_id)
            raise
        tab.activity.error = reply.get("errorText", "")
        if tab.activity.error == "net::ERR_ABORTED":
            tab.activity.was_aborted = True
            tab.end_navigation(tab.frame_id)
    if reply.get("errorText"):
        action.lines.clear()
    if (error := reply.get("errorText")) and not reply.get("isDownload") and not action.news.has_failed:
        cause = action.surroundings.failure(url) or (
            "the site sent no page" if error == "net::ERR_ABORTED" else error
        )
        action.news.tell(f"{shorten(url, 300)} did not open: {cause}", fails_action=True)


async def history_command(tab: Tab, word: str) -> tuple[str, dict[str, object]]:
    if word == "reload":
        return "Page.reload", {}
    history = await tab.session.send("Page.getNavigationHistory")
    index = history["currentIndex"] + HISTORY_STEPS[word]
    if not 0 <= index < len(history["entries"]):
        raise ActionError(f"This tab has no page to go {word} to. Navigate to a URL instead.")
    return "Page.navigateToHistoryEntry", {"entryId": history["entries"][index]["id"]}
