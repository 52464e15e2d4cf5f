"""mitmproxy, fed from the wire. Its internals are used here and in `upstream`, `pool`, `tls` and `echoes`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from mitmproxy import http, options
from mitmproxy.addons.core import Core
from mitmproxy.addons.disable_h2c import DisableH2C
from mitmproxy.addons.next_layer import NextLayer
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.master import Master
from mitmproxy.proxy import events, layer
from mitmproxy.proxy.layers import http as http_layer
from mitmproxy.proxy.layers.http import _events as http_events
from mitmproxy.proxy.mode_servers import RegularInstance

from proxy_addons import upstream
from proxy_addons.company_proxy import CompanyProxy
from proxy_addons.messages import MAX_REQUEST_BODY
from proxy_addons.wire import WireStream


@dataclass
class Progress:
    """What mitmproxy's hooks don't tell about a request."""

    page_gave_up: asyncio.Event = field(default_factory=asyncio.Event)
    was_sent: bool = False
    awaits_answer: bool = False  # While set, the request outlives the page's interest in it.
    received: int = 0  # Bytes of the response's body.
    proxy: CompanyProxy | None = None
    is_tunnelled: bool = False


def progress(flow: http.HTTPFlow) -> Progress:
    if "cordon" not in flow.metadata:
        flow.metadata["cordon"] = Progress()
    return cast(Progress, flow.metadata["cordon"])


class _WatchedStream(upstream.SiteStream):
    _postponed: events.Event | None = None

    def handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, http_events.ResponseData):
            progress(self.flow).received += len(event.data)
        # mitmproxy queues a cancellation until the hook returns, so a held request would look alive.
        if isinstance(event, http_events.RequestProtocolError):
            progress(self.flow).page_gave_up.set()
            self._postponed = event
        else:
            yield from super().handle_event(event)
        if self._postponed and not progress(self.flow).awaits_answer:
            cancellation, self._postponed = self._postponed, None
            yield from super().handle_event(cancellation)

    def may_repeat(self) -> bool:
        return super().may_repeat() and not progress(self.flow).awaits_answer  # A GET can be a write.

    def make_server_connection(self) -> layer.CommandGenerator[bool]:
        route = progress(self.flow)
        if route.proxy and not route.is_tunnelled:
            route.was_sent = yield from self._connect_to(route.proxy)
        else:
            route.was_sent = yield from super().make_server_connection()
        return route.was_sent

    def _connect_to(self, proxy: CompanyProxy) -> layer.CommandGenerator[bool]:
        """mitmproxy's own `via` would ask for a tunnel."""
        connection, error = yield http_layer.GetHttpConnection((proxy.host, proxy.port), False, None)
        if error:
            failure = http_events.ResponseProtocolError(
                self.stream_id, error, http_events.ErrorCode.CONNECT_FAILED
            )
            yield from self.handle_protocol_error(failure)
        else:
            self.context.server = self.flow.server_conn = connection
        return not error

    def check_body_size(self, request: bool) -> layer.CommandGenerator[bool]:
        # Only requests are buffered. A response streams, whatever its size.
        return request and (yield from super().check_body_size(request))


class _BrowserConnection:
    """A wire stream as mitmproxy's reader and writer."""

    def __init__(self, stream: WireStream) -> None:
        self._stream = stream
        self.address = ("browser", stream.id)
        self.may_end = asyncio.Event()
        self.may_end.set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def get_extra_info(self, name: str, default: object = None) -> object:
        return self.address if name in {"peername", "sockname"} else default

    async def read(self, size: int) -> bytes:
        if not (data := await self._stream.read(size)):
            await self.may_end.wait()  # mitmproxy would hang up on the site as well.
        return data


class Engine:
    def __init__(self) -> None:
        self._master = Master(options.Options())
        self._connections: dict[object, _BrowserConnection] = {}
        upstream.install()
        http_layer.HttpStream = _WatchedStream  # type: ignore[misc]

    def load(self, addons: Sequence[object]) -> None:
        server = Proxyserver()  # type: ignore[no-untyped-call]
        self._master.addons.add(Core(), server, NextLayer(), DisableH2C(), *addons)  # type: ignore[no-untyped-call]
        self._master.options.update(  # type: ignore[no-untyped-call]
            server=False,
            connection_strategy="lazy",  # Or it would dial before the request is known.
            upstream_cert=False,
            rawtcp=False,
            http3=False,
            body_size_limit=str(MAX_REQUEST_BODY),
            tcp_timeout=24 * 3600,  # The host owns every time limit.
        )
        self._instance = RegularInstance.make("regular", server)

    async def serve(self, stream: WireStream) -> None:
        connection = _BrowserConnection(stream)
        self._connections[connection.address] = connection
        try:
            await self._instance.handle_stream(cast(Any, connection), cast(Any, connection))
        finally:
            del self._connections[connection.address]
            stream.close()

    def await_answer(self, flow: http.HTTPFlow, is_awaited: bool) -> None:
        """A write that has left is followed to its answer, even if the page no longer cares."""
        progress(flow).awaits_answer = is_awaited
        if connection := self._connections.get(flow.client_conn.peername):
            (connection.may_end.clear if is_awaited else connection.may_end.set)()
