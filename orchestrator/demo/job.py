"""The demo's job: `jobs/reorder.yaml`, followed by either its steps or its task."""

from pathlib import Path

from orchestrator.demo.portal import DemoPortal
from orchestrator.job import Job
from orchestrator.settings import Settings
from orchestrator.vault import Credential, Vault

CREDENTIAL = "supplier"
JOBS = Path(__file__).with_name("jobs")
WRITTEN_ORIGIN = "http://portal.test:8000"
STANDING_APPROVAL = "    allow:"


def demo_job(portal: DemoPortal, *, claude: bool, standing_approval: bool) -> Job:
    path = JOBS / "reorder.yaml"
    shared = path.read_text("utf-8").replace(WRITTEN_ORIGIN, portal.origin)
    if not standing_approval:
        shared, _, _ = shared.partition(STANDING_APPROVAL)
    work = (JOBS / ("task.yaml" if claude else "steps.yaml")).read_text("utf-8")
    return Job.parse(f"{shared}\n{work}", path)


def demo_settings(portal: DemoPortal, operators: Settings) -> Settings:
    """A home of the demo's own, with the portal's credential in its vault. The user's is not touched."""
    changes = {"home": operators.ensure_home() / "demo", "resolve": portal.resolve}
    settings = operators.model_copy(update={**changes, "database_url": None, "vault_key": None})
    Vault(settings).set(
        Credential(name=CREDENTIAL, url=portal.login_url, username=portal.username, password=portal.password)
    )
    return settings
