"""HTTP/2 towards a site: it sends no faster than the browser reads, and may finish after its GOAWAY."""

from collections import Counter
from collections.abc import Collection
from typing import Any, cast
from weakref import WeakSet

import h2.events
from h2.errors import ErrorCodes
from hyperframe.frame import GoAwayFrame
from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import HttpLayer, _http2

from proxy_addons.engine.http1 import failure

NEVER_SENT = "the site closed the connection before its turn"
NOT_PROCESSED = "the site turned it away, and says that it did not process it"
STREAM_WINDOW = 4 * 2**20  # What a site may send ahead of the browser. mitmproxy would take 2 GiB.

leaving: WeakSet[Connection] = WeakSet()  # They finish what they have begun, and take no new request.


class CaughtUp(events.Event):
    """The browser has read what was waiting for it."""


class _Farewell(h2.events.Event):
    """A GOAWAY. At h2's own event for it, mitmproxy would drop what it has yet to send of each request."""

    def __init__(self, frame: GoAwayFrame) -> None:
        self.last_stream_id = frame.last_stream_id


def stalled_streams(layer: HttpLayer) -> Collection[int]:
    """The browser's streams for which there is more than it will take now."""
    browser = layer.connections[layer.context.client]
    return browser.h2_conn.stream_buffers if isinstance(browser, _http2.Http2Server) else ()


class ToSite(_http2.Http2Client):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._parent = next(layer for layer in reversed(context.layers) if isinstance(layer, HttpLayer))
        self._unsent: list[int] = []  # The requests that were waiting for a free stream when it left.
        self._unacknowledged = Counter[int]()
        # They are the browser's to judge. h2 would drop the connection over a space at the end of a value.
        self.h2_conf.validate_inbound_headers = False
        self.h2_conn.local_settings.initial_window_size = STREAM_WINDOW
        self.h2_conn.local_settings.acknowledge()
        # h2 would take no frame after it, though the site still answers the requests that it has begun.
        cast(Any, self.h2_conn)._frame_dispatch_table[GoAwayFrame] = lambda frame: ([], [_Farewell(frame)])

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if not isinstance(event, CaughtUp):
            yield from super()._handle_event(event)
        while self._unsent:  # mitmproxy would forget these.
            yield failure(self._unsent.pop(), NEVER_SENT)
        if self.conn.connected and self.conn in leaving and not self.streams:
            yield from self.close_connection(NOT_PROCESSED)
        elif self.conn.connected and self._unacknowledged:
            yield from self._give_credit()

    def handle_h2_event(self, event: h2.events.Event) -> CommandGenerator[bool]:
        if isinstance(event, h2.events.DataReceived):
            self._unacknowledged[event.stream_id] += event.flow_controlled_length
            event.flow_controlled_length = 0
        elif isinstance(event, h2.events.StreamReset) and event.error_code == ErrorCodes.REFUSED_STREAM:
            yield from self._turn_away(event.stream_id)
        elif isinstance(event, _Farewell):
            self._leave()
            for stream_id in [each for each in self.streams if each > event.last_stream_id]:
                yield from self._turn_away(stream_id)
            return False
        return (yield from super().handle_h2_event(event))

    def close_connection(self, msg: str) -> CommandGenerator[None]:
        self._leave()
        yield from super().close_connection(msg)

    def _give_credit(self) -> CommandGenerator[None]:
        stalled = stalled_streams(self._parent)
        for stream_id in [each for each in self._unacknowledged if self.their_stream_id[each] not in stalled]:
            self.h2_conn.acknowledge_received_data(self._unacknowledged.pop(stream_id), stream_id)
        if data := self.h2_conn.data_to_send():
            yield commands.SendData(self.conn, data)

    def _turn_away(self, stream_id: int) -> CommandGenerator[None]:
        if self.streams.pop(stream_id, None):
            self.our_stream_id.pop(self.their_stream_id[stream_id])  # It may come back, as a new stream.
            self.h2_conn.stream_buffers.pop(stream_id, None)
            yield failure(stream_id, NOT_PROCESSED)

    def _leave(self) -> None:
        leaving.add(self.conn)
        self._unsent += self.stream_queue
        self.stream_queue.clear()
