"""The operator's ceiling: the most that any job may do. What it leaves out, it does not cap."""

import functools
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.job import quantities, sections
from orchestrator.job.actions import CATEGORIES, ActionRule, read_actions
from orchestrator.job.document import parse_document, read_file
from orchestrator.job.node import JobError, Node, Reader, quote
from orchestrator.job.sites import parse_network, read_access
from proxy_addons.company_proxy import CompanyProxy
from proxy_addons.policy import Access, PolicyError, SitePattern
from proxy_addons.policy.addresses import Network

if TYPE_CHECKING:
    from orchestrator.settings import Settings

SYSTEM_CEILING = Path("/etc/cordon/ceiling.yaml")
CEILING_FORMAT = 1

# The keys of a job's site by which a request that may write leaves with nobody asked.
PERMISSIONS = ("allow", "reads", "graphql", "sign_in", "websockets")


@dataclass(frozen=True)
class Cap[T]:
    value: T
    where: str


@dataclass(frozen=True)
class SiteCap:
    access: Cap[Access]
    rules: Cap[frozenset[str]] | None = None


@dataclass(frozen=True, kw_only=True)
class Ceiling:
    path: Path
    sha256: str
    sites: Cap[Mapping[SitePattern, SiteCap]] | None = None
    access: Cap[Access] | None = None
    rules: Cap[frozenset[str]] | None = None
    addresses: Cap[tuple[Network, ...]] | None = None
    proxies: Cap[frozenset[str]] | None = None
    credentials: Cap[frozenset[str]] | None = None
    models: Cap[frozenset[str]] | None = None
    actions: Cap[Mapping[str, ActionRule]] | None = None
    folders: Mapping[str, Cap[tuple[Path, ...]]] = field(default_factory=dict)
    limits: Mapping[str, Cap[float]] = field(default_factory=dict)


def load_ceilings(settings: "Settings") -> list[Ceiling]:
    """All of them apply. They are read for each run, so a worker needs no restart to obey a change."""
    paths = [*([SYSTEM_CEILING] if _is_there(SYSTEM_CEILING) else []), *filter(None, [settings.ceiling])]
    try:
        return [_parse(read_file(path), path) for path in dict.fromkeys(paths)]
    except JobError as error:
        problems = (re.sub(r"job(?= file|\.yaml\.$)", "ceiling", problem) for problem in error.problems)
        raise JobError(*problems, "No job runs until the operator's ceiling can be read.") from None


def _is_there(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return not isinstance(error, FileNotFoundError)  # One that can't be seen must not count as absent.
    return True


@functools.lru_cache(maxsize=4)
def _parse(text: str, path: Path) -> Ceiling:
    root = parse_document(text, str(path), "a ceiling is a mapping, such as `sites: {example.com: read}`")
    found = root.fields(
        format=lambda node: node.one_of([str(CEILING_FORMAT)], "format"),
        sites=_capped(_read_sites),
        access=_capped(read_access),
        rules=_capped(_read_rules),
        addresses=_capped(lambda node: node.items(lambda item: item.parse(parse_network))),
        proxies=_names(lambda item: str(item.parse(CompanyProxy.parse))),
        credentials=_names(sections.read_word),
        models=_names(sections.read_word),
        actions=_capped(_read_actions),
        folders=lambda node: _read_folders(node, path.parent),
        limits=_read_limits,
    )
    found.pop("format", None)
    return Ceiling(path=path, sha256=hashlib.sha256(text.encode()).hexdigest(), **found)


def _capped[T](read: Reader[T]) -> Reader[Cap[T]]:
    return lambda node: Cap(read(node), node.where)


def _names(read: Reader[str]) -> Reader[Cap[frozenset[str]]]:
    return _capped(lambda node: frozenset(node.items(read)))


def _read_sites(node: Node) -> dict[SitePattern, SiteCap]:
    sites: dict[SitePattern, SiteCap] = {}

    def add(entry: Node) -> None:
        try:
            pattern = SitePattern.parse(entry.key)
        except PolicyError as error:
            raise entry.problem(str(error)) from None
        if pattern in sites:
            raise entry.problem(f"{quote(entry.key)} is also at {sites[pattern].access.where}. Keep one.")
        if entry.is_mapping:
            sites[pattern] = SiteCap(
                **entry.fields("access", access=_capped(read_access), rules=_capped(_read_rules))
            )
        else:
            sites[pattern] = SiteCap(_capped(read_access)(entry))

    node.entries(add, "a mapping from each site to the most access it may have, such as {example.com: read}")
    return sites


def _read_rules(node: Node) -> frozenset[str]:
    return frozenset(node.items(lambda item: item.one_of(PERMISSIONS, "kind of rule")))


def _read_actions(node: Node) -> dict[str, ActionRule]:
    actions = read_actions(node)
    return {category: actions.listed.get(category, actions.default or "allow") for category in CATEGORIES}


def _read_folders(node: Node, base: Path) -> dict[str, Cap[tuple[Path, ...]]]:
    read = _capped(lambda child: child.items(lambda item: sections.locate(item.whole_text(), base)))
    return node.fields(downloads=read, uploads=read, output=read)


def _read_limits(node: Node) -> dict[str, Cap[float]]:
    def as_a_job_would(child: Node) -> Any:
        return getattr(sections.read_limits(Node({child.key: child}, node.key, node.where)), child.key)

    return node.fields(
        **{limit.name: _capped(as_a_job_would) for limit in fields(sections.Limits)},
        download_size=_capped(lambda child: child.parse(quantities.parse_size)),
    )
