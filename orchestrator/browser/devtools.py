"""Chromium's DevTools protocol, spoken directly: JSON messages that each end with a zero byte.

The browser may have been taken over by a page. So a message that is malformed, or that makes a listener
raise, ends the connection and with it the run.
"""

import asyncio
import json
import socket
from collections.abc import Callable
from itertools import count
from typing import Any, Self, cast

MAX_SESSIONS = 5000  # Chromium allows a page 1,000 frames.
_CLOSED = "its tab or frame has closed"
_CRASHED = "its page has crashed"

type Message = dict[str, Any]
type Listener = Callable[[Message], object]


class DevToolsError(Exception):
    """The browser refused a command, or its target went away before it answered."""


class Session:
    """One target: the browser, a tab, or a frame that another process draws."""

    def __init__(self, connection: "Connection", session_id: str, target: Message) -> None:
        self.id = session_id
        self.target = target
        self.is_closed = False
        self.has_crashed = False  # The browser would hold commands back until it has a new page.
        self.on_child: Callable[[Session], object] = lambda _: None
        self.on_close: Callable[[], object] = lambda: None
        self._connection = connection
        self._children: dict[str, Session] = {}
        self._listeners: dict[str, list[Listener]] = {}
        self._replies: dict[int, asyncio.Future[Message]] = {}

    def send(self, method: str, parameters: Message | None = None) -> asyncio.Future[Message]:
        """The command leaves without being awaited, so several can share one round trip."""
        reply = asyncio.get_running_loop().create_future()
        if self.is_closed or (self.has_crashed and method != "Page.navigate"):
            reply.set_exception(DevToolsError(_CLOSED if self.is_closed else _CRASHED))
        else:
            self._replies[self._connection.write(self.id, method, parameters)] = reply
        return reply

    def tell(self, method: str, parameters: Message | None = None) -> None:
        """For a command whose reply, even a refusal, changes nothing."""
        if not self.is_closed:
            self._connection.write(self.id, method, parameters)

    def on(self, event: str, listener: Listener) -> None:
        self._listeners.setdefault(event, []).append(listener)

    def off(self, event: str, listener: Listener) -> None:
        self._listeners[event].remove(listener)

    def receive(self, message: Message) -> None:
        if "id" in message:
            if (reply := self._replies.pop(message["id"], None)) and not reply.done():
                if "error" in message:
                    reply.set_exception(DevToolsError(message["error"]["message"]))
                else:
                    reply.set_result(message["result"])
            return
        event, details = message["method"], message["params"]
        if event == "Target.attachedToTarget":
            child = self._connection.add_session(details["sessionId"], details["targetInfo"])
            self._children[child.id] = child
            self.on_child(child)
        elif event == "Target.detachedFromTarget" and details["sessionId"] in self._children:
            self._children.pop(details["sessionId"]).close()
        elif event == "Inspector.targetCrashed":
            self.has_crashed = True
            self._fail_replies(_CRASHED)
        elif event == "Inspector.targetReloadedAfterCrash":
            self.has_crashed = False
        for listener in self._listeners.get(event, ()):
            listener(details)

    def close(self) -> None:
        self.is_closed = True
        self._connection.sessions.pop(self.id, None)
        self._fail_replies(_CLOSED)
        while self._children:
            self._children.popitem()[1].close()
        self.on_close()

    def _fail_replies(self, cause: str) -> None:
        while self._replies:
            if not (reply := self._replies.popitem()[1]).done():
                reply.set_exception(DevToolsError(cause))


class Connection(asyncio.Protocol):
    """The gate bounds the size of a message."""

    def __init__(self) -> None:
        self.sessions: dict[str, Session] = {}
        self.browser = self.add_session("", {})
        self.fault: Exception | None = None
        self._ids = count(1)
        self._unfinished = bytearray()
        self._unsent: list[str] = []

    @classmethod
    async def over(cls, sock: socket.socket) -> Self:
        """It has its own copy of `sock`, and closes when the other end does."""
        return (await asyncio.get_running_loop().create_unix_connection(cls, sock=sock.dup()))[1]

    def close(self) -> None:
        self._transport.abort()

    def add_session(self, session_id: str, target: Message) -> Session:
        if session_id in self.sessions or len(self.sessions) > MAX_SESSIONS:
            raise ValueError("a session that is known already, or one too many")
        session = self.sessions[session_id] = Session(self, session_id, target)
        return session

    def write(self, session_id: str, method: str, parameters: Message | None) -> int:
        """What one turn of the loop writes leaves together."""
        number = next(self._ids)
        command = {"id": number, "method": method, "params": parameters or {}}
        if session_id:
            command["sessionId"] = session_id
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(json.dumps(command) + "\0")
        return number

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.browser.close()

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        try:
            for end in ends:
                message = json.loads((self._unfinished + end).decode(errors="replace"))
                self._unfinished.clear()
                if session := self.sessions.get(message.get("sessionId", "")):
                    session.receive(message)
        except Exception as error:
            self.fault = error
            self.close()
        self._unfinished += rest

    def _flush(self) -> None:
        if not self._transport.is_closing():
            self._transport.write("".join(self._unsent).encode())
        self._unsent.clear()
