"""One site of a job, and what it makes of a request that is addressed to it."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto

from proxy_addons.policy.addresses import Network
from proxy_addons.policy.decisions import Cause, Decision, Verdict, allowed, blocked
from proxy_addons.policy.errors import PolicyError
from proxy_addons.policy.graphql_reads import is_graphql_read
from proxy_addons.policy.hosts import SitePattern
from proxy_addons.policy.paths import PathPattern
from proxy_addons.policy.request import READ_METHODS, Request
from proxy_addons.policy.rules import ANY_METHOD, Rule
from proxy_addons.policy.suggestions import literal_path, suggested_read, yaml_text

ASSET_DESTINATIONS = frozenset({"script", "style", "image", "font"})
_READ = allowed("a read on a listed site")


class Access(StrEnum):
    ASSETS = auto()
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class Site:
    pattern: SitePattern
    access: Access
    paths: tuple[PathPattern, ...] = ()
    addresses: tuple[Network, ...] = ()
    block: tuple[Rule, ...] = ()
    confirm: tuple[Rule, ...] = ()
    reads: tuple[Rule, ...] = ()
    graphql: tuple[PathPattern, ...] = ()
    sign_in: tuple[Rule, ...] = ()
    websockets: tuple[PathPattern, ...] = ()
    allow: tuple[Rule, ...] = ()
    marked_reads: frozenset[str] = frozenset()  # Fingerprints of the requests that a person called reads.

    def __post_init__(self) -> None:
        if self.access == Access.ASSETS:
            if self.pattern.scheme != "https":
                raise PolicyError(f"{self.pattern} cannot be `assets`, which needs HTTPS: make it `read`")
            if self.reads or self.graphql or self.sign_in or self.websockets:
                raise PolicyError(
                    f"{self.pattern} is `assets`, where `reads`, `graphql`, `sign_in` and `websockets` "
                    "have no effect: make it `read`"
                )
        if self.allow and self.access != Access.WRITE:
            raise PolicyError(f"{self.pattern} has `allow` rules, so it needs `access: write`")
        for rule in self.reads + self.sign_in + self.allow:
            if rule.method == ANY_METHOD:
                raise PolicyError(f"the rule {rule} permits, so it needs a method, as in POST {rule.path}")
        for rule in self.allow:
            if rule.fields is None:
                raise PolicyError(f"the `allow` rule {rule} must give `fields`, if only `fields: any`")

    def decide(self, request: Request, *, signing_in: bool, after_confirm: bool) -> Decision:
        for rule in self.block:
            if rule.catches(request):
                return blocked(Cause.BLOCK_RULE, f"it matches the `block` rule {rule}", f"block {rule}")
        if request.is_websocket and not _any_permits(self.websockets, request):
            remedy = f"add `websockets: [{_path(request)}]` to {self.pattern}"
            return blocked(Cause.WEBSOCKET, f"a WebSocket's frames cannot be reviewed; to open it, {remedy}")
        if signing_in and (step := next((rule for rule in self.sign_in if rule.permits(request)), None)):
            return allowed("part of signing in", Cause.SIGN_IN, f"sign_in {step}")
        if self.paths and not _any_permits(self.paths, request):
            return blocked(Cause.PATH, f"{_path(request)} is not among the `paths` of {self.pattern}")
        if self.access == Access.ASSETS and not _is_asset(request):
            return blocked(
                Cause.ASSETS_ONLY,
                f"{self.pattern} is listed for `assets` only (scripts, styles, images and fonts); "
                "anything else needs `read`",
            )
        return self._read_or_write(request, after_confirm)

    def _read_or_write(self, request: Request, after_confirm: bool) -> Decision:
        for rule in self.confirm:
            if rule.catches(request):
                write = self._write(Cause.CONFIRM_RULE, f"the `confirm` rule {rule} makes it a write")
                return replace(write, rule=f"confirm {rule}")
        if after_confirm and self.access != Access.ASSETS and not _is_static(request):
            return self._write(Cause.AFTER_CONFIRM, "it follows a confirm() dialog, which makes it a write")
        if self._is_read(request):
            return _READ if request.is_plain_read else replace(_READ, rule=self._read_rule(request))
        if self.access == Access.WRITE:
            return Decision(Verdict.HELD, Cause.WRITE, "a write needs approval")
        return blocked(Cause.READ_ONLY, f"a write to {self.pattern}, which is read-only; {_remedy(request)}")

    def _is_read(self, request: Request) -> bool:
        if request.is_plain_read and not self._is_graphql_call(request):
            return True
        return (
            any(rule.permits(request) for rule in self.reads)
            or (_any_permits(self.graphql, request) and is_graphql_read(request))
            or (bool(self.marked_reads) and request.fingerprint in self.marked_reads)
        )

    def _read_rule(self, request: Request) -> str:
        if rule := next((rule for rule in self.reads if rule.permits(request)), None):
            return f"reads {rule}"
        return "marked as a read" if request.fingerprint in self.marked_reads else "graphql"

    def _is_graphql_call(self, request: Request) -> bool:
        """Some servers run a mutation from a GET. A CORS preflight repeats the URL but runs nothing."""
        return (
            request.method != "OPTIONS"
            and any(path.catches(request.path) for path in self.graphql)
            and bool(request.fields or request.unparsed)
        )

    def _write(self, cause: Cause, reason: str) -> Decision:
        if self.access == Access.WRITE:
            return Decision(Verdict.HELD, cause, reason)
        return blocked(cause, f"{reason}, and {self.pattern} is read-only")


def _any_permits(patterns: tuple[PathPattern, ...], request: Request) -> bool:
    return any(pattern.permits(request.path) for pattern in patterns)


def _path(request: Request) -> str:
    return yaml_text(literal_path(request))


def _is_asset(request: Request) -> bool:
    destinations = request.header_values("sec-fetch-dest")
    return bool(destinations) and ASSET_DESTINATIONS.issuperset(destinations) and _is_subresource(request)


def _is_static(request: Request) -> bool:
    destinations = request.header_values("sec-fetch-dest")
    return request.path.is_static and ASSET_DESTINATIONS.issuperset(destinations) and _is_subresource(request)


def _is_subresource(request: Request) -> bool:
    return request.method in ("GET", "HEAD") and request.is_plain_read and not request.is_navigation


def _remedy(request: Request) -> str:
    if request.is_ambiguous:
        return f"no rule can pass it, since {request.unparsed}"
    if any(override.value not in (request.method, *READ_METHODS) for override in request.overrides):
        return "it overrides its method, and needs `access: write`"
    if is_graphql_read(request):
        return f"it is a GraphQL query, which `graphql: [{_path(request)}]` would pass"
    return f"if it only reads, add `reads: [{suggested_read(request)}]`"
