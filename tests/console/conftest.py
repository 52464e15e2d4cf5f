from types import SimpleNamespace

import pytest
from playwright.async_api import expect

from orchestrator.console.tokens import Tokens
from orchestrator.demo.job import demo_job
from orchestrator.demo.portal import DemoPortal
from tests.support.console import PATIENCE, Api, launch_browser, link_of
from tests.support.fleet import Machine
from tests.support.web import Website


@pytest.fixture(scope="session")
def served(sandbox_image, tmp_path_factory):
    """One `cordon serve` with the demo job, a site for other jobs, and a client for each of four tokens."""
    with (
        DemoPortal() as portal,
        Website("shop.test") as shop,
        Machine(tmp_path_factory.mktemp("serve")) as machine,
    ):
        (machine.folder / "jobs").mkdir()
        source = demo_job(portal, claude=False, standing_approval=False).source
        (machine.folder / "jobs" / "demo.yaml").write_text(source)
        machine.keep_credential(portal)
        process = machine.start("serve", "jobs", "--port", "0")
        url = link_of(process)[1]
        tokens = Tokens(machine.settings)
        clients = {
            name: Api(url, tokens.add(name, view_only=name == "vic")) for name in ("ada", "bob", "vic")
        }
        yield SimpleNamespace(
            url=url, machine=machine, portal=portal, shop=shop, nobody=Api(url, None), **clients
        )
        assert "Traceback" not in process.log


@pytest.fixture(scope="session")
async def browser():
    async with launch_browser() as browser:
        yield browser


@pytest.fixture
async def page(browser, served):
    """Signed in as ada. A script's error, or a refusal by the content security policy, fails the test."""
    expect.set_options(timeout=PATIENCE * 1000)
    async with await browser.new_context(base_url=served.url) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page, errors = await context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        await page.goto(served.ada.link)
        yield page
        assert not errors
