"""One request and its answer. A read outlives a connection that fails it, and a write never goes twice."""

import time
from functools import cached_property
from typing import cast
from weakref import WeakKeyDictionary

from mitmproxy.connection import Server
from mitmproxy.http import Request
from mitmproxy.proxy import events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as http_layer
from mitmproxy.proxy.layers.http import _events

from proxy_addons.company_proxy import CompanyProxy
from proxy_addons.engine.http2 import NEVER_SENT, NOT_PROCESSED, stalled_streams
from proxy_addons.engine.pool import Pool, WaitForBrowser
from proxy_addons.engine.progress import progress
from proxy_addons.engine.websocket import EXTENSIONS
from proxy_addons.policy.request import READ_METHODS

# Seconds. A site or a firewall may be closing an older idle connection, which would make a write uncertain.
SURELY_OPEN = 1.0
MAX_WEBSOCKET_MESSAGE = 16 * 10**6  # mitmproxy copies what it has of one at each read.
_HUNG_UP = ("server closed connection", "peer closed connection", "HTTP/2 connection closed")
_MOST_REFUSALS = 3

_last_used: WeakKeyDictionary[Server, float] = WeakKeyDictionary()


class Exchange(http_layer.HttpStream):
    _postponed: events.Event | None = None
    _is_on_used_connection = False
    _attempts = 0

    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, _events.ResponseData):
            progress(self.flow).received += len(event.data)
            if self.flow.websocket and progress(self.flow).received > MAX_WEBSOCKET_MESSAGE:
                event = _events.ResponseEndOfMessage(self.stream_id)  # mitmproxy would keep all of it.
        # mitmproxy queues a cancellation until the hook returns, so a held request would look alive.
        if isinstance(event, _events.RequestProtocolError):
            progress(self.flow).page_gave_up.set()
            self._postponed = event
        else:
            yield from super().handle_event(event)
        if self._postponed and not progress(self.flow).awaits_answer:
            cancellation, self._postponed = self._postponed, None
            yield from super().handle_event(cancellation)

    def start_response_stream(self) -> CommandGenerator[None]:
        yield from super().start_response_stream()
        if self.flow.response and callable(self.flow.response.stream) and self.flow.server_conn.alpn == b"h2":
            self.server_state = self._state_pace_response_body

    def _state_pace_response_body(self, event: events.Event) -> CommandGenerator[None]:
        """What an HTTP/2 site may send ahead of the browser can inflate to gigabytes."""
        pieces = self.state_stream_response_body(event)
        if not isinstance(event, _events.ResponseData):
            yield from pieces
            return
        while not progress(self.flow).page_gave_up.is_set() and (piece := next(pieces, None)):
            yield piece
            if self.stream_id in stalled_streams(self._parent):
                yield WaitForBrowser(self.stream_id)

    def check_body_size(self, request: bool) -> CommandGenerator[bool]:
        # Only requests are buffered. A response streams, whatever its size.
        return request and (yield from super().check_body_size(request))

    def check_invalid(self, request: bool) -> CommandGenerator[bool]:
        status = None if request or not self.flow.response else self.flow.response.status_code
        if (
            status is None
            or 200 <= status < 1000
            or (status == 101 and "upgrade" in self.flow.request.headers)
        ):
            return (yield from super().check_invalid(request))
        yield from self._parent.hang_up(self.flow.server_conn)
        code = _events.ErrorCode.RESPONSE_VALIDATION_FAILED
        error = _events.ResponseProtocolError(self.stream_id, "its answer has no final status", code)
        yield from super().handle_protocol_error(error)
        return True

    def make_server_connection(self) -> CommandGenerator[bool]:
        route = progress(self.flow)
        self._attempts += 1
        _tidy(self.flow.request)
        for connection in self._parent.connections:
            if not connection.connected and connection not in self._parent.waiting_for_establishment:
                connection.error = None  # Or one failure to connect would answer every later request.
        while (yield from self._connect(None if route.is_tunnelled else route.proxy)):
            connection = self.flow.server_conn
            if self._may_repeat() or not self._may_be_closing(connection):
                self._is_on_used_connection = connection in _last_used
                _last_used[connection] = time.monotonic()
                route.was_sent = True
                return True
            yield from self._parent.hang_up(connection)
        return False

    def handle_protocol_error(
        self, event: _events.RequestProtocolError | _events.ResponseProtocolError
    ) -> CommandGenerator[None]:
        is_from_site = isinstance(event, _events.ResponseProtocolError)
        if is_from_site and event.message == NEVER_SENT and self._attempts == 1:
            progress(self.flow).was_sent = False
        if not (is_from_site and self._deserves_another_try(event.message)):
            yield from super().handle_protocol_error(event)
        elif (yield from self.make_server_connection()):
            self._is_on_used_connection = False
            head = _events.RequestHeaders(self.stream_id, self.flow.request, end_stream=True)
            yield http_layer.SendHttp(head, self.flow.server_conn)
            yield http_layer.SendHttp(_events.RequestEndOfMessage(self.stream_id), self.flow.server_conn)

    def _deserves_another_try(self, error: str) -> bool:
        """A read does, if the site turned it away unread, or closed a kept connection on it."""
        if self.flow.response or self.client_state != self.state_done or not self._may_repeat():
            return False
        if error in (NEVER_SENT, NOT_PROCESSED):
            return self._attempts < _MOST_REFUSALS
        return self._is_on_used_connection and error.startswith(_HUNG_UP)

    def _may_repeat(self) -> bool:
        request = self.flow.request
        is_write = progress(self.flow).awaits_answer  # A GET can be one.
        return request.method in READ_METHODS and not request.raw_content and not is_write

    def _connect(self, proxy: CompanyProxy | None) -> CommandGenerator[bool]:
        if not proxy:
            return (yield from super().make_server_connection())
        # mitmproxy's own `via` would ask for a tunnel.
        connection, error = yield http_layer.GetHttpConnection((proxy.host, proxy.port), False, None)
        if error:
            failure = _events.ResponseProtocolError(self.stream_id, error, _events.ErrorCode.CONNECT_FAILED)
            yield from self.handle_protocol_error(failure)
        else:
            self.context.server = self.flow.server_conn = connection
        return not error

    @cached_property
    def _parent(self) -> Pool:
        return cast(Pool, self.context.layers[self.context.layers.index(self) - 1])

    def _may_be_closing(self, connection: Server) -> bool:
        now = time.monotonic()
        others = (stream for stream in self._parent.streams.values() if stream is not self)
        is_idle = all(stream.context.server is not connection or not stream.flow.live for stream in others)
        return is_idle and now - _last_used.get(connection, now) > SURELY_OPEN


def _tidy(request: Request) -> None:
    headers, body = request.headers, request.raw_content or b""
    for name in "proxy-connection", EXTENSIONS:  # The first was meant for the gate.
        if name in headers:
            del headers[name]
    # HTTP/2 needs no length. Without it, an HTTP/1 site takes the body for a request that nobody judged.
    if (body or "content-length" in headers) and "transfer-encoding" not in headers:
        headers["content-length"] = str(len(body))
