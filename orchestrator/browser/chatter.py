"""What pages say unasked: dialogs, which are answered at once, and console messages, which are kept."""

import json
from collections.abc import Callable, Coroutine
from typing import Any

from orchestrator.browser.devtools import Message, Session
from orchestrator.browser.news import News
from orchestrator.browser.surroundings import Surroundings
from orchestrator.browser.tab import Tab
from orchestrator.browser.world import defuse
from orchestrator.text import shorten
from proxy_addons.policy import Access

MAX_RECORDED_CONSOLE_MESSAGES = 500
MAX_MESSAGE = 500
_DISMISSALS = {
    "confirm": " and was dismissed, as this job may not write here",
    "prompt": " and was dismissed",
}


class Chatter:
    def __init__(
        self, surroundings: Surroundings, news: News, spawn: Callable[[Coroutine[Any, Any, None]], None]
    ) -> None:
        self.keeps_console = True  # Not while a person types: a page may log each key.
        self._surroundings = surroundings
        self._news = news
        self._spawn = spawn
        self._console_messages = 0

    def follow(self, tab: Tab, session: Session) -> None:
        session.on(
            "Page.javascriptDialogOpening", lambda event: self._spawn(self._answer(tab, session, event))
        )
        session.on("Runtime.consoleAPICalled", lambda event: self._on_console(tab, event))
        session.on("Runtime.exceptionThrown", lambda event: self._on_error(tab, event["exceptionDetails"]))
        session.on(
            "Log.entryAdded", lambda event: self._log(tab, event["entry"]["level"], event["entry"]["text"])
        )
        session.tell("Log.enable")

    async def _answer(self, tab: Tab, session: Session, dialog: Message) -> None:
        kind = dialog["type"]
        is_accepted = kind == "beforeunload"
        message = shorten(self._surroundings.scrub(dialog["message"]), MAX_MESSAGE)
        said = f"The page's {kind} dialog said {json.dumps(message, ensure_ascii=False)}"
        if kind == "confirm" and self._may_write(tab.frames.address_of(dialog["frameId"])):
            await self._surroundings.confirm_accepted(dialog["message"])
            self._news.tell(f"{said} and was accepted.")
            is_accepted = True
        elif not is_accepted:
            self._news.tell(f"{said}{_DISMISSALS.get(kind, '')}.")
        session.tell("Page.handleJavaScriptDialog", {"accept": is_accepted})

    def _may_write(self, url: str) -> bool:
        site = self._surroundings.policy.site_for(url)
        return site is not None and site.access is Access.WRITE

    def _on_console(self, tab: Tab, call: Message) -> None:
        self._log(tab, call["type"], " ".join(map(_shown, call["args"])))

    def _on_error(self, tab: Tab, details: Message) -> None:
        thrown = _shown(details["exception"]) if "exception" in details else details["text"]
        message = thrown.partition("\n    at ")[0].removeprefix("Error: ")
        self._log(tab, "error", f"Uncaught {message}")
        tab.activity.script_error = defuse(shorten(" ".join(tab.scrub(message).split()), 200))

    def _log(self, tab: Tab, level: str, text: str) -> None:
        if not self.keeps_console:
            return
        text = shorten(" ".join(tab.scrub(text).split()), MAX_MESSAGE)
        tab.console.append(f"{level}: {text}")
        self._console_messages += 1
        if self._console_messages <= MAX_RECORDED_CONSOLE_MESSAGES:
            self._surroundings.record("console", tab=tab.id, level=level, text=text)


def _shown(value: Message) -> str:
    """A value of the page's, much as a browser's console prints it."""
    if "value" in value:
        return value["value"] if isinstance(value["value"], str) else json.dumps(value["value"])
    properties = value.get("preview", {}).get("properties", ())
    if value.get("subtype") == "array":
        return f"[{', '.join(map(_previewed, properties))}]"
    if value.get("className") == "Object":
        return f"{{{', '.join(f'{each["name"]}: {_previewed(each)}' for each in properties)}}}"
    return str(value.get("description", value["type"]))


def _previewed(member: Message) -> str:
    """The browser cuts the middle out of a long text. Half a secret would not be recognised and masked."""
    text: str = member.get("value", "…")
    return "…" if "…" in text else text
