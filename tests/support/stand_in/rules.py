"""What the Messages API is documented to reject. The wording of the messages is ours."""

import hashlib
import re
from itertools import pairwise

from jsonschema import Draft202012Validator, SchemaError

from tests.support.stand_in.wire import (
    ApiError,
    all_blocks,
    blocks,
    canonical,
    image_tokens,
    open_image,
    require,
)

TOOLSET = "browser_toolset_20260801"
TAB_MEMBERS = {"new_tab", "list_tabs", "switch_tab", "close_tab"}
OFF_BY_DEFAULT = {"file_upload", "javascript_exec", "read_console", "read_network"}
MEMBERS = {
    *TAB_MEMBERS,
    *OFF_BY_DEFAULT,
    *(f"{kind}_click" for kind in ("left", "right", "middle", "double", "triple")),
    *("navigate", "screenshot", "zoom", "hover", "left_click_drag", "left_mouse_down", "left_mouse_up"),
    *("mouse_move", "scroll", "scroll_to", "type", "key", "hold_key", "wait", "read_page", "find"),
    *("get_page_text", "form_input"),
}
MODELS_WITH_TOOLSET = {
    *(f"claude-{family}-{version}" for family in ("fable", "mythos") for version in ("5", "5-1", "5-2")),
    *(f"claude-{family}-{version}" for family in ("opus", "sonnet") for version in ("5", "5-5", "5-6")),
    *("claude-mythos-preview", "claude-opus-4-8", "claude-haiku-5-5"),
}
MODELS = MODELS_WITH_TOOLSET | {"claude-haiku-4-5", "claude-sonnet-4-6"}
PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "thinking", "thread"),
    *("cache_control", "context_management", "output_config", "metadata", "stop_sequences", "service_tier"),
}
EDIT_BETAS = {
    "clear_tool_uses_20250919": "context-management-2025-06-27",
    "compact_20260112": "compact-2026-01-12",
}
# Required and optional fields.
BLOCK_FIELDS = {
    "text": ({"text"}, {"citations", "cache_control"}),
    "image": ({"source"}, {"cache_control"}),
    "thinking": ({"thinking", "signature"}, set()),
    "tool_use": ({"id", "name", "input"}, {"toolset_name", "caller", "cache_control"}),
    "tool_result": ({"tool_use_id"}, {"content", "is_error", "toolset_name", "cache_control"}),
    "browser_state": ({"tabs"}, {"state_changes", "cache_control"}),
}
CHANGE_FIELDS = {
    "tab_opened": ({"tab_id"}, set()),
    "download_started": ({"download_id", "url"}, set()),
    "download_completed": ({"download_id", "url"}, {"path", "size_bytes"}),
    "download_failed": ({"download_id", "url"}, {"error"}),
}
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def check(request, betas):
    _check_parameters(request, betas)
    _check_tools(request, betas)
    _check_blocks(request)
    _check_pairing(request["messages"])
    _check_images(request["messages"])
    _check_thinking(request)


def sign(request):
    """The signature for a thinking block that follows the request's messages."""
    *_, signature = _signatures(request)
    return signature


def enabled_members(toolset):
    configs = toolset.get("configs") or {}
    return {name for name in MEMBERS if (configs.get(name) or {}).get("enabled", name not in OFF_BY_DEFAULT)}


def _check_parameters(request, betas):
    require(request.keys() <= PARAMETERS, f"unsupported parameters: {sorted(request.keys() - PARAMETERS)}")
    if request.get("model") not in MODELS:
        raise ApiError(404, f"model: {request.get('model')}")
    require(1 <= request.get("max_tokens", 0) <= 128_000, "max_tokens must be from 1 to 128000")
    require(request.get("messages"), "at least one message is required")
    require(request.get("thinking", {"type": "adaptive"})["type"] == "adaptive", "thinking must be adaptive")
    effort = request.get("output_config", {}).get("effort", "low")
    require(effort in {"low", "medium", "high", "xhigh", "max"}, "unknown effort")
    choice = request.get("tool_choice", {"type": "auto"})
    require(choice["type"] in {"auto", "none"}, "tool_choice cannot force a tool")
    for edit in request.get("context_management", {}).get("edits", []):
        require(EDIT_BETAS.get(edit["type"]) in betas, f"the edit {edit['type']} needs its beta")


def _check_tools(request, betas):
    tools = request.get("tools", [])
    toolsets = [entry for entry in tools if entry.get("type") == TOOLSET]
    custom = [entry for entry in tools if entry.get("type") != TOOLSET]
    names = [entry["name"] for entry in custom]
    require(len(set(names)) == len(names), "tool names must be unique")
    for entry in custom:
        require(re.fullmatch(r"[\w-]{1,128}", entry["name"], re.ASCII), "bad tool name")
        require(entry["input_schema"].get("type") == "object", "input_schema must describe an object")
        try:
            Draft202012Validator.check_schema(entry["input_schema"])
        except SchemaError as error:
            raise ApiError(400, f"input_schema is invalid: {error.message}") from None
    if toolsets:
        require(len(toolsets) == 1, "duplicate toolset")
        require("browser" not in names, "a tool cannot be named browser")
        require(request["model"] in MODELS_WITH_TOOLSET, f"{request['model']} does not support {TOOLSET}")
        require(
            "fine-grained-tool-streaming-2025-05-14" not in betas, "fine-grained streaming is unsupported"
        )
        _check_toolset(toolsets[0])


def _check_toolset(toolset):
    _check_fields(toolset, set(), {"configs", "cache_control", "strict", "allowed_callers"})
    require(not toolset.get("strict"), "a toolset cannot be strict")
    require(toolset.get("allowed_callers", ["direct"]) == ["direct"], "a toolset takes only direct callers")
    configs = {name: config or {} for name, config in (toolset.get("configs") or {}).items()}
    require(configs.keys() <= MEMBERS, "unknown member")
    for config in configs.values():
        _check_fields(config, set(), {"enabled", "defer_loading"})
    enabled = enabled_members(toolset)
    require(enabled, "every member is disabled")
    deferred = {bool(configs.get(name, {}).get("defer_loading")) for name in enabled}
    require(len(deferred) == 1, "mixed deferral")


def _check_fields(value, required, optional):
    require(required <= value.keys(), f"missing fields: {sorted(required - value.keys())}")
    undeclared = value.keys() - required - optional - {"type"}
    require(not undeclared, f"undeclared fields: {sorted(undeclared)}")


def _check_blocks(request):
    for message in request["messages"]:
        require(message["role"] in {"user", "assistant"}, "unknown role")
        require(message["content"], "messages must have non-empty content")
        require(not _thinks(blocks(message["content"])[-1]), "a message cannot end in thinking")
        require(all(b["type"] != "browser_state" for b in blocks(message["content"])), "stray browser_state")
    every = [*blocks(request.get("system", [])), *all_blocks(request["messages"])]
    for block in every:
        require(block["type"] in BLOCK_FIELDS, f"unsupported block type {block['type']}")
        _check_fields(block, *BLOCK_FIELDS[block["type"]])
        require(block["type"] != "text" or block["text"].strip(), "text blocks must be non-empty")
    marked = [item for item in (request, *request.get("tools", []), *every) if item.get("cache_control")]
    require(len(marked) <= 4, "at most 4 cache breakpoints")


def _check_pairing(messages):
    nothing = {"role": "user", "content": []}
    for before, message in pairwise([nothing, *messages, nothing]):
        calls = {block["id"]: block for block in blocks(before["content"]) if block["type"] == "tool_use"}
        content = blocks(message["content"])
        results = [block for block in content if block["type"] == "tool_result"]
        answered = sorted(result["tool_use_id"] for result in results)
        require(answered == sorted(calls), "each tool_use needs one tool_result in the next message")
        require(content[: len(results)] == results, "tool results must come first")
        for result in results:
            _check_result(calls[result["tool_use_id"]], result)


def _check_result(call, result):
    require(result.get("toolset_name") == call.get("toolset_name"), "toolset_name must match the call's")
    content = blocks(result.get("content", []))
    require(content or not result.get("is_error"), "an error result needs content")
    require({b["type"] for b in content} <= {"text", "image", "browser_state"}, "unsupported result content")
    states = [block for block in content if block["type"] == "browser_state"]
    require(len(states) <= 1, "repeated browser_state")
    if result.get("is_error") or not call.get("toolset_name"):
        require(not states, "browser_state belongs only on a successful member result")
        return
    for state in states:
        _check_state(state)
    if call["name"] in TAB_MEMBERS:
        require(states and content == states, "a tab-management result is exactly one browser_state")
    if call["name"] == "new_tab":
        opened = [c["tab_id"] for c in states[0].get("state_changes", []) if c["type"] == "tab_opened"]
        active = [tab["tab_id"] for tab in states[0]["tabs"] if tab.get("active")]
        require(opened and opened == active, "new_tab needs one tab_opened, for the active tab")


def _check_state(state):
    tabs, changes = state["tabs"], state.get("state_changes") or []
    require(state.get("state_changes") != [], "empty state_changes")
    require(len(tabs) <= 100 and len(changes) <= 200, "too many tabs or changes")
    for tab in tabs:
        _check_fields(tab, {"tab_id", "title", "url"}, {"active"})
    ids = [tab["tab_id"] for tab in tabs]
    require(len(set(ids)) == len(ids), "duplicate tab ids")
    require(not tabs or sum(bool(tab.get("active")) for tab in tabs) == 1, "exactly one tab must be active")
    for change in changes:
        require(change["type"] in CHANGE_FIELDS, "unknown state change")
        _check_fields(change, *CHANGE_FIELDS[change["type"]])
        require(change["type"] != "tab_opened" or change["tab_id"] in ids, "tab_opened for an unlisted tab")
        require((change.get("size_bytes") or 0) >= 0, "negative size")
    downloads = [change["download_id"] for change in changes if "download_id" in change]
    require(len(set(downloads)) == len(downloads), "two events for one download")
    require(all([*ids, *downloads]), "empty id")
    for text in (value for item in (*tabs, *changes) for value in item.values() if isinstance(value, str)):
        require(len(text) <= 4096, "state string too long")
        require(not CONTROL.search(text), "control character in a state string")


def _check_images(messages):
    found = [block for block in all_blocks(messages) if block["type"] == "image"]
    require(len(found) <= 600, "too many images")
    for block in found:
        require(len(block["source"]["data"]) <= 10_000_000, "image over 10 MB")
        image = open_image(block)
        require(image.get_format_mimetype() == block["source"]["media_type"], "wrong media_type")
        require(max(image.size) <= 2576 and image_tokens(image) <= 4784, "image too large")
        require(len(found) <= 20 or max(image.size) <= 2000, "image too large for a many-image request")


def _signatures(request):
    """For each message, and then for the next, the signature of a thinking block at its start."""
    prefix = hashlib.sha256(canonical([blocks(request.get("system", [])), request.get("tools", [])]))
    for message in request["messages"]:
        yield prefix.hexdigest()
        prefix.update(canonical([message["role"], [b for b in blocks(message["content"]) if not _thinks(b)]]))
    yield prefix.hexdigest()


def _check_thinking(request):
    kept = ""
    for message, signature in zip(request["messages"], _signatures(request), strict=False):
        thoughts = [block for block in blocks(message["content"]) if _thinks(block)]
        for block in thoughts:
            intact = block["signature"] == signature and block["thinking"] == ""
            require(intact, "a thinking block is bound to a different conversation")
        if message["role"] == "assistant":
            kept += "x" if thoughts else " "
    require(" " not in kept.strip(), "a thinking block in the middle was left out")


def _thinks(block):
    return block["type"] == "thinking"
