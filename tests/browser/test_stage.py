"""Whatever a page or a site does, a call ends with an error and the run goes on."""

import asyncio
import time
from contextlib import suppress

import pytest

from orchestrator.browser import driver
from orchestrator.browser.by_hand import ByHand, Go
from orchestrator.browser.devtools import DevToolsError
from orchestrator.errors import RunEnded
from tests.browser.model import Refused
from tests.support import backstage
from tests.support.web import Reply, Website, redirect


@pytest.fixture
async def impatient(model):
    model.driver.stage.time_limit = 1.5
    yield model
    model.driver.stage.time_limit = model.driver.plan.limits.action_time
    await model.show("<button onclick='this.after(`Alive`)'>Go</button>")
    assert "Alive" in await model.click("Go")


async def test_a_click_that_starts_an_endless_loop(impatient):
    await impatient.show("<input value=kept><button onclick='for (;;);'>Spin</button>")
    with pytest.raises(Refused, match=r"script ran for 1\.5 seconds and was stopped"):
        await impatient.click("Spin")
    assert "kept" in await impatient.read()


async def test_a_page_that_loops_while_it_loads(impatient):
    with pytest.raises(Refused, match=r"1\.5 seconds"):
        await impatient.show("<script>for (;;);</script>")


async def test_a_loop_that_starts_again_costs_the_tab(impatient):
    await impatient.show("<button onclick='setInterval(() => { for (;;); })'>Spin</button>")
    with pytest.raises(Refused, match="has taken its place"):
        await impatient.click("Spin")
        await impatient.read()


async def test_a_server_that_never_answers(impatient, site):
    site.route("GET /silent")(site.hang)
    await impatient.show("<a href=/silent>Link</a>")
    for call in impatient.go("/silent"), impatient.click("Link"):
        with pytest.raises(Refused, match="site did not answer"):
            await call
    assert "Link" in await impatient.read()


async def test_a_page_that_never_ends_can_still_be_read(impatient, site):
    def chunks():
        yield "<p>The first part</p>" + " " * 2000
        site.hang()

    with pytest.raises(Refused, match="did not finish"):
        await impatient.go(site.page("/endless", Reply(body=chunks())))
    assert "The first part" in await impatient.read()


async def test_a_site_that_is_down(open_model, site):
    with Website("portal.test") as gone:
        pass
    async with open_model(sites={site.origin: "read", gone.origin: "read"}) as model:
        with pytest.raises(Refused, match="did not open"):
            await model.go(gone.url())


async def test_a_redirect_loop_is_named(model, site):
    with pytest.raises(Refused, match="TOO_MANY_REDIRECTS"):
        await model.go(site.page("/loop", redirect("/loop")))


async def test_a_crashed_tab_is_replaced(model):
    await model.show("Doomed")

    async def crash():
        with suppress(DevToolsError):
            await model.driver.stage.tabs.active.session.send("Page.crash")

    crashing = asyncio.create_task(crash())
    with pytest.raises(Refused, match=r"crashed.*has taken its place"):
        await model.call("wait", duration=20)
    crashing.cancel()
    assert await model.show("Alive") == '"Alive"' and len(model.tabs) == 1


async def test_a_person_can_give_a_crashed_tab_a_new_page(model, site):
    await model.show("Doomed")
    stage = model.driver.stage
    with pytest.raises(DevToolsError):
        await stage.tabs.active.session.send("Page.crash")
    await ByHand(stage, lambda _: None, lambda *_: None).give(Go(type="go", to=site.page("/new", "Alive")))
    assert await model.driver.has_text("Alive", wait=True)


async def test_a_crashed_frame_leaves_its_page_usable(model, other):
    after = other.page("/after", "Again")
    await model.show(f"""<button onclick="frames[0].location = '{after}'">Mend</button>
        <iframe src={other.page("/doomed", "Doomed")}></iframe>""")
    with pytest.raises(DevToolsError):
        await model.driver.stage.tabs.active.sessions[1].send("Page.crash")
    assert "The frame has crashed" in await model.read()
    await model.click("Mend")
    assert await model.driver.has_text("Again", wait=True)


async def test_an_endless_loop_in_another_sites_frame(impatient, other):
    url = other.page("/spins", "<button onclick='for (;;);'>Spin</button>")
    await impatient.show(f"<iframe src={url}></iframe>")
    with pytest.raises(Refused, match=r"was stopped\. Reload"):
        await impatient.click("Spin")
    assert "Spin" in await impatient.read()


async def test_the_end_of_the_run_cuts_a_call_short(open_model, site):
    loop = asyncio.get_running_loop()
    with pytest.raises(Refused, match="It is over"):
        async with open_model() as model:

            @site.route("GET /last")
            def last(_):
                loop.call_soon_threadsafe(model.session.ending.end, RunEnded("It is over."))
                site.hang()

            await model.go(site.url("/last"))


async def test_a_target_is_waited_for_while_the_page_loads_and_no_longer(model, site, monkeypatch):
    monkeypatch.setattr(driver, "ACTION_PATIENCE", 0.7)
    site.route("GET /late")(lambda _: time.sleep(1.5) or "Arrived")
    await model.show("Waiting")
    await backstage.evaluate(model.session, "void fetch('/late').then(() => document.body.append('Arrived'))")
    assert await model.driver.has_text("Arrived", wait=True)
    assert not await asyncio.wait_for(model.driver.has_text("Never", wait=True), 15)
