"""Page content reaches the model only between tags that the page cannot write."""

import re
import secrets
from typing import Any

from orchestrator.agent.seams import Json

# The gate's notices and dialogs come last in a result, so a cut spares the end.
_MOST_KEPT_AT_END = 2000


class Boundary:
    def __init__(self, limit: int) -> None:
        token = secrets.token_hex(8)
        self.start, self.end = f"<page-{token}>", f"</page-{token}>"
        self._limit = limit
        # The model may type the token into a page, which could echo it in capitals or with invisible padding.
        self._token = re.compile(r"[\W_]*".join(token), re.IGNORECASE)

    def enclose(self, text: str) -> str:
        """`text` between the tags, cut to the limit."""
        note = ""
        if (excess := len(text) - self._limit) > 0:
            tail = min(self._limit // 4, _MOST_KEPT_AT_END)
            text = f"{text[: self._limit - tail]}\n[...]\n{text[len(text) - tail :]}"
            note = f"\n{excess:,} characters were cut at [...]. To see them, ask for a smaller part."
        sendable = text.encode(errors="replace").decode()  # Scripts can make lone surrogates.
        return f"{self.start}\n{self._without_token(sendable)}\n{self.end}{note}"

    def enclose_content(self, content: str | list[Json]) -> list[Json]:
        """A tool result's content with all its text as one enclosed block.

        No text is added where there was none: a tab-management result must stay a lone state block.
        """
        if isinstance(content, str):
            return [text_block(self.enclose(content))]
        texts = [block["text"] for block in content if block["type"] == "text"]
        return [
            *([text_block(self.enclose("\n".join(texts)))] if texts else []),
            *(block for block in content if block["type"] == "image"),
            *(self._without_token(block) for block in content if block["type"] == "browser_state"),
        ]

    def _without_token(self, value: Any) -> Any:
        match value:
            case str():
                return self._token.sub("[removed]", value)
            case list():
                return [self._without_token(item) for item in value]
            case dict():
                return {key: self._without_token(item) for key, item in value.items()}
        return value


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}
