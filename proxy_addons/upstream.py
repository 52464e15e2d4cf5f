"""mitmproxy's side towards the sites, made as forgiving as a browser. This uses its internals."""

import encodings.idna
import time
from collections.abc import Callable
from typing import Any, cast
from weakref import WeakKeyDictionary

from h11._receivebuffer import ReceiveBuffer
from mitmproxy.connection import Server
from mitmproxy.http import Request
from mitmproxy.proxy import commands, layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http as http_layer
from mitmproxy.proxy.layers.http import _events

from proxy_addons import heads, pool
from proxy_addons.policy.request import READ_METHODS

# Seconds. A site or a firewall may be closing an older idle connection, which would make a write uncertain.
SURELY_OPEN = 1.0
_HUNG_UP = ("server closed connection", "peer closed connection", "HTTP/2 connection closed")

_last_used: WeakKeyDictionary[Server, float] = WeakKeyDictionary()


def install() -> None:
    layers.HttpLayer = pool.PoolingLayer  # type: ignore[misc]
    http_layer.Http1Client = _Http1Client  # type: ignore[attr-defined]
    # Names stay in Punycode. Python decodes by the rules of 2003, which reject any name with an ß.
    encodings.idna.ToUnicode = lambda label: cast(bytes, label).decode("ascii")


class SiteStream(http_layer.HttpStream):
    """One request, which a connection's earlier fate does not decide."""

    _is_on_used_connection = False

    def may_repeat(self) -> bool:
        return self.flow.request.method in READ_METHODS and not self.flow.request.raw_content

    def make_server_connection(self) -> CommandGenerator[bool]:
        self.flow.request.headers.pop("proxy-connection", None)  # It was meant for the gate.
        _state_length(self.flow.request)
        for connection in self._parent.connections:
            if not connection.connected and connection not in self._parent.waiting_for_establishment:
                connection.error = None  # Or one failure to connect would answer every later request.
        while (yield from super().make_server_connection()):
            connection = self.flow.server_conn
            if self.may_repeat() or not self._may_be_closing(connection):
                self._is_on_used_connection = connection in _last_used
                _last_used[connection] = time.monotonic()
                return True
            yield commands.CloseConnection(connection)
        return False

    def handle_protocol_error(
        self, event: _events.RequestProtocolError | _events.ResponseProtocolError
    ) -> CommandGenerator[None]:
        """A read is sent again if the site closed a kept connection instead of answering it."""
        was_on_used_connection, self._is_on_used_connection = self._is_on_used_connection, False
        if not (
            was_on_used_connection
            and isinstance(event, _events.ResponseProtocolError)
            and event.message.startswith(_HUNG_UP)
            and self.flow.response is None
            and self.may_repeat()
        ):
            yield from super().handle_protocol_error(event)
        elif (yield from self.make_server_connection()):
            self._is_on_used_connection = False
            head = _events.RequestHeaders(self.stream_id, self.flow.request, end_stream=True)
            yield http_layer.SendHttp(head, self.flow.server_conn)
            yield http_layer.SendHttp(_events.RequestEndOfMessage(self.stream_id), self.flow.server_conn)

    @property
    def _parent(self) -> http_layer.HttpLayer:
        return cast(http_layer.HttpLayer, self.context.layers[self.context.layers.index(self) - 1])

    def _may_be_closing(self, connection: Server) -> bool:
        now = time.monotonic()
        others = (stream for stream in self._parent.streams.values() if stream is not self)
        is_idle = all(stream.context.server is not connection or not stream.flow.live for stream in others)
        return is_idle and now - _last_used.get(connection, now) > SURELY_OPEN


def _state_length(request: Request) -> None:
    """HTTP/2 needs no length. Without it, an HTTP/1 site takes the body for a request that nobody judged."""
    body = request.raw_content or b""
    if "transfer-encoding" not in request.headers and (body or "content-length" in request.headers):
        request.headers["content-length"] = str(len(body))


class _Http1Client(pool.PooledClient):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.buf = _ResponseBuffer(lambda: self.response is None)


class _ResponseBuffer(ReceiveBuffer):
    def __init__(self, awaits_head: Callable[[], bool]) -> None:
        super().__init__()
        self._awaits_head = awaits_head

    def maybe_extract_lines(self) -> Any:
        while (found := super().maybe_extract_lines()) is not None:
            if not self._awaits_head():
                return []  # These are trailers, which browsers ignore and mitmproxy can't read.
            if not heads.is_interim(lines := list(map(bytes, found))):
                return heads.tidied(lines)
        return None
