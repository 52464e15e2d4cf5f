import pytest

from orchestrator import run_job
from orchestrator.vault import Credential, Vault
from tests.support.login import PASSWORD, USER, Portal
from tests.support.stand_in import StandIn

STEPS = [{"sign_in": "shop"}, {"expect": {"text": "Your orders"}}]


@pytest.fixture
def portal():
    with Portal() as site:
        yield site


@pytest.fixture
def store(settings, portal):
    """Stores the credential `shop`, for the portal unless `url` is changed."""

    def store(**changes):
        fields = {"name": "shop", "url": portal.url("/login"), "username": USER, "password": PASSWORD}
        Vault(settings).set(Credential(**fields | changes))

    store()
    return store


@pytest.fixture
def job(make_job, portal, store):
    def job(access="read", **changes):
        return make_job(
            {"start": portal.url(), "sites": {portal.origin: access}, "credentials": ["shop"]} | changes
        )

    return job


@pytest.fixture
def run_steps(job, settings):
    return lambda steps=STEPS, **changes: run_job(job(steps=steps, **changes), settings=settings)


@pytest.fixture
def run_model(job, settings):
    """Gives the outcome, and every request that the model was sent."""

    async def run(script, **changes):
        with StandIn(script) as api:
            return await run_job(job(**changes), settings=settings, client=api.client()), api.requests

    return run
