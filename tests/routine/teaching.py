"""Learning from the stand-in, and replaying with a model at hand that must not be asked."""

from orchestrator import Status, run_job
from orchestrator.approval.hook import HookApprover
from orchestrator.routine.files import routine_path
from orchestrator.session.session import RunOptions
from orchestrator.session.work.run import Run
from tests.support.stand_in import StandIn, browser, give_up


async def approve(_):
    return True


def click(target):
    return browser("left_click", target=target)


def fill(target, value):
    return browser("form_input", target=target, value=value)


READ = browser("read_page", filter="all")


async def teach(job, script, settings):
    with StandIn(script) as api:
        run = Run(job, RunOptions(settings, HookApprover(approve)), api.client(), learn=True)
        outcome = await run.execute()
    assert outcome.status is Status.SUCCEEDED, outcome.reason
    return outcome


async def learned_steps(job, script, settings):
    """The routine's steps, as text."""
    outcome = await teach(job, script, settings)
    assert routine_path(job).exists(), outcome.summary
    return routine_path(job).read_text().partition("steps:\n")[2]


async def replay(job, settings, **inputs):
    def refuse(model):
        yield give_up(model.opening.search("Stopped at .*"))

    with StandIn(refuse) as api:
        outcome = await run_job(
            job.with_inputs(inputs), client=api.client(), confirm=approve, settings=settings
        )
    assert outcome.status is Status.SUCCEEDED, outcome.reason
    assert api.requests == []
    return outcome
