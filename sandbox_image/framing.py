"""The one wire: many byte streams over one, each with its own back-pressure. No I/O; both ends use it.

A frame is yamux's 12-byte header (version, type, flags, stream, length) and, for data, that many bytes.
The frame that opens a stream carries a label that says what the stream is for.
"""

import struct

HEADER = struct.Struct(">BBHII")
VERSION = 0
DATA, WINDOW_UPDATE, PING = 0, 1, 2
SYN, ACK, FIN, RST = 1, 2, 4, 8

MAX_FRAME = 128 * 1024
MAX_STREAMS = 512
WINDOW = 1024 * 1024

PING_EVERY = 5.0
DEAD_AFTER = 30.0

PROXY_LABEL, CDP_LABEL, GET_LABEL, PUT_LABEL = b"proxy", b"cdp", b"get ", b"put "
DOWNLOAD_FOLDER = "/tmp/downloads"

# An event is (kind, stream, bytes). Plain values, because `enum` and `typing` slow the relay's start.
OPENED, RECEIVED, FINISHED, RESET, WRITABLE = "opened", "received", "finished", "reset", "writable"
type Event = tuple[str, int, bytes]


class WireError(Exception):
    """The other end broke the protocol. The wire must be closed."""


class _Stream:
    def __init__(self) -> None:
        self.unsent = bytearray()
        self.may_send = WINDOW
        self.may_receive = WINDOW
        self.unreported = 0
        self.finishing = False
        self.sent_fin = False
        self.received_fin = False


class Mux:
    def __init__(self, *, opens_odd_streams: bool) -> None:
        self._next_id = 1 if opens_odd_streams else 2
        self._last_peer_id = 0
        self._streams: dict[int, _Stream] = {}
        self._input = bytearray()
        self.output = bytearray()
        """Bytes for the wire. The caller removes what it has written."""

    @property
    def is_full(self) -> bool:
        """Each end may open half of the streams, so that neither can push the other past the limit."""
        return sum(map(self._is_ours, self._streams)) >= MAX_STREAMS // 2

    def open(self, label: bytes) -> int:
        stream_id, self._next_id = self._next_id, self._next_id + 2
        self._streams[stream_id] = _Stream()
        self._emit(DATA, SYN, stream_id, len(label), label)
        return stream_id

    def send(self, stream_id: int, data: bytes) -> None:
        if (stream := self._streams.get(stream_id)) and not stream.finishing:
            stream.unsent += data
            self._flush(stream_id, stream)

    def is_blocked(self, stream_id: int) -> bool:
        """Whether the sender should wait for `WRITABLE`."""
        stream = self._streams.get(stream_id)
        return bool(stream and stream.unsent)

    def finish(self, stream_id: int) -> None:
        """Send no more, once what is queued has gone."""
        if stream := self._streams.get(stream_id):
            stream.finishing = True
            self._flush(stream_id, stream)

    def reset(self, stream_id: int) -> None:
        if self._streams.pop(stream_id, None):
            self._emit(WINDOW_UPDATE, RST, stream_id, 0)

    def consumed(self, stream_id: int, size: int) -> None:
        """Report that received bytes were passed on, so that the other end may send more."""
        if stream := self._streams.get(stream_id):
            stream.unreported += size
            if stream.unreported >= WINDOW // 4:
                self._emit(WINDOW_UPDATE, 0, stream_id, stream.unreported)
                stream.may_receive += stream.unreported
                stream.unreported = 0

    def ping(self) -> None:
        self._emit(PING, SYN, 0, 0)

    def receive(self, data: bytes) -> list[Event]:
        self._input += data
        events: list[Event] = []
        while len(self._input) >= HEADER.size:
            version, kind, flags, stream_id, length = HEADER.unpack_from(self._input)
            if version != VERSION or kind > PING:
                raise WireError(f"unknown frame (version {version}, type {kind})")
            if kind == DATA and length > MAX_FRAME:
                raise WireError(f"a frame of {length} bytes")
            end = HEADER.size + (length if kind == DATA else 0)
            if len(self._input) < end:
                break
            payload = bytes(self._input[HEADER.size : end])
            del self._input[:end]
            if kind == PING:
                if flags & SYN:
                    self._emit(PING, ACK, 0, length)
            elif flags & SYN:
                events.append(self._accept(stream_id, payload))
            elif stream := self._streams.get(stream_id):  # Frames may still arrive for a stream we reset.
                events += self._apply(stream_id, stream, flags, payload, length if kind != DATA else 0)
        return events

    def _accept(self, stream_id: int, label: bytes) -> Event:
        if self._is_ours(stream_id) or stream_id <= self._last_peer_id:
            raise WireError(f"stream {stream_id} is not the other end's to open")
        if len(self._streams) >= MAX_STREAMS:
            raise WireError(f"more than {MAX_STREAMS} streams")
        self._last_peer_id = stream_id
        self._streams[stream_id] = _Stream()
        return OPENED, stream_id, label

    def _apply(self, stream_id: int, stream: _Stream, flags: int, payload: bytes, credit: int) -> list[Event]:
        if flags & RST:
            del self._streams[stream_id]
            return [(RESET, stream_id, b"")]
        events: list[Event] = []
        if payload:
            stream.may_receive -= len(payload)
            if stream.may_receive < 0 or stream.received_fin:
                raise WireError(f"stream {stream_id} sent more than it may")
            events.append((RECEIVED, stream_id, payload))
        if credit:
            stream.may_send += credit
            if stream.may_send > WINDOW:
                raise WireError(f"stream {stream_id} acknowledged more than was sent")
        if flags & FIN and not stream.received_fin:
            stream.received_fin = True
            events.append((FINISHED, stream_id, b""))
        was_blocked = bool(stream.unsent)
        self._flush(stream_id, stream)
        if was_blocked and not stream.unsent:
            events.append((WRITABLE, stream_id, b""))
        return events

    def _flush(self, stream_id: int, stream: _Stream) -> None:
        while size := min(len(stream.unsent), stream.may_send, MAX_FRAME):
            self._emit(DATA, 0, stream_id, size, stream.unsent[:size])
            del stream.unsent[:size]
            stream.may_send -= size
        if stream.finishing and not stream.unsent and not stream.sent_fin:
            stream.sent_fin = True
            self._emit(WINDOW_UPDATE, FIN, stream_id, 0)
        if stream.sent_fin and stream.received_fin:
            del self._streams[stream_id]

    def _is_ours(self, stream_id: int) -> bool:
        return stream_id % 2 == self._next_id % 2

    def _emit(
        self, kind: int, flags: int, stream_id: int, length: int, body: bytes | bytearray = b""
    ) -> None:
        self.output += HEADER.pack(VERSION, kind, flags, stream_id, length)
        self.output += body
