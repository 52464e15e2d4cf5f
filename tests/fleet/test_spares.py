import asyncio
import os

import pytest

from orchestrator.browser.devtools import Connection
from orchestrator.job.sections import Browser
from orchestrator.sandbox import container, engine
from orchestrator.session.session import RunOptions
from orchestrator.session.spares import Spares
from orchestrator.session.work.run import Run
from tests.support.web import Reply, Website


def our_containers():
    found = engine.connect().containers(all=True, filters={"label": container.OWNER_LABEL})
    return {
        one["Id"]: one["Names"][0]
        for one in found
        if one["Labels"][container.OWNER_LABEL].endswith(f"/{os.getpid()}")
    }


@pytest.fixture
async def spares(settings):
    before = our_containers()
    spares = Spares(settings)
    spares.prepare(Browser())
    await spares.ready.started()
    yield spares
    await spares.close()
    assert our_containers() == before


@pytest.fixture
def visit(make_job, settings, spares):
    async def run(site, path="/", **keys):
        steps = [{"goto": site.url(path)}, {"read": {"css": "h1"}, "as": "seen"}]
        job = make_job({"sites": {site.origin: "read"}, "steps": steps, **keys})
        return await Run(job, RunOptions(settings, spares=spares)).execute()

    return run


async def test_each_run_gets_a_spare_of_its_own_with_its_own_policy(spares, visit, site):
    served_by = []

    def page(request):
        served_by.append(our_containers())
        image = f"<img src='{site.url('/pixel')}'>"
        return Reply(headers={"Set-Cookie": "seen=1"}, body=f"<h1>{request.headers['Cookie']}</h1>{image}")

    taken = []
    with Website("portal.test") as other:
        for each in (site, other):
            each.route("GET /")(page)
            async with asyncio.timeout(60):
                while not spares.ready:
                    await asyncio.sleep(0.01)
            await spares.ready.started()
            taken.append(spares.ready._container)
            assert (await visit(each)).result == {"seen": "None"}
            assert taken[-1] in served_by[-1]
            assert taken[-1] not in our_containers()
    assert [request.path for request in site.requests].count(
        "/pixel"
    ) == 1  # The second run may not go there.


async def test_a_spare_reaches_nothing_and_one_that_has_tried_is_not_used(spares, visit, site):
    spare = spares.ready
    browser = (await Connection.over(spare.devtools)).browser
    browser.on_child = lambda tab: tab.tell("Runtime.evaluate", {"expression": f"location = '{site.url()}'"})
    browser.tell(
        "Target.setAutoAttach", {"autoAttach": True, "waitForDebuggerOnStart": False, "flatten": True}
    )
    await asyncio.wait_for(spare.link.closed.wait(), 60)
    assert site.connections == 0
    assert (await visit(site)).result == {"seen": "Welcome"}


async def test_a_job_with_other_browser_settings_gets_a_browser_that_has_them(visit, site):
    site.route("GET /")(lambda request: f"<h1>{request.headers['Accept-Language']}</h1>")
    assert (await visit(site, browser={"locale": "de-DE"})).result["seen"].startswith("de-DE")
