"""The reader, running in an isolated world of one document, where the page's scripts cannot reach it."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from orchestrator.browser.devtools import DevToolsError, Message, Session
from orchestrator.errors import ActionError
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.browser.tab import Tab

READER_FILES = (
    "dom visibility roles names states columns pictures tree refs lines text find locate pointer focus "
    "choices forms watch report tables paging places by_hand calls"
)
MAX_FRAME_DEPTH = 8
_WORLD = "cordon"
_START = "startReader()"
MAX_FRAMES_IN_DOCUMENT = 50
_MAX_SHADOW_PROBES = 8
_HANDLE = re.compile("\x01(\\d+)\x02")
_REF = re.compile(r"ref_([1-9][0-9]{0,11})")
_CALL = "function (name, options) { return this.call(name, options) }"
_WITH_SHADOW_ROOTS = {
    "serialization": "deep",
    "maxDepth": 1,
    "additionalParameters": {"includeShadowTree": "all", "maxNodeDepth": 0},
}


@cache
def page_script(name: str) -> str:
    return (files(__package__) / "page" / f"{name}.js").read_text(encoding="utf-8")


@cache
def _reader_source() -> str:
    body = "\n".join(map(page_script, READER_FILES.split()))
    return f'function startReader() {{"use strict";\n{body}}}'


def reader_script() -> Message:
    """Each document starts with the reader's source, which then crosses the wire only once."""
    return {"source": _reader_source(), "worldName": _WORLD}


class DocumentGone(ActionError):
    def __init__(self) -> None:
        super().__init__("The page changed just then. Read it again.")


@dataclass(frozen=True)
class Handle:
    """An element, by the number that the reader of its document gave it."""

    world: "World"
    id: int


class Refs:
    """The refs of a session. Each is given out once, whatever the tab, frame or document."""

    def __init__(self) -> None:
        self._refs: dict[Handle, str] = {}
        self._handles: dict[str, Handle] = {}
        self._count = 0

    def forget_stale(self) -> None:
        self._refs = {handle: ref for handle, ref in self._refs.items() if not handle.world.is_gone}
        self._handles = {ref: handle for handle, ref in self._refs.items()}

    def fresh(self) -> str:
        self._count += 1
        return f"ref_{self._count}"

    def ref_of(self, handle: Handle) -> str:
        if (ref := self._refs.get(handle)) is None:
            ref = self._refs[handle] = self.fresh()
            self._handles[ref] = handle
        return ref

    def resolve(self, ref: str, tab: "Tab") -> Handle:
        given = _REF.fullmatch(ref.strip("[] "))
        if not given or int(given[1]) > self._count:
            raise ActionError(f"There is no {shorten(ref, 40)}. Use a ref from read_page or find.")
        handle = self._handles.get(given[0])
        if handle is None or handle.world.is_gone:
            raise ActionError(f"{ref} is stale: its page has been left or reloaded. Read the page again.")
        if handle.world.tab is not tab:
            raise ActionError(
                f"{ref} belongs to {handle.world.tab.id}. Switch to that tab, or give its tab_id."
            )
        return handle


def defuse(text: str) -> str:
    """`text` from a page, with nothing left that could pass for a ref."""
    return text.replace("[ref_", "(ref_")


class World:
    def __init__(self, tab: "Tab", session: Session, frame_id: str, owner: Handle | None) -> None:
        self.tab = tab
        self.session = session
        self.frame_id = frame_id
        self.owner = owner  # The <iframe> that holds this document.
        self._is_gone = False
        self._reader = ""
        self._context = 0
        self._frame_ids: dict[int, str] = {}
        self._has_sought_slots = False

    @property
    def is_gone(self) -> bool:
        return self._is_gone or (self.owner is not None and self.owner.world.is_gone)

    @property
    def depth(self) -> int:
        return self.owner.world.depth + 1 if self.owner else 0

    def retire(self) -> None:
        self._is_gone = True

    async def start(self) -> None:
        created = await self._send("Page.createIsolatedWorld", frameId=self.frame_id, worldName=_WORLD)
        self._context = created["executionContextId"]
        reply = await self._send("Runtime.evaluate", expression=_START, contextId=self._context)
        if "exceptionDetails" in reply:  # This document is older than the session that follows it.
            whole = f"{_reader_source()}\n{_START}"
            reply = await self._send("Runtime.evaluate", expression=whole, contextId=self._context)
        # Calls name this object, not the context: context ids start over in each new process.
        self._reader = _result_of(reply)["objectId"]

    async def address(self) -> str:
        """For the policy. A blank or `srcdoc` frame has the address of the document around it."""
        if self.owner is None:
            return self.tab.address
        own: str = await self.call("address")
        return own if own.startswith("http") else await self.owner.world.address()

    async def call(self, name: str, **options: object) -> Any:
        """Run one of the functions that `page/calls.js` lists."""
        return await self._answer(_CALL, name, options)

    async def read(self, name: str, **options: object) -> Any:
        """Like `call`, for a function that changes nothing: it runs again if it missed a shadow root."""
        reading = self._answer(_CALL, name, options, probes=_MAX_SHADOW_PROBES)
        if self._has_sought_slots or name == "settle":  # The document may not be whole before it has settled.
            return await reading
        self._has_sought_slots = True
        value, slots = await asyncio.gather(reading, self._count_slots())
        if slots and await self.call("suspectAllHosts", slots=slots):
            return await self.read(name, **options)
        return value

    async def run(self, function: str, options: object) -> Any:
        source = function.strip().removesuffix(";")
        return await self._answer(
            f"function (options) {{ return this.run((\n{source}\n), options) }}", options
        )

    async def node(self, handle_id: int) -> str:
        """An element's DevTools object id."""
        result = await self._invoke("function (id) { return this.nodeOf(id) }", {"value": handle_id})
        if "objectId" not in result:
            raise DocumentGone
        return str(result["objectId"])

    async def child(self, handle_id: int) -> "World":
        """The document in one of this document's frames."""
        if self.depth >= MAX_FRAME_DEPTH:
            raise ActionError(
                f"Frames are nested more than {MAX_FRAME_DEPTH} deep. Open the inner one by its URL."
            )
        frame_id = self._frame_ids.get(handle_id)
        if frame_id is None or not self.tab.has_world(frame_id):
            described = await self._send("DOM.describeNode", objectId=await self.node(handle_id))
            frame_id = self._frame_ids[handle_id] = described["node"].get("frameId", "")
        return await self.tab.world_of(frame_id, Handle(self, handle_id))

    async def with_descendants(self) -> AsyncIterator["World"]:
        """This document, then those in its visible frames."""
        yield self
        if not self.tab.frames.has_children(self.frame_id):
            return
        for handle_id in (await self.call("frames"))[:MAX_FRAMES_IN_DOCUMENT]:
            try:
                async for world in (await self.child(handle_id)).with_descendants():
                    yield world
            except ActionError:  # A frame that is going away holds nothing to find.
                continue

    async def _answer(self, function: str, *arguments: object, probes: int = 0) -> Any:
        result = await self._invoke(function, *({"value": value} for value in arguments), awaitPromise=True)
        reply = json.loads(result["value"])
        if probes and reply["suspects"] and await self._adopt_declared_roots():
            return await self._answer(function, *arguments, probes=probes - 1)
        if "refusal" in reply:
            raise ActionError(self._presentable(reply["refusal"]))
        return _map_text(reply["value"], self._presentable)

    def _presentable(self, text: str) -> str:
        refs = self.tab.refs
        return _HANDLE.sub(lambda mark: refs.ref_of(Handle(self, int(mark[1]))), defuse(self.tab.scrub(text)))

    async def _count_slots(self) -> int:
        """DevTools searches closed shadow roots too, and a slot in one is all that gives its host away."""
        replies = await asyncio.gather(
            self._send("DOM.enable"),
            self._send("DOM.performSearch", query="<slot>"),
            self._send("DOM.disable"),
        )
        return int(replies[1]["resultCount"])

    async def _adopt_declared_roots(self) -> bool:
        result = await self._invoke(
            "function () { return this.takeSuspects() }", serializationOptions=_WITH_SHADOW_ROOTS
        )
        shadows = [host["value"].get("shadowRoot") for host in result["deepSerializedValue"]["value"]]
        closed = [shadow["value"] for shadow in shadows if shadow and shadow["value"].get("mode") == "closed"]
        nodes = await asyncio.gather(
            *(
                self._send(
                    "DOM.resolveNode", backendNodeId=root["backendNodeId"], executionContextId=self._context
                )
                for root in closed
            )
        )
        if nodes:
            roots = ({"objectId": node["object"]["objectId"]} for node in nodes)
            await self._invoke("function (...roots) { roots.forEach(this.adoptRoot) }", *roots)
        return bool(closed)

    async def _invoke(self, function: str, *arguments: object, **options: object) -> dict[str, Any]:
        reply = await self._send(
            "Runtime.callFunctionOn",
            objectId=self._reader,
            functionDeclaration=function,
            arguments=list(arguments),
            **options,
        )
        return _result_of(reply)

    async def _send(self, method: str, **parameters: object) -> dict[str, Any]:
        try:
            return await self.session.send(method, parameters)
        except DevToolsError as error:
            self.retire()
            raise DocumentGone from error


def _result_of(reply: dict[str, Any]) -> dict[str, Any]:
    if details := reply.get("exceptionDetails"):
        cause = details.get("exception", {}).get("description", details["text"])
        raise ActionError(
            f"The page could not be read ({shorten(' '.join(cause.split()), 200)}). "
            "Take a screenshot instead."
        )
    return dict(reply["result"])


def _map_text(value: Any, convert: Callable[[str], str]) -> Any:
    match value:
        case str():
            return convert(value)
        case list():
            return [_map_text(item, convert) for item in value]
        case dict():
            return {key: _map_text(item, convert) for key, item in value.items()}
    return value
