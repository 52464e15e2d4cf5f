"""Playwright's MCP server over standard input and output, set to be as fast and as brief as it can."""

import json
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp import StdioServerParameters

from benchmarks import memory
from benchmarks.contenders import chromium, mcp_client
from benchmarks.contenders.contender import NOTCHES, SCROLL_AT, Contender

_PIXELS_A_NOTCH = 120
_OPTIONS = (
    *("--headless", "--isolated", "--executable-path", chromium.SHELL, "--viewport-size", "1280x720"),
    *("--timeout-settle", "0"),  # By default it sleeps 500 ms after an action.
    *("--snapshot-mode", "none"),  # By default it also writes the page to a file.
    *("--codegen", "none"),
    *("--caps", "vision"),  # For the mouse wheel.
)


class PlaywrightMcp(Contender):
    name = "Playwright MCP"
    _element = re.compile(r"""- '?(?P<role>\w+)(?: "(?P<name>.*)")?.*? \[ref=(?P<ref>\w+)\]""")

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        folder = self._bench.new_folder()
        browser = {
            "launchOptions": {"args": chromium.FLAGS},
            "contextOptions": {"storageState": {"cookies": self._cookies, "origins": []}},
        }
        (folder / "config.json").write_text(json.dumps({"browser": browser}))
        arguments = ["-m", "playwright", "mcp", *_OPTIONS, "--config", "config.json"]
        server = StdioServerParameters(command=sys.executable, args=arguments, cwd=folder)
        async with mcp_client.connected(server, sys.stderr) as self._client:
            yield

    async def _call(self, tool: str, **given: Any) -> str:
        text, self.image = await mcp_client.call(self._client, f"browser_{tool}", given)
        return text

    def megabytes(self) -> float:
        return memory.pss(memory.child_with("mcp").children(recursive=True))  # Not its Python launcher.

    async def evaluate(self, expression: str) -> Any:
        said = await self._call("evaluate", function=f"() => ({expression})")
        return json.JSONDecoder().raw_decode(said.removeprefix("### Result\n"))[0]

    async def navigate(self, url: str) -> str:
        return await self._call("navigate", url=url)

    async def read(self) -> str:
        return await self._call("snapshot")

    async def page_text(self) -> str:
        return await self._call("evaluate", function="() => document.body.innerText", format="string")

    async def find(self, text: str) -> str:
        return await self._call("find", text=text)

    async def click(self, ref: str) -> str:
        return await self._call("click", target=ref)

    async def type(self, ref: str, text: str) -> str:
        # Without `slowly` this is `fill`, and presses no key. It adds no delay.
        return await self._call("type", target=ref, text=text, slowly=True)

    async def fill(self, ref: str, value: str) -> str:
        field = {"target": ref, "name": "field", "type": "textbox", "value": value}
        return await self._call("fill_form", fields=[field])

    async def press(self, key: str) -> str:
        return await self._call("press_key", key=key)

    async def point(self) -> None:
        await self._call("mouse_move_xy", x=SCROLL_AT[0], y=SCROLL_AT[1])

    async def scroll(self) -> str:
        return await self._call("mouse_wheel", deltaX=0, deltaY=NOTCHES * _PIXELS_A_NOTCH)

    async def screenshot(self) -> str:
        return await self._call("take_screenshot", scale="css", type="png")
