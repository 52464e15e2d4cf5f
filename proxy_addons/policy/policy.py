"""A job's sites together: which one a URL, connection or address belongs to, if any."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from ipaddress import ip_address
from typing import Self

from proxy_addons.policy.addresses import Reach, address_reach, host_reach, local_refusal, parse_address
from proxy_addons.policy.decisions import Cause, Decision, allowed, blocked
from proxy_addons.policy.errors import PolicyError, quoted
from proxy_addons.policy.hosts import SitePattern
from proxy_addons.policy.request import Request
from proxy_addons.policy.rules import Rule
from proxy_addons.policy.sites import Site
from proxy_addons.policy.suggestions import learned_read, literal_path, yaml_text
from proxy_addons.policy.urls import DEFAULT_PORTS, WEB_SCHEMES, Url, canonical_host, parse_url

_MAX_HOST_LENGTH = 253
_OBJECTIONS_SHOWN = 5
_NAVIGATION = (("Sec-Fetch-Mode", "navigate"), ("Sec-Fetch-Dest", "document"))

_NOT_A_URL = blocked(Cause.MALFORMED, "not a valid URL; write it in full, as in https://example.com/")
_NOT_A_HOST = blocked(Cause.MALFORMED, "not a valid host name")


@dataclass(frozen=True)
class Policy:
    sites: tuple[Site, ...]
    # These two are the operator's. A job cannot set them.
    resolve: Mapping[str, str] = field(default_factory=dict)
    local_ports: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        for pattern, count in Counter(site.pattern for site in self.sites).items():
            if count > 1:
                raise PolicyError(f"the site {pattern} is listed twice: merge the two entries")
        object.__setattr__(self, "resolve", dict(_pin(*entry) for entry in self.resolve.items()))

    def site_for(self, url: str) -> Site | None:
        try:
            return self._site_at(parse_url(url))
        except PolicyError:
            return None

    def pinned_address(self, host: str) -> str | None:
        """Where the operator points this name, if anywhere. The most specific entry wins."""
        try:
            name = canonical_host(host)
        except PolicyError:
            return None
        if parse_address(name) is not None:
            return None
        labels = name.split(".")
        keys = (name, *(".".join(["*", *labels[start:]]) for start in range(len(labels))))
        return next((self.resolve[key] for key in keys if key in self.resolve), None)

    def decide_navigation(self, url: str) -> Decision:
        """Whether a page may be opened. HELD is no refusal: the gate holds the request when it comes."""
        try:
            target = parse_url(url)
        except PolicyError:
            return _NOT_A_URL
        if (target.scheme, target.path) == ("about", "blank"):
            return allowed("an empty page")
        if target.scheme not in DEFAULT_PORTS:
            return _refuse_scheme(target)
        return self.decide(Request("GET", target.href.partition("#")[0], _NAVIGATION))

    def decide_connection(self, host: str, port: int) -> Decision:
        """Asked before the name is looked up, since a DNS query carries data too."""
        try:
            host = canonical_host(host)
        except PolicyError:
            return _NOT_A_HOST
        if refusal := self._refuse_host(host, port):
            return refusal
        if any(site.pattern.covers(host, port) for site in self.sites):
            return allowed("a listed site")
        return _refuse_unlisted(SitePattern("http" if port == 80 else "https", host, port))

    def decide_address(self, host: str, port: int, address: str) -> Decision:
        """Whether `address`, which `host` resolved to or spells out, may be dialled."""
        connection = self.decide_connection(host, port)
        if not connection.allowed:
            return connection
        host, target = canonical_host(host), parse_address(address)
        if target is None:
            return blocked(Cause.MALFORMED, f"{quoted(address)} is not an IP address")
        if target == parse_address(self.pinned_address(host) or ""):
            return allowed("the operator points this name at this address")

        reach = address_reach(target)
        if host_reach(host) is Reach.LOOPBACK:
            if reach is Reach.LOOPBACK:
                return allowed("the operator opened this port of localhost")
            return blocked(Cause.ADDRESS, f"{host} resolves to {target}, which is not this machine")
        if reach is Reach.PUBLIC:
            return allowed("a public address")
        if reach is not Reach.PRIVATE:
            return blocked(
                Cause.LOCAL,
                f"{host} resolves to {target}, a local or reserved address; "
                "only the operator can point a name there, with `--resolve`",
            )
        sites = filter(None, (self._site(scheme, host, port) for scheme in DEFAULT_PORTS))
        if target == parse_address(host) or any(target in net for site in sites for net in site.addresses):
            return allowed("a private address that the job lists")
        return blocked(
            Cause.ADDRESS,
            f"{host} resolves to the private address {target}; "
            f'if that is right, add `addresses: ["{target}"]`',
        )

    def decide(self, request: Request, *, signing_in: bool = False, after_confirm: bool = False) -> Decision:
        """HELD means a write on a `write` site."""
        site = self._admit(request)
        if isinstance(site, Decision):
            return site
        decision = site.decide(request, signing_in=signing_in, after_confirm=after_confirm)
        return decision if decision.rule else replace(decision, rule=f"{site.access} {site.pattern}")

    def standing_approvals(self, request: Request) -> tuple[Rule, ...]:
        """The `allow` rules that cover a held request. The caller counts their `times`."""
        return tuple(rule for rule in self._allow_rules(request) if rule.permits(request))

    def explain_unapproved(self, request: Request) -> str | None:
        """How the nearest `allow` rule fails to match. None if one matches, or if the site has none."""
        rules = self._allow_rules(request)
        if not rules:
            return None
        misses = [
            (rule, list(dict.fromkeys(rule.objections(request)))) for rule in rules if rule.is_about(request)
        ]
        if not misses:
            return f"no `allow` rule is for {yaml_text(f'{request.method} {literal_path(request)}')}"
        rule, objections = min(misses, key=lambda miss: len(miss[1]))
        if not objections:
            return None
        if (more := len(objections) - _OBJECTIONS_SHOWN) > 0:
            objections[_OBJECTIONS_SHOWN:] = [f"and {more} more"]
        return f"the `allow` rule {rule} does not cover it: {'; '.join(objections)}"

    def with_read(self, request: Request) -> Self:
        """This policy, with `request` and its like as reads. `block` and `confirm` still win."""
        site = self._admit(request)
        if isinstance(site, Decision):
            return self
        learned = () if request.unparsed else (learned_read(request),)
        wider = replace(
            site, reads=site.reads + learned, marked_reads=site.marked_reads | {request.fingerprint}
        )
        return replace(self, sites=tuple(wider if other is site else other for other in self.sites))

    def _admit(self, request: Request) -> Site | Decision:
        """The site that `request` is for, or its refusal."""
        try:
            url = parse_url(request.url)
        except PolicyError:
            return _NOT_A_URL
        if url.scheme not in WEB_SCHEMES:
            return _refuse_scheme(url)
        if refusal := self._refuse_host(url.host, url.port):
            return refusal
        site = self._site_at(url)
        if site is None:
            return _refuse_unlisted(SitePattern(WEB_SCHEMES[url.scheme], url.host, url.port))
        if url.has_credentials:
            return blocked(
                Cause.MALFORMED, "the URL holds a user name or password; those belong in the vault"
            )
        return site

    def _refuse_host(self, host: str, port: int) -> Decision | None:
        if len(host) > _MAX_HOST_LENGTH or "" in host.split("."):
            return _NOT_A_HOST
        refusal = local_refusal(host, port, self.local_ports)
        return blocked(Cause.LOCAL, refusal) if refusal else None

    def _allow_rules(self, request: Request) -> tuple[Rule, ...]:
        site = self._admit(request)
        return () if isinstance(site, Decision) else site.allow

    def _site_at(self, url: Url) -> Site | None:
        return self._site(WEB_SCHEMES.get(url.scheme), url.host, url.port)

    def _site(self, scheme: str | None, host: str, port: int) -> Site | None:
        for site in self._most_specific_first:
            if site.pattern.scheme == scheme and site.pattern.covers(host, port):
                return site
        return None

    @cached_property
    def _most_specific_first(self) -> list[Site]:
        return sorted(self.sites, key=lambda site: site.pattern.specificity, reverse=True)


def _pin(name: str, address: str) -> tuple[str, str]:
    wildcard = "*." if name.startswith("*.") else ""
    host = canonical_host(name.removeprefix(wildcard))
    try:
        return wildcard + host, str(ip_address(address.strip("[]")))
    except ValueError:
        raise PolicyError(f"cannot point {host} at {quoted(address)}: give an IP address") from None


def _refuse_scheme(url: Url) -> Decision:
    return blocked(Cause.SCHEME, f"only http and https URLs can be opened, not {url.scheme[:40]}:")


def _refuse_unlisted(site: SitePattern) -> Decision:
    return blocked(Cause.UNLISTED, f"{site} is not among the job's sites; to allow it, add it under `sites`")
