"""The limits that the session enforces, whoever is driving."""

import asyncio
import json

import pytest

from orchestrator import run_job
from orchestrator.sandbox import container, engine
from tests.support.stand_in import StandIn, browser, finish


@pytest.mark.parametrize("limit", ["actions", "pages"])
async def test_a_count_ends_the_run(site, settings, make_job, limit):
    site.page("/*", "<h1>A page</h1>")
    steps = [{"goto": f"/{number}", "optional": True} for number in range(9)]
    outcome = await run_job(
        make_job({"sites": {site.origin: "read"}, "limits": {limit: 3}, "steps": steps}), settings=settings
    )
    assert outcome.status == "failed"
    assert f"Raise `limits.{limit}`" in outcome.reason
    assert 3 <= len(site.requests) <= 4


async def test_time_ends_the_run(site, settings, make_job):
    site.route("GET /slow")(site.hang)
    job = make_job({"sites": {site.origin: "read"}, "limits": {"time": "1s"}, "steps": [{"goto": "/slow"}]})
    outcome = await run_job(job, settings=settings)
    assert (outcome.status, "`limits.time`" in outcome.reason) == ("failed", True)


async def test_the_models_word_does_not_pass_verify(site, settings, make_job, monkeypatch):
    monkeypatch.setattr("orchestrator.browser.driver.ACTION_PATIENCE", 0)

    def boaster(model):
        yield browser("get_page_text")
        while True:
            yield finish(None, "The page says Order received.")

    job = make_job(
        {"sites": {site.origin: "read"}, "verify": [{"text": "Order received"}, {"text": "Welcome"}]}
    )
    with StandIn(boaster) as api:
        outcome = await run_job(job, client=api.client(), settings=settings)
    assert outcome.status == "failed"
    assert 'does not show "Order received"' in outcome.reason
    assert "Welcome" not in outcome.reason


@pytest.mark.parametrize("seconds", [0.01, 0.1, 0.25, 3])
async def test_cancelling_at_any_moment_leaves_a_result_and_no_container(site, settings, make_job, seconds):
    site.route("GET /slow")(site.hang)
    job = make_job({"sites": {site.origin: "read"}, "steps": [{"goto": "/slow"}]})
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run_job(job, settings=settings), seconds)
    (run_dir,) = (settings.home / "runs").iterdir()
    assert json.loads((run_dir / "result.json").read_text())["status"] == "cancelled"
    assert not engine.connect().containers(all=True, filters={"name": container.name_of(run_dir.name)})


async def test_the_browser_has_the_jobs_locale_zone_and_size(site, settings, make_job):
    facts = "[navigator.language, (1234.5).toLocaleString(), new Date(0).getHours(), innerWidth, innerHeight]"
    site.page("/", f"<h1 id=facts></h1><script>facts.textContent = {facts}.join(' ')</script>")
    options = {"locale": "de-DE", "timezone": "Asia/Tokyo", "viewport": "900x600"}
    steps = [{"goto": "/"}, {"read": {"css": "h1"}, "as": "facts"}]
    outcome = await run_job(
        make_job({"sites": {site.origin: "read"}, "browser": options, "steps": steps}), settings=settings
    )
    assert outcome.result == {"facts": "de-DE 1.234,5 9 900 600"}
    assert site.requests[0].headers["Accept-Language"].startswith("de-DE")


async def test_a_slow_page_has_the_jobs_action_time(site, settings, make_job):
    site.route("GET /slow")(site.hang)
    job = {"sites": {site.origin: "read"}, "limits": {"action_time": "1s"}, "steps": [{"goto": "/slow"}]}
    outcome = await run_job(make_job(job), settings=settings)
    assert "did not answer within 1 seconds" in outcome.reason
