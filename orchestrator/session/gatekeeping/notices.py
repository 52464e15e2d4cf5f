"""What the gate refused or sent: one list for the result, and short lines for the agent. No I/O."""

from orchestrator.browser.surroundings import Notice
from orchestrator.outcome import Blocked, Write, WriteState
from orchestrator.text import shorten
from proxy_addons.policy import PolicyError, parse_url

MAX_BLOCKED = 1000  # distinct entries in a result; the audit log has them all
_MAX_URL = 120
_MAX_ITEMS = 5


class Notices:
    def __init__(self) -> None:
        self._blocked: dict[tuple[str, str, str], Blocked] = {}
        self._told: set[str] = set()
        self._waiting: list[Notice] = []
        self._unlisted_hosts: list[str] = []
        self._quiet_refusals: list[str] = []

    @property
    def blocked(self) -> list[Blocked]:
        return list(self._blocked.values())

    def count_blocked(self, method: str, url: str, reason: str) -> None:
        identity = (method, url.partition("?")[0], reason)
        if identity in self._blocked:
            self._blocked[identity].count += 1
        elif len(self._blocked) < MAX_BLOCKED:
            self._blocked[identity] = Blocked(method, url, reason)

    def tell(self, text: str, *, fails_action: bool = False) -> None:
        if (notice := Notice(text, fails_action)) not in self._waiting:
            self._waiting.append(notice)

    def tell_unlisted(self, url: str) -> None:
        self._once(self._unlisted_hosts, host_of(url))

    def tell_quiet_refusal(self, method: str, url: str, reason: str) -> None:
        self._once(self._quiet_refusals, f"{method} {shorten(url.partition('?')[0], _MAX_URL)} ({reason})")

    def tell_write(self, write: Write, *, is_the_agents: bool) -> None:
        request = brief(write.method, write.url)
        if write.state is WriteState.ANSWERED:
            self.tell(f"Sent {request}; the site answered {write.status}.")
        elif write.state is WriteState.DRY_RUN:
            self.tell(
                f"Dry run: {request} was not sent. Do not try it again; go on as far as you can without it."
            )
        elif write.state is WriteState.UNCERTAIN:
            self.tell(f"Sent {request}, but its outcome is unknown: {write.reason}.", fails_action=True)
        else:
            self.tell(f"{request} was not sent: {write.reason}.", fails_action=is_the_agents)

    def take(self) -> list[Notice]:
        notices, self._waiting = self._waiting, []
        for items, wording in (
            (self._unlisted_hosts, "Blocked, as not among the job's sites: {}."),
            (self._quiet_refusals, "Refused in the background: {}."),
        ):
            if items:
                more = [f"{len(items) - _MAX_ITEMS} more"] if len(items) > _MAX_ITEMS else []
                notices.append(Notice(wording.format(", ".join(items[:_MAX_ITEMS] + more))))
                items.clear()
        return notices

    def _once(self, items: list[str], item: str) -> None:
        if item not in self._told and len(self._told) < MAX_BLOCKED:
            self._told.add(item)
            items.append(item)


def brief(method: str, url: str) -> str:
    return f"{method} {shorten(url, _MAX_URL)}"


def destination(method: str, url: str) -> str:
    """For a person, without the query, unless that is all there is to the request."""
    return brief(method, url if method == "GET" else url.partition("?")[0])


def host_of(url: str) -> str:
    try:
        parsed = parse_url(url)
    except PolicyError:
        return shorten(url, _MAX_URL)
    return parsed.origin.partition("://")[2] if parsed.host else f"{parsed.scheme}:"
