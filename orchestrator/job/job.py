"""A job as its file states it, and how it becomes the plan of one run."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self
from zoneinfo import ZoneInfo

from orchestrator.errors import SetupError
from orchestrator.job import sections
from orchestrator.job.actions import Actions
from orchestrator.job.capping import capped, check_folders
from orchestrator.job.ceiling import Ceiling, load_ceilings
from orchestrator.job.checks import VerificationTemplate, build_check
from orchestrator.job.contract import Contract
from orchestrator.job.document import parse_document, read_file
from orchestrator.job.inputs import Input, convert_inputs
from orchestrator.job.job_reader import read_job
from orchestrator.job.node import JobError, quote, read_each
from orchestrator.job.notify import Notify
from orchestrator.job.output import OutputTemplate
from orchestrator.job.plan import Plan
from orchestrator.job.rules import RuleTemplate
from orchestrator.job.schedule import Schedule
from orchestrator.job.sites import SiteTemplate
from orchestrator.job.steps import Step, check_steps
from orchestrator.job.template import RUN_DATE, RUN_ID, Template, UrlTemplate, Values
from orchestrator.job.values import Value, as_text
from proxy_addons.policy import Access, Policy, PolicyError, Verdict, parse_url

if TYPE_CHECKING:
    from orchestrator.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Job:
    """Made by `load` or `parse`. Whatever is wrong with a job or its inputs is a `SetupError`."""

    path: Path
    places: Mapping[str, str]  # Where each section stands, such as "job.yaml:12".
    source: str = field(repr=False)  # The file's text, for a worker that can't see the file.
    given: Mapping[str, Value] = field(default_factory=dict)

    # The sections, under their keys in the file.
    sites: tuple[SiteTemplate, ...]
    name: str | None = None
    task: Template | None = None
    start: UrlTemplate | None = None
    inputs: Mapping[str, Input] = field(default_factory=dict)
    key: Template | None = None
    credentials: tuple[str, ...] = ()
    downloads: sections.DownloadsTemplate | None = None
    uploads: Template | None = None
    actions: Actions = field(default_factory=Actions)
    approval: sections.ApprovalTimes = field(default_factory=sections.ApprovalTimes)
    limits: sections.Limits = field(default_factory=sections.Limits)
    model: str = sections.DEFAULT_MODEL
    browser: sections.Browser = field(default_factory=sections.Browser)
    result: Contract = field(default_factory=Contract)
    verify: tuple[VerificationTemplate, ...] = ()
    steps: tuple[Step, ...] = ()
    output: OutputTemplate | None = None
    schedule: Schedule | None = None
    notify: Notify | None = None

    @classmethod
    def load(cls, path: str | PathLike[str], inputs: Mapping[str, object] | None = None) -> Self:
        return cls.parse(read_file(Path(path)), path, inputs)

    @classmethod
    def parse(
        cls, text: str, path: str | PathLike[str] = "job.yaml", inputs: Mapping[str, object] | None = None
    ) -> Self:
        """The job that `text` would be as the file at `path`."""
        path = Path(path)
        root = parse_document(text, path.name)
        places = {key: node.where for key, node in root.mapping().items()}
        job = cls(path=path.absolute(), places=places, source=text, **read_job(root))
        return job.with_inputs(inputs or {})

    @property
    def identity(self) -> str:
        """What the store knows the job by."""
        return _canonical(self.name) if self.name else str(self.path.resolve())

    def with_inputs(self, inputs: Mapping[str, object]) -> Self:
        """This job with `inputs` on top of those that it was given before."""
        return replace(self, given={**self.given, **convert_inputs(self.inputs, inputs, self.path.name)})

    def policy(self, settings: "Settings") -> Policy:
        """The policy outside any run. It lacks the rules that `unfilled_rules` lists."""
        return self._policy(settings, self._values())

    def unfilled_rules(self) -> list[RuleTemplate]:
        """The rules that need an input which has not been given, or a run's id."""
        known = self._values().keys()
        rules = (rule for site in self.sites for rules in site.rules.values() for rule in rules)
        return [rule for rule in rules if not rule.names <= known]

    def under(self, ceilings: Sequence[Ceiling], settings: "Settings") -> "Job":
        """This job with its defaults lowered to the ceilings. Raises `JobError` if it asks for more."""
        job: Job = self
        for ceiling in ceilings:
            job = capped(job, ceiling, settings)
        return job

    def plan(self, settings: "Settings", run_id: str) -> Plan:
        """Every run begins here, so this is where the operator's ceilings hold."""
        ceilings = load_ceilings(settings)
        plan = self.under(ceilings, settings)._plan(settings, run_id, ceilings)
        check_folders(self, plan, ceilings, settings)
        return plan

    def _plan(self, settings: "Settings", run_id: str, ceilings: Sequence[Ceiling]) -> Plan:
        inputs = self._known_inputs()
        if missing := [self.inputs[name] for name in self.inputs if name not in inputs]:
            raise JobError(*(str(declared.problem("is missing.")) for declared in missing))
        self.result.check_schema()
        read_each(self.sites, lambda site: site.check_reachable(settings.local))

        values = {**self._values(), RUN_ID: run_id}
        policy = self._policy(settings, values)
        start = self._start(policy, values)
        base_url = start or self._only_root()
        check_steps(self.steps, values, base_url)
        return Plan(
            name=self.identity,
            path=self.path,
            source=self.source,
            ceilings={str(ceiling.path): ceiling.sha256 for ceiling in ceilings},
            task=self.task.fill(values) if self.task else None,
            start=start,
            base_url=base_url,
            inputs=inputs,
            values=values,
            key=_canonical(self.key.fill(values)) if self.key else None,
            policy=policy,
            credentials=self.credentials,
            model=self.model,
            steps=self.steps,
            verify=read_each(self.verify, lambda check: build_check(check, values)),
            downloads=self.downloads.filled(values, self.path.parent) if self.downloads else None,
            uploads=self._uploads(values),
            output=self.output.filled(values, self.path.parent) if self.output else None,
            approval=self.approval,
            limits=self.limits,
            browser=self.browser,
            contract=self.result,
            actions=self.actions,
            site_actions={site.bare.pattern: site.actions for site in self.sites},
        )

    def _known_inputs(self) -> dict[str, Value]:
        values = {name: self.given.get(name, declared.default) for name, declared in self.inputs.items()}
        return {name: value for name, value in values.items() if value is not None}

    def _values(self) -> dict[str, str]:
        today = datetime.now(ZoneInfo(self.browser.timezone) if self.browser.timezone else None).date()
        return {name: as_text(value) for name, value in (self._known_inputs() | {RUN_DATE: today}).items()}

    def _policy(self, settings: "Settings", values: Values) -> Policy:
        sites = read_each(self.sites, lambda site: site.build(values))
        try:
            return Policy(sites, settings.resolve, settings.local)
        except PolicyError as error:
            raise SetupError(f"CORDON_RESOLVE or --resolve: {error}") from None

    def _start(self, policy: Policy, values: Values) -> str | None:
        if self.start is None:
            root = self._only_root() if self.task else None
            return root if root and policy.decide_navigation(root).allowed else None
        try:
            url = parse_url(self.start.fill(values)).href
        except ValueError as error:
            raise JobError(f"{self.places['start']}: start: {error}") from None
        if (decision := policy.decide_navigation(url)).verdict is Verdict.BLOCKED:
            raise JobError(f"{self.places['start']}: can't start at {quote(self.start)}: {decision.reason}.")
        return url

    def _only_root(self) -> str | None:
        match [site.bare.pattern for site in self.sites if site.bare.access is not Access.ASSETS]:
            case [only] if not only.wildcard:
                return parse_url(f"{only.scheme}://{str(only).removeprefix('http://')}/").href
        return None

    def _uploads(self, values: Values) -> sections.Uploads | None:
        if self.uploads is None:
            return None
        try:
            return sections.Uploads(sections.locate(self.uploads.fill(values), self.path.parent))
        except ValueError as error:
            raise JobError(f"{self.places['uploads']}: uploads: {error}") from None


def _canonical(identity: str) -> str:
    """One spelling for names and keys that look the same, so that the ledger sees a repeat."""
    return unicodedata.normalize("NFC", identity.strip())
