"""Starts a container and its gate together, and leaves neither behind."""

import asyncio
import base64
import contextlib
import hashlib
import os
import shutil
import signal
import socket
import ssl
import tempfile
from collections.abc import Callable
from pathlib import Path

import docker.errors
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from orchestrator.errors import CordonError, RunEnded, SetupError
from orchestrator.job import Plan
from orchestrator.job.checks import SentCheck
from orchestrator.job.sections import Browser
from orchestrator.sandbox import container, engine
from orchestrator.sandbox.attach import attach
from orchestrator.sandbox.files import WireFiles
from orchestrator.sandbox.image import Progress, ensure_image, image_name
from orchestrator.sandbox.nursery import NURSERY
from orchestrator.settings import Settings
from orchestrator.text import printable
from proxy_addons.link import Link
from proxy_addons.messages import Assign, FromGate, GateConfig, Ping, Started, Stopping
from sandbox_image import framing

_LOCALE = "en-US"
_NO_SANDBOX = (
    "Chromium can't start its own sandbox on this machine, and Cordon never runs it without. "
    "It needs unprivileged user namespaces: set the sysctl `user.max_user_namespaces` above 0 and, where "
    "they exist, `kernel.unprivileged_userns_clone=1` and `kernel.apparmor_restrict_unprivileged_userns=0`."
)


class Sandbox:
    """Call `close` whatever became of `launch`."""

    def __init__(self, name: str, settings: Settings, browser: Browser) -> None:
        self.image = image_name(settings)
        self.link = Link(self._receive)
        self._name = name
        self._settings = settings
        self.browser = browser
        self._on_message: Callable[[FromGate], object] | None = None
        self._container: str | None = None
        self._starting: asyncio.Task[None] | None = None
        self._renaming: asyncio.Future[None] | None = None
        # Only its owner may enter. Not under CORDON_HOME or TMPDIR: its path must be short.
        self._sockets = Path(tempfile.mkdtemp(prefix="cordon-", dir="/tmp"))
        self.devtools, self._gates_devtools = socket.socketpair()
        self.files = WireFiles(self._sockets / "files")
        self._is_linked = False
        self._is_stopped = False
        self._has_browsed = False  # From then on, a page's console writes to the browser's output too.
        self._gate_pid: int | None = None
        self._last_words = "the gate stopped"

    def launch(self, progress: Progress) -> None:
        """Returns at once. Safe to repeat."""
        self._starting = self._starting or asyncio.create_task(self._start(progress))

    async def started(self) -> None:
        """Returns when the container runs. The browser in it may still be starting."""
        assert self._starting
        await asyncio.shield(self._starting)  # A thread can't be cancelled, so `close` waits for it.

    @property
    def has_failed(self) -> bool:
        starting = self._starting
        return self.link.closed.is_set() or bool(starting and starting.done() and starting.exception())

    def assign(self, run_id: str, plan: Plan, on_message: Callable[[FromGate], object]) -> Assign:
        """Makes it this run's. Its gate refuses everything until it is sent the message that this returns."""
        self._on_message = on_message
        if run_id != self._name:
            self._renaming = asyncio.get_running_loop().run_in_executor(None, self._rename, run_id)
        watched = tuple(check.rule for check in plan.verify if isinstance(check, SentCheck) and check.rule)
        return Assign.of(plan.policy, watched)

    async def _start(self, progress: Progress) -> None:
        NURSERY.start()
        loop = asyncio.get_running_loop()
        ours, gates = socket.socketpair()
        await loop.create_unix_connection(lambda: self.link, sock=ours)
        self._is_linked = True

        def report(line: str) -> None:
            if self.link.closed.is_set():
                raise RunEnded("The run ended while its image was being built.")
            loop.call_soon_threadsafe(progress, line)

        with gates, self._gates_devtools:
            if not self._is_stopped:
                await loop.run_in_executor(None, self._run_container, gates, report)

    async def failure(self) -> CordonError:
        """Waits until the gate is gone, and says why."""
        await self._watch_pulse()
        await self.link.closed.wait()
        if isinstance(self.link.error, CordonError):
            return self.link.error
        reason, _, output = self._last_words.partition("\n")
        if not self._has_browsed and ("No usable sandbox" in output or "namespace" in output):
            return SetupError(_NO_SANDBOX)
        if self.link.error:
            reason = f"a fault on the host: {self.link.error!r}"
        own_lines = (line for line in output.splitlines() if ":CONSOLE" not in line)
        fatal = [line for line in own_lines if "FATAL" in line or "Error:" in line]
        return RunEnded(printable(f"All traffic was stopped: {': '.join([reason, *fatal[-1:]])}."))

    async def _watch_pulse(self) -> None:
        """A frozen gate could hold a run for long: its clocks stand still while a write is out."""
        while not self.link.closed.is_set():
            try:
                await asyncio.wait_for(self.link.call(Ping()), framing.DEAD_AFTER)
            except ConnectionError:
                return
            except TimeoutError:
                self._last_words = f"the gate did not answer for {framing.DEAD_AFTER:.0f} s"
                if not self._gate_pid:
                    NURSERY.stop()  # It has forked no gate, so the next run needs another.
                self.stop_traffic()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.link.closed.wait(), framing.PING_EVERY)

    def stop_traffic(self) -> None:
        self._is_stopped = True
        if self._gate_pid and not self.link.closed.is_set():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._gate_pid, signal.SIGKILL)  # It may be frozen, and has nothing to save.
        if self._is_linked:
            self.link.close()

    async def close(self) -> None:
        self.stop_traffic()
        if self._starting:
            await asyncio.gather(*filter(None, [self._starting, self._renaming]), return_exceptions=True)
            self.stop_traffic()  # Again, if the link was not there yet.
            await asyncio.to_thread(self._remove)
        self.devtools.close()
        self._gates_devtools.close()
        shutil.rmtree(self._sockets, ignore_errors=True)

    def _run_container(self, link: socket.socket, progress: Progress) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        config = GateConfig(_pem(key), _authorities(self._settings), str(self._sockets), self._settings.proxy)
        with engine.explained("start the browser's container"):
            api = engine.connect()
            arguments = (
                api,
                self.image,
                self._name,
                _flags(self.browser, key),
                self.browser.timezone or "UTC",
            )
            try:
                container_id = container.create(*arguments)
            except docker.errors.ImageNotFound:
                ensure_image(api, self._settings, progress)
                container_id = container.create(*arguments)
            self._container = container_id
            with (
                attach(api, container_id) as wire,
                socket.create_server(str(self._sockets / "files"), family=socket.AF_UNIX) as files,
            ):
                NURSERY.fork_gate(config, [link, wire, self._gates_devtools, files])
            api.start(container_id)

    def _rename(self, run_id: str) -> None:
        """Only so that `docker ps` shows whose it is."""
        assert self._container
        with contextlib.suppress(SetupError), engine.explained("rename the container"):
            engine.connect().rename(self._container, container.name_of(run_id))

    def _remove(self) -> None:
        # With the engine out of reach, the container still removes itself, as its wire has closed.
        with contextlib.suppress(SetupError), engine.explained("remove the container"):
            container.remove(engine.connect(), self._container or container.name_of(self._name))
            container.reap(engine.connect())

    def _receive(self, message: FromGate) -> object:
        if isinstance(message, Started):
            self._gate_pid = message.pid
        elif isinstance(message, Stopping):
            self._last_words = message.reason
        elif self._on_message:
            self._has_browsed = True
            return self._on_message(message)
        else:
            raise RunEnded("The browser tried to reach out before it had a run.")
        return None


def _flags(browser: Browser, key: ec.EllipticCurvePrivateKey) -> list[str]:
    public_key = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return [
        f"--ignore-certificate-errors-spki-list={base64.b64encode(hashlib.sha256(public_key).digest()).decode()}",
        f"--window-size={browser.width},{browser.height}",
        f"--lang={browser.locale or _LOCALE}",
        f"--accept-lang={browser.locale or _LOCALE}",
    ]


def _authorities(settings: Settings) -> bytes:
    if settings.ca_file is None:
        return b""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(settings.ca_file)
    except OSError:
        raise SetupError(
            f"CORDON_CA_FILE: {settings.ca_file} is not a readable PEM file of certificates."
        ) from None
    return settings.ca_file.read_bytes()


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
