"""What a script yields, and what it sees: only what the requests hold."""

import base64
import json
import re
from dataclasses import dataclass

from tests.support.stand_in.wire import ApiError, blocks

TREE_LINE = re.compile(r'([\w-]+)(?: "((?:[^"\\\n]|\\.)*)")?[^"\n]*?\[(ref_\w+)\]')


def browser(member, /, **arguments):
    return {"type": "tool_use", "name": member, "toolset_name": "browser", "input": arguments}


def tool(name, /, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def finish(result=None, summary="Done."):
    return tool("finish", result=result, summary=summary)


def give_up(reason):
    return tool("give_up", reason=reason)


def say(text):
    return {"type": "text", "text": text}


class Turn:
    """A reply with a chosen stop reason or length. `Turn()` is an empty one."""

    def __init__(self, *content, stop_reason=None, stop_details=None, output_tokens=None):
        has_calls = any(block["type"] == "tool_use" for block in content)
        self.content = content
        self.stop_reason = stop_reason or ("tool_use" if has_calls else "end_turn")
        self.stop_details = stop_details
        self.output_tokens = output_tokens


@dataclass
class Interruption:
    """A streamed reply that goes wrong after its content."""

    how: str
    content: tuple
    events: tuple = ()  # Sent after the content.


def http_error(status, message="Injected.", *, code=None, headers=None):
    return ApiError(status, message, code, headers)


def stream_error(*content, status=529, message="Overloaded"):
    return Interruption("end", content, (ApiError(status, message).body,))


def cut_stream(*content, cleanly=False):
    return Interruption("end" if cleanly else "drop", content)


def stall(*content):
    return Interruption("stall", content)


def no_answer():
    """Not even headers."""
    return Interruption("mute", ())


def endless_pings(*content):
    return Interruption("ping", content)


def garbled(*events):
    """These events, in a stream that then ends as a sound one with calls does."""
    return Interruption("close", (), events)


def half_of(call, *, then="close"):
    """A call whose input lacks its last two characters."""
    start = {"type": "content_block_start", "content_block": {**call, "id": "toolu_half", "input": {}}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])[:-2]}
    events = start, {"type": "content_block_delta", "delta": delta}, {"type": "content_block_stop"}
    return Interruption(then, (), tuple({**event, "index": 0} for event in events))


class Result:
    """One tool result."""

    def __init__(self, block):
        self.block = block
        self.is_error = block.get("is_error", False)
        content = blocks(block.get("content", []))
        self.text = text_of(content)
        self.images = [base64.b64decode(b["source"]["data"]) for b in content if b["type"] == "image"]
        state = next((b for b in content if b["type"] == "browser_state"), {})
        self.tabs = state.get("tabs", [])
        self.changes = state.get("state_changes", [])
        self.url = next((tab["url"] for tab in self.tabs if tab.get("active")), None)

    def refs(self, role, name=None):
        """Targets for the tree lines with this role and name or, failing that, with a name that holds it."""
        lines = [(found, ref) for kind, found, ref in TREE_LINE.findall(self.text) if kind == role]
        quoted = json.dumps(name or "", ensure_ascii=False)[1:-1]
        exact = [ref for found, ref in lines if name is not None and found == quoted]
        return [{"type": "ref", "ref": ref} for ref in exact or [r for found, r in lines if quoted in found]]

    def ref(self, role, name=None):
        targets = self.refs(role, name)
        assert targets, f"no {role} {name!r} in:\n{self.text}"
        return targets[0]

    def search(self, pattern):
        """The first group of `pattern` in the text, or all of the match if it has none."""
        match = re.search(pattern, self.text)
        assert match, f"no {pattern!r} in:\n{self.text}"
        return match[1 if match.re.groups else 0]

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"Result({'error: ' if self.is_error else ''}{self.text!r})"


class Model:
    """One conversation: the script's argument, and its view of the latest request."""

    def __init__(self, script):
        self.request = None
        self._steps = script(self)
        self._call_ids = []
        self._wants_list = False

    @property
    def system(self):
        return text_of(blocks(self.request.get("system", [])))

    @property
    def prompt(self):
        return text_of(blocks(self.request["messages"][0]["content"]))

    @property
    def opening(self):
        """The first message as a `Result`, for the references in it."""
        return Result(self.request["messages"][0])

    @property
    def note(self):
        """The text of the latest message, outside its tool results."""
        return text_of(blocks(self.request["messages"][-1]["content"]))

    @property
    def tools(self):
        return {entry["name"]: entry for entry in self.request.get("tools", []) if "name" in entry}

    def next_step(self, request):
        self.request = request
        latest = blocks(request["messages"][-1]["content"])
        results = [Result(block) for block in latest if block.get("tool_use_id") in self._call_ids]
        self._call_ids = []
        try:
            step = self._steps.send((results if self._wants_list else results[0]) if results else None)
        except StopIteration:
            raise AssertionError(f"the script ended, but the client sent: {results or self.note!r}") from None
        self._wants_list = not isinstance(step, dict)
        if isinstance(step, dict):
            return Turn(step)
        return Turn(*step) if isinstance(step, list | tuple) else step

    def replied(self, message):
        self._call_ids = [block["id"] for block in message["content"] if block["type"] == "tool_use"]


def text_of(content):
    return "\n".join(block["text"] for block in content if block["type"] == "text")
