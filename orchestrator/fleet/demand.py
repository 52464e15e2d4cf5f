"""What a run of a job takes up while it goes: sites, credentials and the model."""

from orchestrator.fleet.manners import Demand, Login
from orchestrator.job import Job
from orchestrator.settings import Settings
from orchestrator.vault import Vault
from proxy_addons.policy import Access

MODEL = "model"


def sites_of(job: Job) -> tuple[str, ...]:
    """Those that it writes to come first."""
    sites = [site.bare for site in job.sites if site.bare.access is not Access.ASSETS]
    sites.sort(key=lambda site: site.access is not Access.WRITE)
    return tuple(f"site {site.pattern}" for site in sites)


def demand_of(job: Job, settings: Settings, *, alone: bool = False) -> Demand:
    """`alone`: never beside another run of the job. Raises `SetupError` if a credential is missing."""
    vault = Vault(settings)
    logins = tuple(_login(name, vault) for name in job.credentials)
    seats: dict[str, int | None] = dict.fromkeys(sites_of(job), settings.site_parallel)
    seats |= {login.seat: settings.credential_parallel for login in logins}
    if job.task:
        seats[MODEL] = None
    if alone:
        seats[f"job {job.identity}"] = 1
    return Demand(seats=seats, sites=sites_of(job), logins=logins, cost=job.limits.cost if job.task else 0.0)


def _login(name: str, vault: Vault) -> Login:
    credential = vault.get(name)
    version = vault.digest(
        ascii((credential.url, credential.username, credential.password, credential.totp_secret))
    )
    return Login(name=name, seat=f"credential {name}", version=f"credential {name} {version}")
