"""Holds a job to a ceiling. What the job asks for beyond it is an error; a default beyond it is lowered."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from ipaddress import ip_network
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.job.actions import LOOSE_TO_STRICT, ActionRule, Actions, rule_for
from orchestrator.job.ceiling import PERMISSIONS, Cap, Ceiling
from orchestrator.job.document import parse_document
from orchestrator.job.node import MOST_PROBLEMS, JobError, Node, quote
from orchestrator.job.plan import Plan
from orchestrator.job.sites import SiteTemplate
from proxy_addons.policy import Access, Policy, SitePattern
from proxy_addons.policy.addresses import Network, Reach, address_reach, host_reach, parse_address

if TYPE_CHECKING:
    from orchestrator.job.job import Job
    from orchestrator.settings import Settings

_ACCESS = list(Access)  # From least to most.

type Excess = tuple[str, str, Cap[Any]]  # Where the job asks, what is wrong with that, and the cap.


def capped(job: "Job", ceiling: Ceiling, settings: "Settings") -> "Job":
    _refuse(
        [
            *_of_sites(job, ceiling),
            *_of_addresses(job, ceiling, settings),
            *_of_names(job, ceiling),
            *_of_actions(job, ceiling),
            *_of_limits(job, ceiling),
        ]
    )
    limits = {
        name: min(value, ceiling.limits[name].value)
        for name, value in vars(job.limits).items()
        if name in ceiling.limits
    }
    job = replace(job, limits=replace(job.limits, **limits))  # type: ignore[arg-type]
    if job.downloads and (size := ceiling.limits.get("download_size")):
        job = replace(
            job, downloads=replace(job.downloads, max_size=min(job.downloads.max_size, int(size.value)))
        )
    return _with_actions(job, ceiling.actions.value) if ceiling.actions else job


def check_folders(job: "Job", plan: Plan, ceilings: Iterable[Ceiling], settings: "Settings") -> None:
    """A folder can depend on the inputs, so this is known only for a run."""
    named: dict[str, list[Path | None]] = {
        "downloads": [plan.downloads.to] if plan.downloads else [],
        "uploads": [plan.uploads.folder] if plan.uploads else [],
        "output": [plan.output.csv, plan.output.jsonl] if plan.output else [],
    }
    used = [(section, _real(path)) for section, paths in named.items() for path in paths if path]
    _refuse(
        (job.places[section], f"{path} is outside the folders for {section}", cap)
        for ceiling in ceilings
        for section, path in used
        if (cap := ceiling.folders.get(section))
        and not any(path.is_relative_to(_real(folder)) for folder in cap.value)
    )
    # With the vault and its key, or the record and its key, a job would be bound by nothing.
    home = _real(settings.home)
    for section, path in used:
        if path.is_relative_to(home) or (section == "uploads" and home.is_relative_to(path)):
            raise JobError(
                f"{job.places[section]}: `{section}` would reach Cordon's own files in {home}, which no job "
                "may. Name a folder apart from it."
            )


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links.


def _refuse(excesses: Iterable[Excess]) -> None:
    problems = [f"{where}: {what} in the ceiling ({cap.where})." for where, what, cap in excesses]
    if problems:
        advice = "Narrow the job, or ask the operator to raise the ceiling."
        raise JobError(*list(dict.fromkeys(problems))[:MOST_PROBLEMS], advice)


def _of_sites(job: "Job", ceiling: Ceiling) -> Iterator[Excess]:
    asked = {site.bare.pattern: site for site in job.sites}
    caps = ceiling.sites.value if ceiling.sites else {}
    # A wildcard of the job may take in a host that the ceiling singles out, so both lists are gone through.
    for pattern in dict.fromkeys([*asked, *caps]):
        if (site := _governing(pattern, asked)) is None:
            continue
        cap = _governing(pattern, caps)
        if ceiling.sites and not cap:
            yield site.where, f"{pattern} is not among the `sites`", ceiling.sites
            continue
        accesses = filter(None, (cap.access if cap else None, ceiling.access))
        most = min(accesses, key=lambda access: _ACCESS.index(access.value), default=None)
        if most and _ACCESS.index(site.bare.access) > _ACCESS.index(most.value):
            yield site.where, f"{pattern} has `{site.bare.access}` here, but at most `{most.value}`", most
            continue
        rules = (cap and cap.rules) or ceiling.rules
        if not rules and most and most.value is not Access.WRITE:
            rules = Cap(frozenset(), most.where)  # Or `reads: [POST /*]` would undo `read`.
        if rules:
            yield from _of_rules(site, rules)


def _of_rules(site: SiteTemplate, cap: Cap[frozenset[str]]) -> Iterator[Excess]:
    for kind in PERMISSIONS:
        if kind not in cap.value and (site.rules.get(kind) or getattr(site.bare, kind)):
            what = (
                f"`{kind}` lets requests to {site.bare.pattern} pass unreviewed, and is not among the `rules`"
            )
            yield site.places[kind], what, cap


def _governing[T](pattern: SitePattern, entries: Mapping[SitePattern, T]) -> T | None:
    """The most specific entry that takes in all of `pattern`."""
    around = [
        outer
        for outer in entries
        if outer.scheme == pattern.scheme
        and outer.covers(pattern.host, pattern.port)
        and outer.wildcard >= pattern.wildcard
    ]
    return entries[max(around, key=lambda outer: outer.specificity)] if around else None


def _of_addresses(job: "Job", ceiling: Ceiling, settings: "Settings") -> Iterator[Excess]:
    if (proxies := ceiling.proxies) and settings.proxy and str(settings.proxy) not in proxies.value:
        yield "CORDON_UPSTREAM_PROXY", f"{settings.proxy} is not among the `proxies`", proxies
    if not (cap := ceiling.addresses):
        return
    policy = job.policy(settings)
    for site in job.sites:
        for where, how, network in _private_reach(site, policy):
            if not any(network.version == open_.version and network.subnet_of(open_) for open_ in cap.value):  # type: ignore[arg-type]
                yield where, f"{how} is not within the `addresses`", cap


def _private_reach(site: SiteTemplate, policy: Policy) -> Iterator[tuple[str, str, Network]]:
    """Each way in which a site leads off the public internet. Settings count: they may come with a job."""
    pattern = site.bare.pattern
    yield from ((site.places["addresses"], str(network), network) for network in site.bare.addresses)
    is_localhost = host_reach(pattern.host) is Reach.LOOPBACK and not parse_address(pattern.host)
    targets = {"127.0.0.1" if is_localhost else pattern.host: str(pattern)}
    within = [name for name in policy.resolve if pattern.covers(name.removeprefix("*."), pattern.port)]
    pins = [policy.pinned_address(pattern.host), *(policy.resolve[name] for name in within)]
    if pattern.wildcard:
        pins.append(policy.pinned_address(f"any.{pattern.host}"))
    targets |= {pin: f"{pin}, where CORDON_RESOLVE or --resolve points {pattern}," for pin in pins if pin}
    for target, how in targets.items():
        if (address := parse_address(target)) and address_reach(address) is not Reach.PUBLIC:
            yield site.where, how, ip_network(address)


def _of_names(job: "Job", ceiling: Ceiling) -> Iterator[Excess]:
    if cap := ceiling.credentials:
        for name in job.credentials:
            if name not in cap.value:
                yield job.places["credentials"], f"{quote(name)} is not among the `credentials`", cap
    if (cap := ceiling.models) and job.task and job.model not in cap.value:
        yield job.places.get("model", job.places["task"]), f"{job.model} is not among the `models`", cap


def _of_actions(job: "Job", ceiling: Ceiling) -> Iterator[Excess]:
    if not (cap := ceiling.actions):
        return
    stated = [(job.places.get("actions", ""), job.actions)]
    stated += [
        (site.places.get("actions", site.where), site.actions) for site in job.sites if site.actions.listed
    ]
    for where, actions in stated:
        for category, rule in actions.listed.items():
            if _stricter(rule, most := cap.value[category]) != rule:
                yield where, f"`{category}` is under `{rule}` here, but under `{most}`", cap
    for category, section in (("download", "downloads"), ("upload", "uploads")):
        if getattr(job, section) and cap.value[category] == "deny":
            yield job.places[section], f"`{section}` needs `{category}`, which is under `deny`", cap


def _with_actions(job: "Job", caps: Mapping[str, ActionRule]) -> "Job":
    def tightened(actions: Actions, site: Actions) -> Actions:
        rules = {category: rule_for(category, job.actions, site) for category in caps}
        lowered = {name: caps[name] for name, rule in rules.items() if _stricter(rule, caps[name]) != rule}
        return replace(actions, listed={**actions.listed, **lowered})

    sites = tuple(replace(site, actions=tightened(site.actions, site.actions)) for site in job.sites)
    return replace(job, actions=tightened(job.actions, Actions()), sites=sites)


def _stricter(*rules: ActionRule) -> ActionRule:
    return max(rules, key=LOOSE_TO_STRICT.index)


def _of_limits(job: "Job", ceiling: Ceiling) -> Iterator[Excess]:
    asked = {name: (value, ("limits", name)) for name, value in vars(job.limits).items()}
    if job.downloads:
        asked["download_size"] = job.downloads.max_size, ("downloads", "max_size")
    for name, (value, keys) in asked.items():
        if (cap := ceiling.limits.get(name)) and value > cap.value and (node := _as_written(job, *keys)):
            yield node.where, f"`{keys[1]}: {node.text()}` is above the limit", cap


def _as_written(job: "Job", section: str, key: str) -> Node | None:
    """None for a default. The file is parsed again, as only a job past its ceiling needs this."""
    found = _root(job.source, job.path).mapping().get(section)
    return found.mapping().get(key) if found else None


@functools.lru_cache(maxsize=16)
def _root(source: str, path: Path) -> Node:
    return parse_document(source, path.name)
