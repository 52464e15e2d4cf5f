"""stagehand-claude-sdk. Its runtime is a browser extension, so it needs the full Chromium."""

import re
import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from stagehand_claude_sdk import StagehandBrowser

from benchmarks import memory
from benchmarks.contenders import chromium
from benchmarks.contenders.toolset import ToolsetContender

warnings.filterwarnings("ignore", "Chromium sandbox disabled")


class Stagehand(ToolsetContender):
    name = "Stagehand"
    _element = re.compile(r"\[(?P<ref>\d+-\d+)\] (?P<role>\w+)(?:: (?P<name>.*))?")

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        async with await StagehandBrowser.launch(
            chrome_path=chromium.FULL, launch_args=chromium.FLAGS, telemetry=False
        ) as self._toolset:
            self._context = self._toolset._browser.context
            if self._cookies:
                fields = ("name", "value", "domain", "path")
                await self._context.add_cookies(
                    [{key: each[key] for key in fields} for each in self._cookies]
                )
            yield

    async def evaluate(self, expression: str) -> Any:
        return await (await self._context.active_page()).evaluate(expression)

    def megabytes(self) -> float:
        return memory.pss(memory.family(memory.child_with("--no-proxy-server")))
