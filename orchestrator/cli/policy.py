"""`cordon policy`: what a job's rules say, with no browser and no network."""

import json
import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, settings_from
from orchestrator.errors import SetupError
from orchestrator.text import printable

if TYPE_CHECKING:
    from orchestrator.job import Job
    from proxy_addons.policy import Policy

_COLOURS = {"allowed": "green", "held": "yellow", "blocked": "red"}


@click.group()
def policy() -> None:
    """Ask what a job's sites and rules allow."""


@policy.command()
@click.argument("job_file", metavar="JOB")
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--method", default="GET", show_default=True, help="The request's method.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@input_option
@network_options
def check(
    job_file: str,
    urls: tuple[str, ...],
    method: str,
    as_json: bool,
    inputs: dict[str, str],
    resolve: tuple[str, ...],
    local: tuple[str, ...],
) -> None:
    """Explain JOB in plain words, or say whether it may request each URL, and why.

    URLs can also come one a line from standard input. It exits with 0 if all are allowed, else with 1.
    """
    from orchestrator.job import Job
    from orchestrator.job.ceiling import load_ceilings

    if not re.fullmatch("[A-Za-z-]+", method):
        raise SetupError(f"--method '{printable(method)}' is not an HTTP method. Give one such as POST.")
    settings = settings_from(resolve, local)
    ceilings = load_ceilings(settings)
    job = Job.load(job_file, inputs).under(ceilings, settings)
    rules = job.policy(settings)
    given = iter(urls or _lines_of_stdin())
    if (first := next(given, None)) is None:
        if not as_json:
            _explain(job, [str(ceiling.path) for ceiling in ceilings])
        return
    for rule in job.unfilled_rules():
        note = (
            f"{rule.where}: this rule is left out, as it needs a value. Give inputs with --input NAME=VALUE."
        )
        click.echo(printable(note), err=True)

    all_allowed = True
    for url in chain([first], given):
        allowed, decision, reason = _judge(rules, method.upper(), url)
        all_allowed &= allowed
        if as_json:
            click.echo(json.dumps({"url": url, "allowed": allowed, "decision": decision, "reason": reason}))
        else:
            click.echo(click.style(f"{decision:8}", fg=_COLOURS[decision]) + printable(f"{url}  {reason}"))
    sys.exit(0 if all_allowed else 1)


@policy.command()
@click.argument("name", metavar="RUN", default="last")
def suggest(name: str) -> None:
    """Print the narrowest lines that would have let RUN through. It changes nothing."""
    from orchestrator.audit import Archive, read_audit_log, suggestions
    from orchestrator.audit.exchanges import exchanges_of

    folder = Archive(settings_from()).find(name)
    events = list(read_audit_log(folder))
    found = suggestions.suggest(events[0] if events else {}, exchanges_of(events))
    if found.needs:
        click.secho("# A page chooses what it asks for. Take only the lines that the job needs.", dim=True)
        click.echo("\n".join(["sites:", *(line for need in found.needs.values() for line in need.lines())]))
    if found.passed_over:
        click.secho("# Refused on purpose, or beyond what a job can allow:", dim=True)
        click.secho("\n".join(f"#   {refusal}" for refusal in found.passed_over), dim=True)
    if not (found.needs or found.passed_over):
        click.echo(printable(f"# Run {folder.name} was refused nothing."))


@policy.command()
def schema() -> None:
    """Print the job file's JSON Schema, for an editor."""
    from orchestrator.job.schema import job_schema

    click.echo(json.dumps(job_schema(), indent=2))


def _explain(job: "Job", ceilings: list[str]) -> None:
    from orchestrator.job.explanation import cautions, explain

    previous = ""
    for heading, line in [*explain(job), *(("Ceiling", f"within {path}") for path in ceilings)]:
        click.echo(click.style(f"{'' if heading == previous else heading:10}", dim=True) + printable(line))
        previous = heading
    for number, caution in enumerate(cautions(job)):
        click.echo(("" if number else "\n") + click.style(f"{'Warning':10}", "yellow") + printable(caution))


def _judge(rules: "Policy", method: str, url: str) -> tuple[bool, str, str]:
    """Whether the request would leave with nobody asked, the gate's verdict on it, and the reason."""
    from proxy_addons.policy import PolicyError, Request, Verdict, parse_url

    try:
        # The gate sees a URL as the browser has tidied it.
        href = parse_url(url).href.partition("#")[0]
    except PolicyError:
        href = url
    is_websocket = href.startswith(("ws:", "wss:"))
    request = Request(method, href, (("Upgrade", "websocket"),) if is_websocket else ())
    decision = rules.decide_navigation(url) if method == "GET" and not is_websocket else rules.decide(request)
    if decision.verdict is not Verdict.HELD:
        return decision.allowed, decision.verdict, decision.reason
    if approvals := rules.standing_approvals(request):
        return True, decision.verdict, f"a write that the `allow` rule {approvals[0]} approves"
    return (
        False,
        decision.verdict,
        "; ".join(filter(None, (decision.reason, rules.explain_unapproved(request)))),
    )


def _lines_of_stdin() -> Iterator[str]:
    if sys.stdin.isatty():
        return iter(())
    lines = (line.decode("utf-8-sig", "replace").strip(" \t\r\n") for line in sys.stdin.buffer)
    return filter(None, lines)
