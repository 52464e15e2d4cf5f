import json
from dataclasses import replace
from textwrap import dedent

import pytest

from orchestrator import Job, open_session
from orchestrator.browser import driver
from orchestrator.routine.runner import StepRunner
from tests.routine.teaching import approve
from tests.support.web import Website

NO_LIMITS = {"actions": 100_000, "pages": 10_000, "time": "1h"}


class Bench:
    """One session, in which many lists of steps are followed."""

    def __init__(self, session, site, settings, header):
        self.session, self.site, self.settings, self._header = session, site, settings, header

    async def follow(self, page, steps, inputs=None):
        """The result of `steps`, which may be followed by more of the job, on a page with this HTML."""
        self.site.requests.clear()
        await self.session.driver.navigate(self.site.page("/", f"<!doctype html>{page}"))
        job = Job.parse(f"steps:{dedent(steps)}\n{self._header}", self.session.plan.path, inputs)
        plan = replace(job.plan(self.settings, "run"), start=None)
        runner = StepRunner(plan, self.session.driver, self.session.sign_in)
        await runner.run()
        return runner.result


@pytest.fixture
def short_waits(monkeypatch):
    """For targets that never come."""
    monkeypatch.setattr(driver, "ACTION_PATIENCE", 0.2)


@pytest.fixture(scope="module")
async def bench(make_job, make_settings):
    with Website("portal.test") as site:
        sections = {
            "sites": {site.origin: "write"},
            "limits": NO_LIMITS,
            "downloads": {},
            "uploads": {"from": "."},
        }
        header = "\n".join(f"{key}: {json.dumps(value)}" for key, value in sections.items())
        settings = make_settings()
        site.page("/", "")
        async with open_session(make_job(sections), confirm=approve, settings=settings) as session:
            yield Bench(session, site, settings, header)
