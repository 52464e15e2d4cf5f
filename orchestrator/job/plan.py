"""One run of a job: its inputs checked and filled in, its paths absolute."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import ActionError
from orchestrator.job.actions import ActionRule, Actions, rule_for
from orchestrator.job.checks import Verification
from orchestrator.job.contract import Contract
from orchestrator.job.output import Output
from orchestrator.job.sections import ApprovalTimes, Browser, Downloads, Limits, Uploads
from orchestrator.job.steps import Step
from orchestrator.job.values import Value
from proxy_addons.policy import Access, Policy, PolicyError, SitePattern, parse_url


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    path: Path
    source: str  # The job file's text.
    ceilings: Mapping[str, str]  # The checksum of each that applied, by its path.
    task: str | None
    start: str | None
    base_url: str | None  # `start`, else the root of the only site.
    inputs: dict[str, Value]
    values: Mapping[str, str]  # What placeholders stand for, before any step has read a value.
    key: str | None
    policy: Policy
    credentials: tuple[str, ...]
    model: str
    steps: tuple[Step, ...]
    verify: tuple[Verification, ...]
    downloads: Downloads | None
    uploads: Uploads | None
    output: Output | None
    approval: ApprovalTimes
    limits: Limits
    browser: Browser
    contract: Contract
    actions: Actions
    site_actions: Mapping[SitePattern, Actions]

    @property
    def can_write(self) -> bool:
        return any(site.access is Access.WRITE for site in self.policy.sites)

    def action_rule(self, category: str, url: str) -> ActionRule:
        site = self.policy.site_for(url)
        return self._rule(category, self.site_actions[site.pattern] if site else Actions())

    def allows_anywhere(self, category: str) -> bool:
        """Whether some page allows it, at once or once confirmed."""
        return any(
            self._rule(category, self.site_actions[site.pattern]) != "deny"
            for site in self.policy.sites
            if site.access is not Access.ASSETS
        )

    def absolute_url(self, url: str, current: str) -> str:
        """Where a `goto` leads from the page at `current`. Raises `ActionError` if that is no URL."""
        try:
            return parse_url(url, current if self.policy.site_for(current) else self.base_url).href
        except PolicyError as error:
            raise ActionError(str(error)) from None

    def _rule(self, category: str, site: Actions) -> ActionRule:
        if (category == "download" and not self.downloads) or (category == "upload" and not self.uploads):
            return "deny"
        return rule_for(category, self.actions, site)
