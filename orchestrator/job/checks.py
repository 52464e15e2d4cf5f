"""The entries of `verify`, which must all hold for a run to succeed."""

from dataclasses import dataclass

from orchestrator.job.node import Node
from orchestrator.job.rules import RuleTemplate, read_rule
from orchestrator.job.sections import read_count
from orchestrator.job.template import Scope, Values, fill
from orchestrator.job.url_pattern import UrlPattern, read_url_pattern
from proxy_addons.policy import Rule


@dataclass(frozen=True)
class TextCheck:
    """The last page shows this text."""

    text: str
    where: str


@dataclass(frozen=True)
class UrlCheck:
    """The last page's URL matches."""

    pattern: UrlPattern
    where: str


@dataclass(frozen=True)
class SentCheck:
    """At least `count` writes were sent that `rule` permits. With no rule, any write counts."""

    rule: Rule | None
    count: int
    where: str


@dataclass(frozen=True)
class DownloadsCheck:
    """At least `count` files were downloaded."""

    count: int
    where: str


type Verification = TextCheck | UrlCheck | SentCheck | DownloadsCheck
type VerificationTemplate = Verification | RuleTemplate


def read_verify(node: Node, scope: Scope, *, has_downloads: bool) -> tuple[VerificationTemplate, ...]:
    def read_downloads(child: Node) -> DownloadsCheck:
        if not has_downloads:
            raise child.problem("this check can't hold, as the job has no `downloads`. Add that.")
        return DownloadsCheck(read_count(child), child.where)

    def read_entry(entry: Node) -> dict[str, VerificationTemplate]:
        return entry.fields(
            text=lambda child: TextCheck(scope.text(child), child.where),
            url=lambda child: UrlCheck(read_url_pattern(child, scope), child.where),
            sent=lambda child: _read_sent(child, scope),
            downloads=read_downloads,
        )

    return tuple(check for entry in node.items(read_entry) for check in entry.values())


def build_check(check: VerificationTemplate, values: Values) -> Verification:
    if isinstance(check, RuleTemplate):
        return SentCheck(check.build(values), check.times, check.where)
    return fill(check, values)


def _read_sent(node: Node, scope: Scope) -> SentCheck | RuleTemplate:
    if isinstance(node.content, str) and node.content.isdigit():
        return SentCheck(None, read_count(node), node.where)
    rule = read_rule(node, scope, counted=True)
    if rule.outline().method == "*":
        raise node.problem("`sent` needs a method, as in POST /orders.")
    return rule
