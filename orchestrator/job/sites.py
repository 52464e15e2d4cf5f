"""A job's `sites`, which become its policy once the inputs are known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

from orchestrator.job.actions import Actions, read_actions
from orchestrator.job.node import JobError, Node, quote, read_each
from orchestrator.job.rules import RuleTemplate, read_literal, read_rule, refuse_placeholder
from orchestrator.job.template import Scope, Values
from proxy_addons.policy import Access, PathPattern, PolicyError, Rule, Site, SitePattern

MAX_SITES = 1000
RULE_KINDS = ("block", "confirm", "reads", "sign_in", "allow")


@dataclass(frozen=True)
class SiteTemplate:
    bare: Site  # Without its rules.
    rules: Mapping[str, tuple[RuleTemplate, ...]]
    actions: Actions
    where: str
    places: Mapping[str, str]  # Of its keys.

    def build(self, values: Values) -> Site:
        """The site with each rule that `values` can fill."""
        return self.with_rules(lambda rule: rule.build(values) if rule.names <= values.keys() else None)

    def check_reachable(self, local_ports: frozenset[int]) -> None:
        try:
            self.bare.pattern.check_reachable(local_ports)
        except PolicyError as error:
            raise JobError(f"{self.where}: {error}") from None

    def with_rules(self, build: Callable[[RuleTemplate], Rule | None]) -> Site:
        built: dict[str, Any] = {
            key: tuple(filter(None, read_each(rules, build))) for key, rules in self.rules.items()
        }
        return replace(self.bare, **built)


def read_sites(node: Node, scope: Scope) -> tuple[SiteTemplate, ...]:
    shape = "a mapping from each site to its access, such as {example.com: read}"
    if len(node.mapping(shape)) > MAX_SITES:
        raise node.problem(f"`sites` has over {MAX_SITES:,} entries. Use a wildcard, or split the job.")
    sites = node.entries(lambda child: _read_site(child, scope), shape)
    first_names: dict[SitePattern, str] = {}
    for name, site in sites.items():
        if (first := first_names.setdefault(site.bare.pattern, name)) != name:
            raise node.mapping()[name].problem(f"{quote(name)} is the same site as {quote(first)}. Keep one.")
    if not sites:
        raise node.problem(f"`sites` is empty. Make it {shape}.")
    return tuple(sites.values())


def _read_site(node: Node, scope: Scope) -> SiteTemplate:
    def read_rules(child: Node) -> tuple[RuleTemplate, ...]:
        return child.items(lambda item: read_rule(item, scope, counted=child.key == "allow"))

    refuse_placeholder(node.key, node)
    found: dict[str, Any] = (
        node.fields(
            "access",
            access=read_access,
            paths=lambda child: child.some(_read_path),
            graphql=lambda child: child.items(_read_path),
            websockets=lambda child: child.items(_read_path),
            addresses=lambda child: child.items(lambda item: item.parse(parse_network)),
            actions=read_actions,
            **dict.fromkeys(RULE_KINDS, read_rules),
        )
        if node.is_mapping
        else {"access": read_access(node)}
    )
    rules = {key: found.pop(key) for key in RULE_KINDS if key in found}
    actions = found.pop("actions", Actions())
    places = {key: child.where for key, child in node.mapping().items()} if node.is_mapping else {}
    try:
        site = SiteTemplate(Site(SitePattern.parse(node.key), **found), rules, actions, node.where, places)
        site.with_rules(RuleTemplate.outline)
    except PolicyError as error:
        raise node.problem(str(error)) from None
    return site


def read_access(node: Node) -> Access:
    if node.is_empty:
        raise node.problem(f"{quote(node.key)} needs an access after ': '. Choose from: {', '.join(Access)}.")
    return Access(node.one_of(list(Access), "access"))


def _read_path(node: Node) -> PathPattern:
    read_literal(node)
    return node.parse(PathPattern.parse)


def parse_network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text)
    except ValueError:
        raise ValueError(
            f"{quote(text)} is not an IP address or the start of a network. Write it like 10.20.0.0/16."
        ) from None
