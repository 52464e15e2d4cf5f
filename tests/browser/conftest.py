from contextlib import asynccontextmanager

import pytest

import orchestrator
from tests.browser.model import Model
from tests.support.web import Website

NO_LIMITS = {"actions": 100_000, "pages": 10_000, "time": "1h"}


async def approve(_):
    return True


@pytest.fixture(scope="session")
def site():
    with Website("portal.test") as site:
        yield site


@pytest.fixture(scope="session")
def other():
    """A second site, which jobs may only read."""
    with Website("other.test") as site:
        yield site


@pytest.fixture(scope="session")
def open_model(make_job, make_settings, site, other):
    """Opens a session of its own. Keywords are added to the job."""

    @asynccontextmanager
    async def open_model(confirm=approve, **keys):
        job = make_job({"sites": {site.origin: "write", other.origin: "read"}, "limits": NO_LIMITS, **keys})
        async with orchestrator.open_session(job, confirm=confirm, settings=make_settings()) as session:
            yield Model(session, site)

    return open_model


@pytest.fixture(scope="module")
async def shared_model(open_model):
    async with open_model(actions={"allow": ["script"]}) as model:
        yield model


@pytest.fixture
async def model(shared_model):
    """A session that the tests of one module share, with one tab open."""
    yield shared_model
    await shared_model.call("list_tabs")
    for tab in shared_model.tabs[1:]:
        await shared_model.call("close_tab", tab_id=tab["tab_id"])
    shared_model.driver.stage.news.take()
