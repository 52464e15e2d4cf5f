"""The narrowest lines for `sites` that would have let a run's refused requests through. No I/O.

A page chooses what it asks for, so nothing of it may become a wildcard, a placeholder or more YAML.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from orchestrator.audit.exchanges import Exchange
from orchestrator.audit.log import Event
from orchestrator.text import count_of, printable, shorten
from proxy_addons.masking import MASK
from proxy_addons.policy import Access, Cause, Policy, PolicyError, Site, SitePattern
from proxy_addons.policy.request import READ_METHODS
from proxy_addons.policy.sites import ASSET_DESTINATIONS
from proxy_addons.policy.suggestions import yaml_text

_MOST_PATHS = 5  # With more, a list of paths would be a guess at what the next run asks for.
_LONGEST_VALUE = 200
_ORDER = list(Access)
_PRIVATE_ADDRESS = re.compile(r'add `addresses: \["([0-9a-f:.]+)"\]`')
_WRITE_CAUSES = (Cause.CONFIRM_RULE, Cause.AFTER_CONFIRM, Cause.READ_ONLY)


@dataclass
class Need:
    """What one site lacks."""

    site: str
    access: Access
    is_listed: bool
    requests: list[Exchange] = field(default_factory=list)
    additions: dict[str, dict[str, None]] = field(default_factory=dict)  # By key, in order, as YAML.
    perhaps_reads: dict[str, None] = field(default_factory=dict)

    @property
    def purpose(self) -> str:
        kinds = dict.fromkeys(_kind(request) for request in self.requests)
        return printable(f"{count_of(len(self.requests), 'request')}: {shorten(', '.join(kinds), 60)}")

    def add(self, key: str, entry: str) -> None:
        self.additions.setdefault(key, {})[entry] = None

    def raise_to(self, access: Access) -> None:
        self.access = max(self.access, access, key=_ORDER.index)

    def lines(self) -> Iterator[str]:
        remark = (
            f"  # {'add to its entry; ' if self.is_listed else ''}{self.purpose}" if self.requests else ""
        )
        if not (self.additions or self.perhaps_reads):
            yield f"  {yaml_text(self.site)}: {self.access}{remark}"
            return
        yield f"  {yaml_text(self.site)}:{remark}"
        yield f"    access: {self.access}"
        for key, entries in self.additions.items():
            yield f"    {key}:"
            yield from (f"      - {entry}" for entry in entries)
        if self.perhaps_reads:
            yield "    # If these change nothing, `access: read` is enough, with:"
            yield "    # reads:"
            yield from (f"    #   - {printable(entry)}" for entry in self.perhaps_reads)


@dataclass
class Suggestions:
    needs: dict[str, Need] = field(default_factory=dict)
    passed_over: dict[str, None] = field(default_factory=dict)  # Refusals that no line should lift.


def suggest(started: Event, exchanges: Iterable[Exchange]) -> Suggestions:
    """`started` is the run's first event."""
    started = started if started.get("event") == "run_started" else {}
    policy = Policy(tuple(_sites(started.get("policy", []))))
    found = Suggestions()
    for exchange in exchanges:
        if exchange.was_let_through or exchange.approval in ("approved", "dry_run"):
            continue
        need = _site_of(exchange, policy)
        if need and _meet(need := found.needs.get(need.site, need), exchange, started.get("inputs", {})):
            need.requests.append(exchange)
            found.needs[need.site] = need
        else:
            address = shorten(exchange.url.partition("?")[0], 100)
            found.passed_over[printable(f"{exchange.method} {address}: {exchange.reason}")] = None
    for need in found.needs.values():
        if not need.is_listed and len(need.additions.get("paths", ())) > _MOST_PATHS:
            del need.additions["paths"]
    return found


def _sites(recorded: list[Any]) -> Iterator[Site]:
    for site in recorded:
        with suppress(PolicyError, ValueError):  # Redaction or the log's bounds may have changed it.
            match site:
                case {"site": str(pattern), "access": str(access)}:
                    yield Site(SitePattern.parse(pattern), Access(access))


def _site_of(exchange: Exchange, policy: Policy) -> Need | None:
    if site := policy.site_for(exchange.url):
        return Need(str(site.pattern), site.access, is_listed=True)
    try:
        pattern = SitePattern.parse(exchange.parts.origin)
    except PolicyError:
        return None
    is_real = exchange.parts.origin != "null" and not pattern.wildcard
    return Need(str(pattern), Access.ASSETS, is_listed=False) if is_real else None


def _meet(need: Need, exchange: Exchange, inputs: Mapping[str, object]) -> bool:
    """Adds what the request lacked. False if it was refused on purpose, or no line can pass it."""
    if exchange.decision == "held":
        rule = _standing_approval(exchange, inputs) if exchange.outcome == "unanswered" else None
        if rule:
            need.add("allow", rule)
        return bool(rule)
    cause = Cause.UNLISTED if exchange.cause == "host" and not need.is_listed else exchange.cause
    if cause in (Cause.UNLISTED, Cause.PATH):
        need.add("paths", yaml_text(_path(exchange)))
    if cause in (Cause.UNLISTED, Cause.ASSETS_ONLY, *_WRITE_CAUSES):
        need.raise_to(Access.WRITE if cause in _WRITE_CAUSES else _least_access(exchange))
        if exchange.suggested_read:
            need.perhaps_reads[exchange.suggested_read] = None
    elif cause == Cause.WEBSOCKET:
        need.raise_to(Access.READ)
        need.add("websockets", yaml_text(_path(exchange)))
    elif cause == Cause.ADDRESS and (address := _PRIVATE_ADDRESS.search(exchange.reason)):
        need.add("addresses", f'"{address[1]}"')
    else:
        return cause == Cause.PATH
    return True


def _least_access(exchange: Exchange) -> Access:
    if exchange.method not in READ_METHODS:
        return Access.WRITE
    is_asset = exchange.destination in ASSET_DESTINATIONS and exchange.parts.scheme == "https"
    return Access.ASSETS if is_asset else Access.READ


def _standing_approval(write: Exchange, inputs: Mapping[str, object]) -> str | None:
    placeholders = {str(value): f"{{{{ {name} }}}}" for name, value in inputs.items() if value != MASK}
    values: dict[str, dict[str, None]] = {}
    ignored: dict[str, None] = {}
    for name, value in write.fields:
        if "*" in name or "{{" in name or name == "[cut]" or len(name) > _LONGEST_VALUE:
            return None
        if MASK in value or "{{" in value or len(value) > _LONGEST_VALUE or not name:
            ignored[name] = None
        else:
            values.setdefault(name, {})[yaml_text(placeholders.get(value, value))] = None
    listed = (
        f"{yaml_text(name)}: {next(iter(some)) if len(some) == 1 else f'[{", ".join(some)}]'}"
        for name, some in values.items()
        if name not in ignored
    )
    rule = f"request: {yaml_text(f'{write.method} {_path(write)}')}\n        fields: {{{', '.join(listed)}}}"
    return rule + (f"\n        ignore: [{', '.join(map(yaml_text, ignored))}]" if ignored else "")


def _path(exchange: Exchange) -> str:
    return quote(exchange.parts.path, safe="/%:@!$&'()+,;=")


def _kind(exchange: Exchange) -> str:
    if exchange.method not in READ_METHODS:
        return exchange.method
    if exchange.destination is None:  # A browser says what it wants only over HTTPS.
        return exchange.parts.path.rpartition("/")[2] or "page"
    return {"document": "page", "empty": "data"}.get(exchange.destination, exchange.destination)
