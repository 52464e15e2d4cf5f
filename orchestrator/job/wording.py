"""Sites and rules in words, for people and for the record."""

from typing import Any

from orchestrator.job.sites import RULE_KINDS
from proxy_addons.policy import Rule, Site

_LISTS = ("paths", "addresses", "graphql", "websockets")


def site_as_json(site: Site) -> dict[str, Any]:
    """As a job file has it, with the inputs filled in."""
    lists = {key: [str(item) for item in getattr(site, key)] for key in _LISTS}
    rules = {kind: [_rule_as_json(rule, kind) for rule in getattr(site, kind)] for kind in RULE_KINDS}
    return {
        "site": str(site.pattern),
        "access": site.access,
        **{k: v for k, v in (lists | rules).items() if v},
    }


def matcher_in_words(one_of: tuple[str, ...] | None, minimum: object, maximum: object) -> str:
    bounds = (("at least", minimum), ("at most", maximum))
    parts = [" or ".join(f"'{value}'" for value in one_of)] if one_of else []
    return (
        " and ".join(parts + [f"{word} {bound}" for word, bound in bounds if bound is not None]) or "anything"
    )


def _rule_as_json(rule: Rule, kind: str) -> dict[str, Any]:
    described: dict[str, Any] = {"rule": str(rule)}
    if isinstance(rule.fields, tuple):
        described["fields"] = [[name, matcher_in_words(**vars(matcher))] for name, matcher in rule.fields]
        described["ignore"] = list(rule.ignore)
    return described | ({"times": rule.times} if kind == "allow" else {})
