"""The API's shapes: errors, content blocks and stream events."""

import base64
import io
import json
from math import ceil

from PIL import Image

ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class ApiError(Exception):
    def __init__(self, status, message, code=None, headers=None):
        super().__init__(message)
        self.status, self.message, self.code, self.headers = status, message, code, headers or {}

    @property
    def body(self):
        kind = ERROR_TYPES.get(self.status, "api_error" if self.status >= 500 else "invalid_request_error")
        details = {"details": {"error_code": self.code}} if self.code else {}
        error = {"type": kind, "message": self.message, **details}
        return {"type": "error", "error": error, "request_id": "req_stand_in"}


def require(condition, message, code=None):
    if not condition:
        raise ApiError(400, message, code)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def all_blocks(messages):
    """Every block of every message, those inside tool results too."""
    for message in messages:
        for block in blocks(message["content"]):
            yield block
            if block["type"] == "tool_result":
                yield from blocks(block.get("content", []))


def canonical(value):
    """`value` as bytes that neither key order nor cache breakpoints change."""

    def stripped(item):
        if isinstance(item, dict):
            return {key: stripped(inner) for key, inner in item.items() if key != "cache_control"}
        return [stripped(inner) for inner in item] if isinstance(item, list) else item

    return json.dumps(stripped(value), sort_keys=True).encode()


def open_image(block):
    try:
        return Image.open(io.BytesIO(base64.b64decode(block["source"]["data"], validate=True)))
    except (OSError, ValueError):
        raise ApiError(400, "could not process image") from None


def image_tokens(image):
    return ceil(image.width / 28) * ceil(image.height / 28)


def content_events(message):
    """A stream, up to the end of its last block."""
    usage = {**message["usage"], "output_tokens": 1}
    start = {**message, "content": [], "stop_reason": None, "stop_details": None, "usage": usage}
    yield {"type": "message_start", "message": start}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        is_cut = message["stop_reason"] == "max_tokens" and block is message["content"][-1]
        incomplete = is_cut and block["type"] == "tool_use"
        if incomplete:
            deltas = [{**deltas[0], "partial_json": deltas[0]["partial_json"][:-1]}]
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index, "incomplete": incomplete}


def closing_events(message):
    delta = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
    yield {"type": "message_delta", "delta": delta, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _split(block):
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": part} for part in _halves(block["text"])]
    if block["type"] == "thinking":
        return {"signature": ""}, [{"type": "signature_delta", "signature": block["signature"]}]
    arguments = json.dumps(block["input"])
    parts = [arguments] if "toolset_name" in block else _halves(arguments)
    return {"input": {}}, [{"type": "input_json_delta", "partial_json": part} for part in parts]


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]
