"""Calls the toolset as the model does, and sees only what the model would."""

import re
from itertools import count

from anthropic.types.beta import BetaToolUseBlock

from tests.support.web import Website

_numbers = count()


class Refused(Exception):
    """The call's result was an error. The message is its text."""


def ref_in(text: str, pattern: str) -> str:
    """The first ref at or after `pattern`, on the same line."""
    match = re.search(re.escape(pattern) + r"[^\n]*?\[(ref_\d+)\]", text)
    assert match, f"no {pattern} with a ref in:\n{text}"
    return match[1]


def without_refs(text: str) -> str:
    return re.sub(r"\[ref_\d+\]", "[ref]", text)


def target(where: str | tuple[int, int]) -> dict:
    if isinstance(where, str):
        return {"type": "ref", "ref": where}
    return {"type": "coordinate", "x": where[0], "y": where[1]}


class Model:
    def __init__(self, session, site: Website | None = None):
        self.session = session
        self.driver = session.driver
        self.site = site
        self.content: list[dict] = []
        self.tabs: list[dict] = []
        self.changes: list[dict] = []

    async def call(self, name: str, **given) -> str:
        block = BetaToolUseBlock(
            type="tool_use", id="toolu_1", name=name, input=given, toolset_name="browser"
        )
        result = await self.session.toolset.tool_result(block)
        self.content = result["content"]
        text = "\n".join(part["text"] for part in self.content if part["type"] == "text")
        if result.get("is_error"):
            raise Refused(text)
        self.tabs, self.changes = self.content[-1]["tabs"], self.content[-1].get("state_changes", [])
        return text

    async def go(self, url: str) -> str:
        return await self.call("navigate", url=url)

    async def show(self, html: str) -> str:
        """Open a page with this content, and read all of it."""
        await self.go(self.site.page(f"/page{next(_numbers)}", f"<!doctype html><title>Test</title>{html}"))
        return await self.read()

    async def read(self, **given) -> str:
        return await self.call("read_page", **{"filter": "all", **given})

    async def ref(self, pattern: str) -> str:
        return ref_in(await self.read(), pattern)

    async def click(self, where, member: str = "left_click", **given) -> str:
        """Click a ref, a point, or the first thing on the page whose line holds this text."""
        return await self.call(member, target=target(await self._resolve(where)), **given)

    async def fill(self, where: str, value) -> str:
        return await self.call("form_input", target=target(await self._resolve(where)), value=value)

    async def _resolve(self, where):
        return await self.ref(where) if isinstance(where, str) and not where.startswith("ref_") else where
