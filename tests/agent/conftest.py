"""Runs the loop against the stand-in, with a toolset that has no browser behind it."""

import base64
import io
import json

import pytest
import tenacity
from anthropic.tools import ToolError
from anthropic.tools.browser import (
    BetaAsyncAbstractBrowserToolset20260801,
    BetaBrowserNavigateResult,
    BetaBrowserState,
    BetaScreenshotResult,
)
from PIL import Image

from orchestrator.agent import model, run_task
from orchestrator.audit import Redactor
from orchestrator.errors import RunEnded
from orchestrator.job import Job
from orchestrator.outcome import Usage
from orchestrator.settings import load_settings
from tests.support.stand_in import StandIn


class PaperBrowser(BetaAsyncAbstractBrowserToolset20260801):
    def __init__(self):
        super().__init__()
        self.text = 'heading "Parts" [ref_1]\nbutton "Order" [ref_2]'
        self.title = "Parts"
        self.size = (64, 48)
        self.clicked = []
        self.crash = None

    async def _browser_state(self, context):
        if self.crash:
            raise self.crash
        tab = {"tab_id": "t1", "title": self.title, "url": "https://portal.test/", "active": True}
        return BetaBrowserState(tabs=[tab])

    async def navigate(self, context, input):
        return BetaBrowserNavigateResult(url=input.url)

    async def read_page(self, context, input):
        return self.text

    async def left_click(self, context, input):
        if input.target.ref != "ref_2":
            raise ToolError(f"{input.target.ref} is stale on {self.title}")
        self.clicked.append(input.target.ref)

    async def screenshot(self, context, input):
        png = io.BytesIO()
        Image.new("1", self.size).save(png, "PNG")
        return BetaScreenshotResult(data=base64.b64encode(png.getvalue()).decode(), media_type="image/png")

    async def list_tabs(self, context, input):
        return []

    async def wait(self, context, input):
        pass


class Bench:
    def __init__(self, run_dir):
        self.run_dir = run_dir
        self.browser = PaperBrowser()
        self.usage = Usage()
        self.redactor = Redactor()
        self.events = []
        self.problems = []  # What each call of `verify` finds.
        self.verified = 0
        self.api = None

    async def run(self, script, *, tools=(), opening="", client=(), window=1_000_000, **job):
        job = {"task": "Order part X-42.", "sites": {"portal.test": "write"}, **job}
        plan = Job.parse(json.dumps(job)).plan(load_settings(home=self.run_dir), "run-1")
        with StandIn(script, window=window) as self.api:
            async with self.api.client(**dict(client)) as connected:
                return await run_task(
                    plan,
                    client=connected,
                    toolset=self.browser,
                    tools=tools,
                    verify=self._verify,
                    record=lambda event, /, **fields: self.events.append((event, fields)),
                    redact=self.redactor.value,
                    usage=self.usage,
                    run_dir=self.run_dir,
                    opening=opening,
                )

    async def fail(self, script, **options):
        with pytest.raises(RunEnded) as ended:
            await self.run(script, **options)
        return ended.value

    def recorded(self, event):
        return [fields for name, fields in self.events if name == event]

    def transcript(self):
        return [json.loads(line) for line in (self.run_dir / "transcript.jsonl").read_text().splitlines()]

    async def _verify(self):
        self.verified += 1
        return self.problems.pop(0) if self.problems else []


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(model, "BACKOFF", tenacity.wait_none())
    return Bench(tmp_path)
