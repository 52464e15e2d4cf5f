"""Calls between the host and the gate, as JSON on a socket. Both ends use this class."""

import asyncio
import inspect
import itertools
import json
import struct
from collections.abc import Awaitable, Callable
from typing import Any, cast, get_args

from proxy_addons.messages import FromGate, FromHost

MAX_MESSAGE = 64 * 2**20
_LENGTH = struct.Struct(">I")
_MESSAGES = {kind.__name__: kind for union in (FromGate, FromHost) for kind in get_args(union.__value__)}
_NO_REPLY = 0


class Link(asyncio.Protocol):
    """`handle` answers each message. If it raises, there is no reply and the link closes."""

    def __init__(self, handle: Callable[[Any], object]) -> None:
        self._handle = handle
        self._input = bytearray()
        self._output: list[bytes] = []
        self._call_ids = itertools.count(1)
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._answering: set[asyncio.Task[None]] = set()
        self.closed = asyncio.Event()
        self.error: Exception | None = None

    def tell(self, message: FromGate | FromHost) -> None:
        self._send(_NO_REPLY, type(message).__name__, vars(message))

    def call(self, message: FromGate | FromHost) -> asyncio.Future[Any]:
        """The other end's reply, or `ConnectionError`."""
        reply = asyncio.get_running_loop().create_future()
        if self.closed.is_set():
            reply.set_exception(ConnectionError("the link is closed"))
        else:
            call_id = next(self._call_ids)
            self._calls[call_id] = reply
            self._send(call_id, type(message).__name__, vars(message))
        return reply

    def flush(self) -> None:
        if self._output and not self._transport.is_closing():
            self._transport.write(b"".join(self._output))
        self._output.clear()

    def close(self, error: Exception | None = None) -> None:
        self.error = self.error or error
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        for task in self._answering:
            task.cancel()
        for reply in self._calls.values():
            if not reply.done():
                reply.set_exception(ConnectionError("the link is closed"))

    def data_received(self, data: bytes) -> None:
        self._input += data
        try:
            while len(self._input) >= _LENGTH.size:
                end = _LENGTH.size + _LENGTH.unpack_from(self._input)[0]
                if end > MAX_MESSAGE:
                    raise ValueError(f"a message of {end} bytes")
                if len(self._input) < end:
                    break
                call_id, kind, body = json.loads(self._input[_LENGTH.size : end])
                del self._input[:end]
                self._dispatch(call_id, kind, body)
        except Exception as error:
            self.close(error)

    def _dispatch(self, call_id: int, kind: str | None, body: Any) -> None:
        if kind is None:
            if not (reply := self._calls.pop(call_id)).done():
                reply.set_result(body)
        elif inspect.isawaitable(answer := self._handle(_MESSAGES[kind](**body))):
            task = asyncio.create_task(self._reply_later(call_id, answer))
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)
        elif call_id != _NO_REPLY:
            self._send(call_id, None, answer)

    async def _reply_later(self, call_id: int, answer: Awaitable[object]) -> None:
        try:
            self._send(call_id, None, await answer)
        except Exception as error:
            self.close(error)

    def _send(self, call_id: int, kind: str | None, body: object) -> None:
        """What one turn of the loop sends leaves together."""
        if not self._output:
            asyncio.get_running_loop().call_soon(self.flush)
        data = json.dumps([call_id, kind, body]).encode()
        self._output += _LENGTH.pack(len(data)), data
