"""`cordon demo`: a job on a sample portal that this command starts."""

import sys

import click

from orchestrator.cli.run import json_option, run_and_report


@click.command()
@click.option("--claude", is_flag=True, help="Let Claude do the job. This needs ANTHROPIC_API_KEY.")
@json_option
def demo(claude: bool, as_json: bool) -> None:
    """Order a part on a sample portal. Needs no API key."""
    from orchestrator.sandbox.nursery import NURSERY

    NURSERY.start()
    from orchestrator.approval.terminal import is_attended
    from orchestrator.demo.job import demo_job, demo_settings
    from orchestrator.demo.portal import DemoPortal
    from orchestrator.settings import load_settings

    with DemoPortal() as portal:
        job = demo_job(portal, claude=claude, standing_approval=not is_attended())
        outcome = run_and_report(job, demo_settings(portal, load_settings()), as_json=as_json)
        orders, leaked = len(portal.orders), len(portal.maker_requests)
        click.echo(
            f"\nOrders that the portal got: {orders}. Requests that the maker got: {leaked}.", err=True
        )
    sys.exit(outcome.status.exit_code)
