"""A contender behind the Anthropic SDK's browser toolset."""

import json
from typing import Any

from anthropic.types.beta import BetaToolUseBlock

from benchmarks.bench import check
from benchmarks.contenders.contender import NOTCHES, SCROLL_AT, Contender

_POINT = {"type": "coordinate", "x": SCROLL_AT[0], "y": SCROLL_AT[1]}
_ANY_DEPTH = 100


class ToolsetContender(Contender):
    _toolset: Any

    async def call(self, member: str, **given: Any) -> str:
        use = BetaToolUseBlock(
            type="tool_use", id="toolu_1", name=member, input=given, toolset_name="browser"
        )
        result = await self._toolset.tool_result(use)
        said = []
        for block in result["content"]:
            if block["type"] == "image":
                self.image = block["source"]["data"]
            else:
                said.append(block["text"] if block["type"] == "text" else json.dumps(block))
        text = "\n".join(said)
        check(not result.get("is_error"), f"{self.name}: {member} failed: {text}")
        return text

    async def navigate(self, url: str) -> str:
        return await self.call("navigate", url=url)

    async def read(self) -> str:
        return await self.call("read_page", filter="all", depth=_ANY_DEPTH)

    async def page_text(self) -> str:
        return await self.call("get_page_text")

    async def find(self, text: str) -> str:
        return await self.call("find", query=text)

    async def click(self, ref: str) -> str:
        return await self.call("left_click", target={"type": "ref", "ref": ref})

    async def type(self, ref: str, text: str) -> str:
        return await self.call("type", text=text)

    async def fill(self, ref: str, value: str) -> str:
        return await self.call("form_input", target={"type": "ref", "ref": ref}, value=value)

    async def press(self, key: str) -> str:
        return await self.call("key", text=key)

    async def point(self) -> None:
        await self.call("mouse_move", target=_POINT)

    async def scroll(self) -> str:
        return await self.call("scroll", target=_POINT, scroll_direction="down", scroll_amount=NOTCHES)

    async def screenshot(self) -> str:
        return await self.call("screenshot")
