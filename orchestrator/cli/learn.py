"""`cordon learn`: one run with Claude, which leaves a routine beside the job."""

import sys
from typing import TYPE_CHECKING

import click

from orchestrator.cli.options import input_option, network_options, settings_from
from orchestrator.cli.run import json_option, run_and_report
from orchestrator.errors import SetupError, Status

if TYPE_CHECKING:
    from orchestrator.session.session import RunOptions


@click.command()
@click.argument("job_file", metavar="JOB")
@input_option
@json_option
@network_options
def learn(
    job_file: str, inputs: dict[str, str], as_json: bool, resolve: tuple[str, ...], local: tuple[str, ...]
) -> None:
    """Do a task once with Claude, and save it as steps.

    This is a real run: its writes are approved and sent as usual. It writes NAME.steps.yaml beside the job,
    which `cordon run` then follows with no model. Exits as `run` does, and with 1 if it wrote no routine.
    """
    from orchestrator.sandbox.nursery import NURSERY

    NURSERY.start()
    from orchestrator.job import Job
    from orchestrator.session.work.run import Run

    job = Job.load(job_file, inputs)
    if job.steps:
        raise SetupError(
            f"{job.places['steps']}: this job has steps already. To learn new ones, keep only its `task`."
        )
    runs: list[Run] = []

    def make_run(job: Job, options: "RunOptions") -> Run:
        runs.append(Run(job, options, learn=True))
        return runs[0]

    outcome = run_and_report(job, settings_from(resolve, local), as_json=as_json, make_run=make_run)
    if outcome.status is Status.SKIPPED:
        click.echo("Nothing ran, so nothing was learned. Give inputs that make a new `key`.", err=True)
    sys.exit(outcome.status.exit_code or (0 if runs[0].routine else Status.FAILED.exit_code))
