import pytest

from orchestrator import run_job
from tests.writes.shop import Shop


@pytest.fixture
def shop():
    with Shop() as site:
        yield site


@pytest.fixture(params=["http1", "http2"])
def any_shop(request, authority):
    """Over HTTPS, the browser speaks HTTP/2 to the gate."""
    with Shop(authority.server("shop.test") if request.param == "http2" else None) as site:
        yield site


@pytest.fixture
def impatient(monkeypatch):
    """For a test that looks for text which never comes."""
    monkeypatch.setattr("orchestrator.browser.driver.ACTION_PATIENCE", 0)


@pytest.fixture
def run(make_job, settings):
    async def run(job, inputs=None, **options):
        return await run_job(make_job(job, inputs), settings=settings, **options)

    return run
