"""Runs mitmproxy's layers on each of the browser's connections, and calls the addons' hooks."""

import asyncio
import functools
import inspect
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

from mitmproxy import ctx, http
from mitmproxy.proxy import commands, events, layer, mode_specs, server
from mitmproxy.proxy.layers import ClientTLSLayer
from mitmproxy.proxy.layers.http import HTTPMode

from proxy_addons.engine import http1
from proxy_addons.engine.pool import MAX_CONNECTIONS, Pool
from proxy_addons.engine.progress import progress
from proxy_addons.wire import WireStream

_MODE = mode_specs.ProxyMode.parse("regular")
_TLS_HANDSHAKE = b"\x16"


class Engine:
    """mitmproxy logs a hook's exception and forwards the request. Here it goes to `on_fault`."""

    def __init__(self, on_fault: Callable[[BaseException], NoReturn]) -> None:
        self.addons: Sequence[object] = ()
        self.on_fault = on_fault
        self._connections: dict[object, _BrowserConnection] = {}
        self._listeners = functools.cache(self._find_listeners)

    async def serve(self, stream: WireStream) -> None:
        connection = _BrowserConnection(stream)
        self._connections[connection.address] = connection
        try:
            await _Handler(connection, self).handle_client()
        finally:
            del self._connections[connection.address]
            stream.close()

    def await_answer(self, flow: http.HTTPFlow, is_awaited: bool) -> None:
        """A write that has left is followed to its answer, even if the page no longer cares."""
        progress(flow).awaits_answer = is_awaited
        if connection := self._connections.get(flow.client_conn.peername):
            (connection.may_end.clear if is_awaited else connection.may_end.set)()

    def call(self, hook: commands.StartHook) -> None:
        try:
            for listener in self._listeners(hook.name):
                listener(*hook.args())
        except Exception as error:
            self.on_fault(error)

    async def call_and_wait(self, hook: commands.StartHook) -> None:
        try:
            for listener in self._listeners(hook.name):
                if inspect.iscoroutine(waiting := listener(*hook.args())):
                    await waiting
        except Exception as error:
            self.on_fault(error)

    def _find_listeners(self, name: str) -> list[Callable[..., object]]:
        return [getattr(addon, name) for addon in self.addons if hasattr(addon, name)]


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


class _Handler(server.LiveConnectionHandler):
    """The I/O of one browser connection, and of the connections to sites that serve it."""

    def __init__(self, connection: _BrowserConnection, engine: Engine) -> None:
        super().__init__(cast(Any, connection), cast(Any, connection), ctx.options, _MODE)
        self._engine = engine
        self._pool = Pool(self.layer.context, HTTPMode.regular)
        self._top: layer.Layer = self._pool
        self._has_read = asyncio.Event()
        # mitmproxy's limit is five, and counts those that a site has said goodbye on but still uses.
        self.max_conns = defaultdict(lambda: asyncio.Semaphore(3 * MAX_CONNECTIONS))
        self.layer = cast(layer.Layer, self)

    def handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.ConnectionClosed):
            reader = self.transports[event.connection].reader
            if isinstance(reader, asyncio.StreamReader) and reader.exception():
                http1.broken.add(event.connection)
        for command in self._top.handle_event(event):
            if command.blocking or not isinstance(command, commands.StartHook):
                yield command
            elif isinstance(command, layer.NextLayerHook):
                self._enter_tunnel(command.data)
            else:
                self._engine.call(command)

    async def handle_hook(self, hook: commands.StartHook) -> None:
        await self._engine.call_and_wait(hook)

    async def drain_writers(self) -> None:
        """Each connection's task calls this after a read. A site's waits until the browser catches up."""
        self._has_read.set()
        await super().drain_writers()  # type: ignore[no-untyped-call]
        task = asyncio.current_task()
        while any(io.handler is task for io in map(self.transports.get, self._pool.too_far_ahead()) if io):
            self._has_read.clear()
            await self._has_read.wait()

    def log(self, message: str, level: int = logging.INFO, exc_info: Any = None) -> None:
        """mitmproxy logs a crash of its layers and carries on, though their state is then unknown."""
        if exc_info:
            error = sys.exception() if exc_info is True else exc_info[1]
            if isinstance(error, MemoryError):
                self._engine.on_fault(error)
            if (browser := self.transports.get(self.client)) and browser.handler:
                browser.handler.cancel()

    def _enter_tunnel(self, choice: layer.NextLayer) -> None:
        """After CONNECT comes HTTP, with or without TLS, and nothing else. It is all that is left to do."""
        context = choice.context
        context.server.tls = choice.data_client().startswith(_TLS_HANDSHAKE)  # type: ignore[no-untyped-call]
        tls = ClientTLSLayer(context) if context.server.tls else None
        self._pool = Pool(context, HTTPMode.transparent)
        if tls:
            tls.child_layer = self._pool
        self._top = choice.layer = tls or self._pool
