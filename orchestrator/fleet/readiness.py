"""What a job needs of this machine, checked while a person is still there to put it right."""

from orchestrator import agent
from orchestrator.fleet.demand import demand_of
from orchestrator.fleet.notifications import check_destinations
from orchestrator.job import Job
from orchestrator.routine.files import routine_path
from orchestrator.settings import Settings


def check_ready(job: Job, settings: Settings) -> None:
    demand_of(job, settings)
    check_destinations(job)
    if not job.steps and not agent.has_api_key() and not routine_path(job).exists():
        agent.make_client()  # Says that there is no key, unless the SDK finds one.
