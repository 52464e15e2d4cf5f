"""The connections to sites that serve one browser connection: which to use, and which must wait.

While the browser speaks HTTP/2 and the site HTTP/1.1, mitmproxy would dial again for every request.
"""

from collections import deque
from dataclasses import dataclass

from mitmproxy.connection import Connection, ConnectionState
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers import http as http_layer

from proxy_addons.engine import http1, http2

MAX_CONNECTIONS = 6  # As in Chromium.


class WaitForBrowser(commands.Command):
    """An exchange, and what arrives for it, waits until the browser has read what it was sent."""

    blocking = True

    def __init__(self, stream_id: int) -> None:
        self.stream_id = stream_id


@dataclass
class _BrowserHasRead(events.CommandCompleted):  # type: ignore[no-untyped-call]
    command: WaitForBrowser
    reply: None = None


class ConnectionWanted(http_layer.GetHttpConnection):
    def connection_spec_matches(self, connection: Connection) -> bool:
        return super().connection_spec_matches(connection) and connection not in http2.leaving


class Pool(http_layer.HttpLayer):
    def __init__(self, context: Context, mode: http_layer.HTTPMode) -> None:
        super().__init__(context, mode)
        self._queue: deque[http_layer.GetHttpConnection] = deque()
        self._is_pooling = False
        self._closed: set[Layer] = set()
        self._stalled: dict[int, Connection] = {}  # The site's connection for each of these streams.
        self._waits: list[WaitForBrowser] = []

    def too_far_ahead(self) -> list[Connection]:
        """The HTTP/1 connections that must not be read for now."""
        sites = (site for site in self._stalled.values() if site.alpn != b"h2")
        return [each for site in sites for each in self._with_tunnel(site)]

    def hang_up(self, site: Connection) -> CommandGenerator[None]:
        """Behind a proxy, an exchange's own `CloseConnection` would do nothing."""
        site.state = ConnectionState.CLOSED
        yield from map(commands.CloseConnection, self._with_tunnel(site))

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
        """What is for the browser is joined, so that an answer's head, body and end cost one TLS record."""
        browser = self.context.client
        unsent: list[bytes] = []
        for command in self._work(event):
            if isinstance(command, commands.SendData) and command.connection is browser:
                unsent.append(command.data)
            elif isinstance(command, WaitForBrowser):
                self._waits.append(command)
            else:
                if unsent and isinstance(command, commands.ConnectionCommand):
                    yield commands.SendData(browser, b"".join(unsent))
                    unsent.clear()
                yield command
        if unsent:
            yield commands.SendData(browser, b"".join(unsent))

    def _work(self, event: events.Event) -> CommandGenerator[None]:
        yield from super()._handle_event(event)
        if isinstance(event, events.ConnectionClosed) and event.connection is not self.context.client:
            self._forget(event.connection)
        if self._waits:
            yield from self._end_waits()
        yield from self._follow_stalls()
        yield from self._serve_queue()

    def _with_tunnel(self, site: Connection) -> list[Connection]:
        """It, and any connection to a proxy that it lies in."""
        return [each for each, layer in self.connections.items() if layer is self.connections[site]]

    def _forget(self, closed: Connection) -> None:
        """mitmproxy would keep every connection there ever was, and search them all for each request."""
        self._closed.add(self.connections[closed])
        in_use = {self.connections.get(stream.context.server) for stream in self.streams.values()}
        unused = self._closed - in_use
        self._closed -= unused
        for connection in [each for each, layer in self.connections.items() if layer in unused]:
            del self.connections[connection]

    def _end_waits(self) -> CommandGenerator[None]:
        stalled = http2.stalled_streams(self) if self.context.client.connected else ()
        for wait in [wait for wait in self._waits if wait.stream_id not in stalled]:
            self._waits.remove(wait)
            yield from self.event_to_child(self.command_sources.pop(wait), _BrowserHasRead(wait))

    def _follow_stalls(self) -> CommandGenerator[None]:
        before = self._stalled
        stalled = filter(None, map(self.streams.get, http2.stalled_streams(self)))
        self._stalled = {
            each.stream_id: each.context.server for each in stalled if each.context.server.connected
        }
        for stream_id, site in before.items():
            if stream_id not in self._stalled and site.alpn == b"h2" and site.connected:
                yield from self.event_to_child(self.connections[site], http2.CaughtUp())

    def _serve_queue(self) -> CommandGenerator[None]:
        while self._queue:
            open_or_opening = [
                connection
                for connection in self.connections
                if (connection.connected or connection in self.waiting_for_establishment)
                and self._queue[0].connection_spec_matches(connection)
            ]
            if idle := next((connection for connection in open_or_opening if connection in http1.idle), None):
                http1.idle.remove(idle)
                wanted = self._queue.popleft()
                reply = http_layer.GetHttpConnectionCompleted(wanted, (idle, None))
                yield from self.event_to_child(self.command_sources.pop(wanted), reply)
            elif len(open_or_opening) < MAX_CONNECTIONS:
                yield from super().get_connection(self._queue.popleft(), reuse=False)
            else:
                return
