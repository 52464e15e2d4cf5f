"""`cordon policy`: what a job's rules say, with no browser and no network."""

import json
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, settings_from
from orchestrator.errors import SetupError
from orchestrator.text import printable

if TYPE_CHECKING:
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
    """Say whether JOB may request each URL, and why.

    With no URL, it reads one a line from standard input. It exits with 0 if all are allowed, else with 1.
    """
    from orchestrator.job import Job

    if not re.fullmatch("[A-Za-z-]+", method):
        raise SetupError(f"--method '{printable(method)}' is not an HTTP method. Give one such as POST.")
    job = Job.load(job_file, inputs)
    rules = job.policy(settings_from(resolve, local))
    for rule in job.unfilled_rules():
        note = (
            f"{rule.where}: this rule is left out, as it needs a value. Give inputs with --input NAME=VALUE."
        )
        click.echo(printable(note), err=True)

    all_allowed = True
    for url in urls or _lines_of_stdin():
        allowed, decision, reason = _judge(rules, method.upper(), url)
        all_allowed &= allowed
        if as_json:
            click.echo(json.dumps({"url": url, "allowed": allowed, "decision": decision, "reason": reason}))
        else:
            click.echo(click.style(f"{decision:8}", fg=_COLOURS[decision]) + printable(f"{url}  {reason}"))
    sys.exit(0 if all_allowed else 1)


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
        click.echo("Type one URL a line, and Ctrl-D to end.", err=True)
    lines = (line.decode("utf-8-sig", "replace").strip(" \t\r\n") for line in sys.stdin.buffer)
    return filter(None, lines)
