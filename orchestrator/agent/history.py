"""The messages that every request carries.

Nothing here is ever edited or dropped: the API signs each thinking block over all that came before it. So
whatever would break a request's limits has to be kept out on the way in.
"""

import base64
import io
import json
from math import ceil

import imagesize  # type: ignore[import-untyped]

from orchestrator.agent.boundary import text_block
from orchestrator.agent.seams import Json
from orchestrator.errors import RunEnded

_MAX_BYTES = 31_000_000  # The API takes 32 MB, with the system prompt and tools.
_MAX_BYTES_FOR_IMAGES = 24_000_000  # The rest is kept for text, so that the run can go on.
_MAX_IMAGE_BYTES = 5_000_000  # Bedrock's and Google Cloud's limit, the lowest.
_MAX_IMAGES, _MAX_EDGE, _MAX_IMAGE_TOKENS = 600, 2576, 4784
# A request with any image over this edge may hold only so many.
_LARGE_EDGE, _MAX_IMAGES_IF_LARGE = 2000, 20
_BYTES_PER_TOKEN = 3


class History:
    def __init__(self) -> None:
        self.messages: list[Json] = []
        self._bytes = 0
        self._images = 0
        self._longest_edge = 0
        self._tokens = 0

    def append(self, role: str, content: list[Json]) -> int:
        """Add a message, less the images that do not fit. Returns about how many tokens it holds."""
        tokens_before = self._tokens
        self.messages.append({"role": role, "content": [self._admit(block) for block in content]})
        if self._bytes > _MAX_BYTES:
            raise RunEnded(
                "The conversation has outgrown the 32 MB that one request to Claude may carry. "
                "Split the task, or lower `limits.output`."
            )
        return self._tokens - tokens_before

    def _admit(self, block: Json) -> Json:
        if block["type"] == "image":
            return self._admit_image(block)
        if block["type"] == "tool_result" and isinstance(block["content"], list):
            self._count({**block, "content": []})
            return {**block, "content": [self._admit(part) for part in block["content"]]}
        return self._count(block)

    def _admit_image(self, block: Json) -> Json:
        data = block["source"]["data"]
        width, height = imagesize.get(io.BytesIO(base64.b64decode(data)))
        tokens = ceil(width / 28) * ceil(height / 28)
        edge = max(width, height, self._longest_edge)
        if edge > _MAX_EDGE or tokens > _MAX_IMAGE_TOKENS or len(data) > _MAX_IMAGE_BYTES:
            return self._count(text_block("The image is too large to show. Read the page as text."))
        most = _MAX_IMAGES_IF_LARGE if edge > _LARGE_EDGE else _MAX_IMAGES
        if self._images >= most or self._bytes + len(data) > _MAX_BYTES_FOR_IMAGES:
            return self._count(text_block("There is no room for more images. Read the page as text."))
        self._images += 1
        self._longest_edge = edge
        self._bytes += len(json.dumps(block))
        self._tokens += tokens
        return block

    def _count(self, block: Json) -> Json:
        size = len(json.dumps(block, ensure_ascii=False).encode())
        self._bytes += size
        self._tokens += estimate_tokens(size)
        return block


def estimate_tokens(size: int) -> int:
    return size // _BYTES_PER_TOKEN
