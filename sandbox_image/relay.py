"""Carries DevTools, Chromium's proxy connections and files over standard input and output.

It decides nothing. It exits when the wire closes or falls silent, and the container goes with it.
"""

import os
import select
import socket
import time

from sandbox_image import framing
from sandbox_image.chromium import PROXY_ADDRESS
from sandbox_image.endpoints import Connection, DevTools, Download, Endpoint, Upload

WIRE_IN, WIRE_OUT = 0, 1
FILE_POLL = 0.002
MAX_DOWNLOAD_BACKLOG = 4 * 1024 * 1024


class Stream:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.unwritten = bytearray()
        self.reading = True
        self.writing = True
        self.peer_finished = False


class Relay:
    def __init__(self, devtools: tuple[int, int]) -> None:
        self._devtools = DevTools(*devtools)
        self._mux = framing.Mux(opens_odd_streams=True)
        self._streams: dict[int, Stream] = {}
        self._listener = socket.create_server(PROXY_ADDRESS, backlog=framing.MAX_STREAMS)
        self._last_heard = time.monotonic()
        os.set_blocking(WIRE_OUT, False)
        os.mkdir(framing.DOWNLOAD_FOLDER)

    def run(self) -> None:
        timeout = framing.PING_EVERY
        while time.monotonic() - self._last_heard < framing.DEAD_AFTER:
            readable = self._wait(timeout)
            if WIRE_IN in readable:
                if not (data := os.read(WIRE_IN, framing.WINDOW)):
                    return
                self._last_heard = time.monotonic()
                for event in self._mux.receive(data):
                    self._handle(*event)
            if self._listener.fileno() in readable:
                connection = Connection(self._listener.accept()[0])
                self._streams[self._mux.open(framing.PROXY_LABEL)] = Stream(connection)
            moved = [self._move(*item, readable) for item in list(self._streams.items())]
            self._write_wire()
            # Files can't be waited on, so they are polled for as long as one is open.
            has_files = any(stream.endpoint.read_fd is None for stream in self._streams.values())
            timeout = (0 if any(moved) else FILE_POLL) if has_files else framing.PING_EVERY

    def _wait(self, timeout: float) -> list[int]:
        readers = [WIRE_IN] if self._mux.is_full else [WIRE_IN, self._listener.fileno()]
        writers = [WIRE_OUT] if self._mux.output else []
        for stream_id, stream in self._streams.items():
            endpoint = stream.endpoint
            if endpoint.read_fd is not None and self._may_read(stream_id, stream):
                readers.append(endpoint.read_fd)
            if endpoint.write_fd is not None and self._may_write(stream):
                writers.append(endpoint.write_fd)
        return select.select(readers, writers, [], timeout)[0]

    def _handle(self, kind: str, stream_id: int, data: bytes) -> None:
        if kind == framing.OPENED:
            try:
                self._streams[stream_id] = Stream(self._endpoint(data, stream_id))
            except OSError:
                self._mux.reset(stream_id)
        elif stream := self._streams.get(stream_id):
            stream.unwritten += data
            stream.peer_finished |= kind == framing.FINISHED
            if kind == framing.RESET:
                self._streams.pop(stream_id).endpoint.close()

    def _endpoint(self, label: bytes, stream_id: int) -> Endpoint:
        if label.startswith(framing.GET_LABEL):
            return Download(label.removeprefix(framing.GET_LABEL).decode())
        if label.startswith(framing.PUT_LABEL):
            return Upload(os.fsdecode(label.removeprefix(framing.PUT_LABEL)), stream_id)
        return self._devtools

    def _move(self, stream_id: int, stream: Stream, readable: list[int]) -> bool:
        """Pass on what can move without blocking. Returns whether anything went to the wire."""
        moved = False
        try:
            self._write(stream_id, stream)
            if stream.endpoint.read_fd is None or stream.endpoint.read_fd in readable:
                moved = self._read(stream_id, stream)
        except OSError:
            self._mux.reset(stream_id)
            stream.reading = stream.writing = False
        if not stream.reading and not stream.writing:
            self._streams.pop(stream_id).endpoint.close()
        return moved

    def _write(self, stream_id: int, stream: Stream) -> None:
        if self._may_write(stream):
            try:
                size = stream.endpoint.write(stream.unwritten)
            except BlockingIOError:
                return
            del stream.unwritten[:size]
            self._mux.consumed(stream_id, size)
        if stream.writing and stream.peer_finished and not stream.unwritten:
            stream.writing = False
            stream.endpoint.end_writing()

    def _read(self, stream_id: int, stream: Stream) -> bool:
        if not self._may_read(stream_id, stream):
            return False
        try:
            data = stream.endpoint.read()
        except BlockingIOError:
            return False
        if data:
            self._mux.send(stream_id, data)
        else:
            stream.reading = False
            self._mux.finish(stream_id)
        return True

    def _may_read(self, stream_id: int, stream: Stream) -> bool:
        return stream.reading and not self._mux.is_blocked(stream_id)

    def _may_write(self, stream: Stream) -> bool:
        if not stream.unwritten:
            return False
        # Chromium is fed no faster than its downloads leave, or they would pile up in memory.
        return not isinstance(stream.endpoint, Connection) or not any(
            isinstance(other.endpoint, Download) and other.endpoint.backlog > MAX_DOWNLOAD_BACKLOG
            for other in self._streams.values()
        )

    def _write_wire(self) -> None:
        if self._mux.output:
            try:
                del self._mux.output[: os.write(WIRE_OUT, self._mux.output)]
            except BlockingIOError:
                return
