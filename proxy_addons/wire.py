"""The gate's end of the wire. Every byte that arrives here is hostile until proved otherwise."""

import asyncio
import struct
import time
from collections import deque
from collections.abc import Callable
from typing import cast

from sandbox_image import framing

# Docker's attach stream wraps what the container writes: 1 for standard output or 2 for errors, and a length.
_DOCKER_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1
_ERROR_OUTPUT_KEPT = 4000


class WireStream:
    """One stream, with the methods of asyncio's reader and writer that its users need."""

    def __init__(self, wire: "Wire", stream_id: int) -> None:
        self._wire = wire
        self.id = stream_id
        self._chunks: deque[bytes] = deque()
        self._has_ended = False
        self._is_closed = False
        self._changed = asyncio.Event()

    async def read(self, _size: int = -1) -> bytes:
        """The next frame's bytes, or `b""` at the end."""
        await self._until(lambda: bool(self._chunks) or self._has_ended)
        data = self._chunks.popleft() if self._chunks else b""
        self._wire.mux.consumed(self.id, len(data))
        self._wire.flush_soon()
        return data

    def write(self, data: bytes) -> None:
        self._wire.mux.send(self.id, data)
        self._wire.flush_soon()

    async def drain(self) -> None:
        await self._until(lambda: self._is_closed or not self._wire.mux.is_blocked(self.id))

    def write_eof(self) -> None:
        self._wire.mux.finish(self.id)
        self._wire.flush_soon()

    def close(self) -> None:
        """Let what was written arrive, and take no more."""
        self._is_closed = True
        self.write_eof()
        self._wire.release(self.id)

    def is_closing(self) -> bool:
        return self._is_closed

    def on_event(self, kind: str, data: bytes) -> None:
        if data:
            self._chunks.append(data)
        self._has_ended |= kind in (framing.FINISHED, framing.RESET)
        self._changed.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()


class Wire(asyncio.Protocol):
    def __init__(self, on_connection: Callable[[WireStream], None], on_end: Callable[[str], None]) -> None:
        self.mux = framing.Mux(opens_odd_streams=False)
        self._on_connection = on_connection
        self._on_end = on_end
        self._streams: dict[int, WireStream] = {}
        self._header = b""
        self._channel = self._left_in_record = 0
        self._error_output = b""
        self._flush_is_due = False
        self._last_heard = time.monotonic()

    def open(self, label: bytes) -> WireStream:
        stream = self._add(self.mux.open(label))
        self.flush_soon()
        return stream

    def release(self, stream_id: int) -> None:
        if stream := self._streams.pop(stream_id, None):
            stream.on_event(framing.RESET, b"")

    def flush_soon(self) -> None:
        """What one turn of the loop writes leaves together."""
        if self.mux.output and not self._flush_is_due:
            self._flush_is_due = True
            asyncio.get_running_loop().call_soon(self._flush)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._beat()

    def connection_lost(self, exc: Exception | None) -> None:
        output = self._error_output.decode(errors="replace")
        self._on_end(f"the browser stopped, or Docker's connection was lost\n{output}")

    def data_received(self, data: bytes) -> None:
        try:
            for kind, stream_id, payload in self.mux.receive(self._standard_output(data)):
                if kind == framing.OPENED:
                    self._on_connection(self._add(stream_id))
                elif stream := self._streams.get(stream_id):
                    stream.on_event(kind, payload)
                elif payload:  # As with TCP, sending to an end that has closed brings a reset.
                    self.mux.reset(stream_id)
        except framing.WireError as error:
            self._on_end(f"the container broke the wire's protocol: {error}")
        self.flush_soon()

    def _standard_output(self, data: bytes) -> bytes:
        output, rest = [], memoryview(data)
        while rest:
            if self._left_in_record:
                part, rest = rest[: self._left_in_record], rest[self._left_in_record :]
                self._left_in_record -= len(part)
                if self._channel == _STDOUT:
                    self._last_heard = time.monotonic()
                    output.append(part)
                else:
                    self._error_output = (self._error_output + part)[-_ERROR_OUTPUT_KEPT:]
            else:
                missing = _DOCKER_HEADER.size - len(self._header)
                self._header, rest = self._header + rest[:missing], rest[missing:]
                if len(self._header) == _DOCKER_HEADER.size:
                    self._channel, self._left_in_record = _DOCKER_HEADER.unpack(self._header)
                    self._header = b""
        return b"".join(output)

    def _add(self, stream_id: int) -> WireStream:
        stream = self._streams[stream_id] = WireStream(self, stream_id)
        return stream

    def _flush(self) -> None:
        self._flush_is_due = False
        self._transport.write(bytes(self.mux.output))
        self.mux.output.clear()

    def _beat(self) -> None:
        if time.monotonic() - self._last_heard > framing.DEAD_AFTER:
            self._on_end(f"the container was silent for {framing.DEAD_AFTER:.0f} s")
        self.mux.ping()
        self.flush_soon()
        asyncio.get_running_loop().call_later(framing.PING_EVERY, self._beat)
