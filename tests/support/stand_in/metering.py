"""Plausible token counts, with prompt caching and the clearing of old tool results."""

import hashlib

from tests.support.stand_in.rules import TOOLSET
from tests.support.stand_in.wire import blocks, canonical, image_tokens, open_image, require

TOOLSET_TOKENS = 6610
CLEARED = {"type": "tool_result", "content": "[cleared]"}


class Meter:
    def __init__(self, window):
        self._window = window
        self._cached = set()

    def prompt_usage(self, request):
        prompt = [*request.get("tools", []), *blocks(request.get("system", [])), *_after_clearing(request)]
        prefix = hashlib.sha256(request["model"].encode())
        total = read = cached = 0
        breakpoints = set()
        for position, block in enumerate(prompt, 1):
            prefix.update(canonical(block))
            total += tokens(block)
            if prefix.digest() in self._cached:
                read = total
            if block.get("cache_control") or (position == len(prompt) and request.get("cache_control")):
                breakpoints.add(prefix.digest())
                cached = total
        require(total <= self._window, f"prompt is too long: {total} tokens > {self._window} maximum")
        self._cached |= breakpoints
        read = min(read, cached)
        return {
            "input_tokens": total - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
        }


def tokens(block):
    if block.get("type") == TOOLSET:
        return TOOLSET_TOKENS
    if block.get("type") == "image":
        return image_tokens(open_image(block))
    if block.get("type") == "tool_result":
        return 10 + sum(map(tokens, blocks(block.get("content", []))))
    return len(canonical(block)) // 4


def _after_clearing(request):
    """The messages' blocks. Clearing is replayed turn by turn, so what was cleared stays cleared."""
    edits = request.get("context_management", {}).get("edits", [])
    edit = next((edit for edit in edits if edit["type"] == "clear_tool_uses_20250919"), None)
    seen, sizes = [], []
    for message in request["messages"]:
        seen += blocks(message["content"])
        sizes += map(tokens, blocks(message["content"]))
        if edit and sum(sizes) > edit.get("trigger", {}).get("value", 100_000):
            results = [i for i, block in enumerate(seen) if block["type"] == "tool_result"]
            old = results[: max(0, len(results) - edit.get("keep", {}).get("value", 3))]
            if sum(sizes[i] for i in old) >= edit.get("clear_at_least", {}).get("value", 0):
                for i in old:
                    seen[i], sizes[i] = CLEARED, tokens(CLEARED)
    return seen
