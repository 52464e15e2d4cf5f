"""A job in plain words, and what in it deserves a second look. No I/O."""

from collections.abc import Iterator

from orchestrator.job.actions import CATEGORIES, Actions, rule_for
from orchestrator.job.job import Job
from orchestrator.job.rules import MatcherTemplate, RuleTemplate
from orchestrator.job.sites import SiteTemplate
from orchestrator.job.wording import matcher_in_words
from orchestrator.text import byte_size, count_of, shorten
from proxy_addons.policy import ANY_FIELDS, Access

_ACCESS = {
    Access.ASSETS: "may load scripts, styles, images and fonts, and open no page",
    Access.READ: "may open pages; a write is refused",
    Access.WRITE: "may open pages; a write waits for approval",
}
_RULES = {
    "block": "Refused",
    "confirm": "Counts as a write",
    "reads": "Counts as a read, unreviewed",
    "sign_in": "Passes while signing in",
    "allow": "Sent with nobody asked",
}
_LISTS = {
    "paths": "Only these paths",
    "addresses": "May be at these private addresses",
    "graphql": "GraphQL queries count as reads at",
    "websockets": "WebSockets, unreviewed, at",
}
_WIDEST_NETWORK = 2**16  # Addresses
_MANY_TIMES = 100


def explain(job: Job) -> Iterator[tuple[str, str]]:
    """Headings and their lines."""
    if job.steps:
        yield "Does", f"{count_of(len(job.steps), 'step')}, with no model"
    elif job.task:
        yield "Does", f"with {job.model}: {shorten(' '.join(job.task.split()), 200)}"
    for site in job.sites:
        yield "Sites", f"{site.bare.pattern}: {_ACCESS[site.bare.access]}"
        yield from (("Sites", f"  {line}") for line in _site_details(site, job.actions))
    yield "Sites", "Nothing else can be reached."
    yield "Signs in", f"with {', '.join(job.credentials)}" if job.credentials else "nowhere"
    if downloads := job.downloads:
        folder = downloads.to or "the run's folder"
        kinds = ", ".join(downloads.types) or "any type"
        yield (
            "Files",
            f"downloads {kinds}, up to {byte_size(downloads.max_size)} each, to {folder}",
        )
    if job.uploads:
        yield "Files", f"may upload anything in {job.uploads}"
    for path in filter(None, (job.output.csv, job.output.jsonl) if job.output else ()):
        yield "Files", f"appends its result to {path}"
    if not (job.downloads or job.uploads):
        yield "Files", "no downloads and no uploads"
    yield from (("Actions", line) for line in _action_lines(job.actions, Actions()))
    limits = job.limits
    with_model = f"; {limits.turns} turns, ${limits.cost:.2f}" if not job.steps else ""
    yield "Stops at", f"{limits.time:g} s, {limits.actions} actions, {limits.pages} pages{with_model}"
    if job.key:
        yield "Key", f"sends its write once for each {job.key}"
    if job.schedule:
        yield "Schedule", f"{job.schedule.cron} ({job.schedule.timezone or 'local time'})"


def cautions(job: Job) -> Iterator[str]:
    """Each begins with its place in the file."""
    for site in job.sites:
        yield from _site_cautions(site)
        for kind in ("allow", "reads", "sign_in"):
            for rule in site.rules.get(kind, ()):
                yield from (f"{rule.where}: {caution}" for caution in _rule_cautions(kind, rule))
    writable = next((site for site in job.sites if site.bare.access is Access.WRITE), None)
    if writable and not job.verify:
        yield f"{writable.where}: the job can write, but has no `verify`. Add a check that it worked."
    if writable and job.inputs and not job.key:
        yield f"{writable.where}: the job can write, but has no `key`, so running it again writes again."
    if any(rule_for("script", job.actions, site.actions) == "allow" for site in job.sites):
        where = job.places.get("actions", job.places["sites"])
        yield f"{where}: `script` runs any code in the signed-in page. Put it under `confirm`."
    if job.downloads and not job.downloads.types:
        yield f"{job.places['downloads']}: a download may be of any type, programs too. List `types`."


def _site_details(site: SiteTemplate, actions: Actions) -> Iterator[str]:
    for key, wording in _LISTS.items():
        if items := getattr(site.bare, key):
            yield f"{wording}: {', '.join(map(str, items))}"
    for kind, wording in _RULES.items():
        for rule in site.rules.get(kind, ()):
            often = "once" if rule.times == 1 else f"{rule.times} times"
            times = f", {often} a run" if kind == "allow" else ""
            yield f"{wording}{times}: {rule.request}"
            yield from (f"  {line}" for line in _field_lines(rule))
    if site.actions != Actions():
        yield from (f"Here, {line}" for line in _action_lines(actions, site.actions))


def _field_lines(rule: RuleTemplate) -> Iterator[str]:
    if rule.fields is ANY_FIELDS:
        yield "with any fields"
    elif isinstance(rule.fields, dict):
        yield from (f"{name} is {_in_words(matcher)}" for name, matcher in rule.fields.items())
    if rule.ignore:
        yield f"{', '.join(rule.ignore)} may be anything"


def _in_words(matcher: MatcherTemplate) -> str:
    return matcher_in_words(matcher.one_of, matcher.minimum, matcher.maximum)


def _action_lines(job: Actions, site: Actions) -> Iterator[str]:
    for rule, wording in (("deny", "may not"), ("confirm", "asks a person before it may")):
        if categories := [category for category in CATEGORIES if rule_for(category, job, site) == rule]:
            yield f"{wording}: {', '.join(categories)}"


def _site_cautions(site: SiteTemplate) -> Iterator[str]:
    bare = site.bare
    if bare.pattern.wildcard and bare.access is not Access.ASSETS:
        yield f"{site.where}: {bare.pattern} gives `{bare.access}` on every subdomain. List the hosts."
    if bare.pattern.scheme == "http" and bare.access is Access.WRITE:
        yield f"{site.where}: {bare.pattern} is not encrypted. Use HTTPS, if the site has it."
    for network in bare.addresses:
        if network.num_addresses > _WIDEST_NETWORK and network.version == 4:
            yield f"{site.where}: {network} is a large part of your network. Narrow it."
    for path in bare.websockets:
        yield f"{site.where}: the WebSocket at {path} can carry writes that nobody reviews."


def _rule_cautions(kind: str, rule: RuleTemplate) -> Iterator[str]:
    if str(rule.outline().path).strip("/") == "*":
        yield f"`{kind}` passes {rule.request} on every path. Name the path."
    if kind != "allow":
        return
    if rule.fields is ANY_FIELDS or "*" in rule.ignore:
        yield f"{rule.request} is approved whatever its fields say. Name each, in `fields` or `ignore`."
    if rule.times >= _MANY_TIMES:
        yield f"{rule.request} may be sent {rule.times} times in one run with nobody asked."
