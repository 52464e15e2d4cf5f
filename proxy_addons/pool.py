"""Reuses connections to an HTTP/1.1 site while the browser speaks HTTP/2. This uses mitmproxy's internals.

mitmproxy would dial and shake hands again for every request.
"""

from collections import deque
from weakref import WeakSet

from mitmproxy.connection import Connection
from mitmproxy.proxy import events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as http_layer
from mitmproxy.proxy.layers.http import _events, _http1

MAX_CONNECTIONS = 5  # mitmproxy's own limit. One more would wait for an idle one to close, for ever.

_idle: WeakSet[Connection] = WeakSet()


class PooledClient(_http1.Http1Client):
    def send(self, event: _events.HttpEvent) -> CommandGenerator[None]:
        is_late_cancellation = (
            isinstance(event, _events.RequestProtocolError) and event.stream_id != self.stream_id
        )
        if not is_late_cancellation:  # The connection may be serving another request by now.
            yield from super().send(event)

    def mark_done(self, *, request: bool = False, response: bool = False) -> CommandGenerator[None]:
        if self.request and self.request.is_http2:
            self.request = self.request.copy()
            self.request.http_version = "HTTP/1.1"  # As it was sent. Otherwise mitmproxy hangs up.
        yield from super().mark_done(request=request, response=response)
        if self.stream_id is None:
            _idle.add(self.conn)


class PoolingLayer(http_layer.HttpLayer):
    def __init__(self, context: Context, mode: http_layer.HTTPMode) -> None:
        super().__init__(context, mode)
        self._queue: deque[http_layer.GetHttpConnection] = deque()
        self._is_pooling = False

    def register_connection(self, command: http_layer.RegisterHttpConnection) -> CommandGenerator[None]:
        # All the requests of one HTTP/2 connection go to one site, since it lies in one tunnel.
        if not command.err:
            self._is_pooling = self.context.client.alpn == b"h2" and command.connection.alpn != b"h2"
        yield from super().register_connection(command)

    def get_connection(
        self, event: http_layer.GetHttpConnection, *, reuse: bool = True
    ) -> CommandGenerator[None]:
        if self._is_pooling:
            self._queue.append(event)
        else:
            yield from super().get_connection(event, reuse=reuse)

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        yield from super()._handle_event(event)
        while self._queue:
            open_or_opening = [
                connection
                for connection in self.connections
                if self._queue[0].connection_spec_matches(connection)
                and (connection.connected or connection in self.waiting_for_establishment)
            ]
            if idle := next((connection for connection in open_or_opening if connection in _idle), None):
                _idle.remove(idle)
                wanted = self._queue.popleft()
                reply = http_layer.GetHttpConnectionCompleted(wanted, (idle, None))
                yield from self.event_to_child(self.command_sources.pop(wanted), reply)
            elif len(open_or_opening) < MAX_CONNECTIONS:
                yield from super().get_connection(self._queue.popleft(), reuse=False)
            else:
                return
