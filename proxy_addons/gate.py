"""One run's gate process: it joins the wire, the host and mitmproxy, and exits when any of them fails."""

import asyncio
import contextlib
import os
import resource
import shutil
import socket
from collections.abc import Coroutine
from typing import Any, NamedTuple, NoReturn

from proxy_addons.bridges import serve_devtools, serve_file
from proxy_addons.checkpoint import Checkpoint
from proxy_addons.credentials import Credentials
from proxy_addons.detour import Detour
from proxy_addons.dialer import VettedLoop
from proxy_addons.echoes import Echoes
from proxy_addons.engine import patches
from proxy_addons.engine.proxy import Engine
from proxy_addons.link import Link
from proxy_addons.messages import (
    AfterConfirm,
    Assign,
    FromHost,
    GateConfig,
    Protect,
    SigningIn,
    Started,
    Stopping,
    Ticket,
)
from proxy_addons.tls import Tls, trusted_authorities
from proxy_addons.wire import Wire

MAX_MEMORY = 2 * 2**30  # The last bound, for many streams at once and for what inflates.


class Sockets(NamedTuple):
    host: socket.socket
    wire: socket.socket
    devtools: socket.socket
    files_listener: socket.socket


def prepare() -> None:
    """What all gates have in common, done once before they are forked."""
    patches.install()
    trusted_authorities()


def run(config: GateConfig, sockets: Sockets) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold passwords.
    with contextlib.suppress(ValueError):  # macOS has no such limit, and an operator's may be lower.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    loop = VettedLoop(config.proxy)
    loop.run_until_complete(_Gate(config, loop).serve(sockets))


class _Gate:
    def __init__(self, config: GateConfig, loop: VettedLoop) -> None:
        self._config = config
        self._loop = loop
        self._credentials = Credentials()
        if config.proxy and config.proxy.token:
            self._credentials.mask(config.proxy.token)  # A proxy's error page may quote the request.
        self._host = Link(self._obey)
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(self, sockets: Sockets) -> None:
        loop, host = self._loop, self._host
        engine = Engine(self._fault)
        self._checkpoint = Checkpoint(self._credentials, host, engine, loop)
        await loop.create_unix_connection(lambda: host, sock=sockets.host)
        host.tell(Started(os.getpid()))
        tls, echoes = Tls(self._config, self._credentials), Echoes(self._credentials, host)
        detour = [Detour(self._config.proxy, loop)] if self._config.proxy else []
        engine.addons = [tls, self._checkpoint, *detour, echoes]
        loop.set_task_factory(asyncio.eager_task_factory)  # As mitmproxy's own main loop does.

        wire = Wire(lambda stream: self._spawn(engine.serve(stream)), self._stop)
        await loop.create_connection(lambda: wire, sock=sockets.wire)
        self._spawn(serve_devtools(wire, sockets.devtools, lambda: self._checkpoint.policy, host))
        await asyncio.start_unix_server(
            lambda *client: self._spawn(serve_file(wire, *client)), sock=sockets.files_listener
        )
        await host.closed.wait()
        self._stop("the host is gone")

    def _fault(self, error: BaseException) -> NoReturn:
        self._stop(f"a fault in the gate: {error!r}")

    def _obey(self, message: FromHost) -> None:
        match message:
            case Assign() if self._checkpoint.policy.sites:
                self._stop("it was given a second run")
            case Assign():
                self._checkpoint.policy, self._checkpoint.watched = message.unpack()
            case Protect():
                self._credentials.protect(message)
            case Ticket():
                self._credentials.issue(message)
            case SigningIn():
                self._checkpoint.signing_in = message.is_active
                self._checkpoint.signing_in_by_hand = message.by_hand
                self._credentials.issue(None)
            case AfterConfirm():
                self._checkpoint.after_confirm = message.is_active

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._stop(str(error.exceptions[0] if isinstance(error, ExceptionGroup) else error))

    def _stop(self, reason: str) -> NoReturn:
        """Exit at once, so that nothing more is forwarded. The wire closes, and the container follows."""
        try:
            self._host.tell(Stopping(reason))
            self._host.flush()
            shutil.rmtree(self._config.socket_folder, ignore_errors=True)
        finally:
            os._exit(0)
