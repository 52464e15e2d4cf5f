"""Serves the console on the loop that the runs are on."""

import asyncio
import contextlib
import ipaddress
import socket
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn

from orchestrator.console.access import MAX_BODY, SIGN_IN, Access
from orchestrator.console.app import make_app
from orchestrator.console.backend import Backend
from orchestrator.console.inbox import Inbox
from orchestrator.console.jobs import Jobs
from orchestrator.console.live import LiveRuns
from orchestrator.console.runs import Runs
from orchestrator.console.tokens import SHORTEST_TOKEN, Person, Tokens, digest_of, new_token
from orchestrator.errors import SetupError
from orchestrator.settings import Settings
from orchestrator.store import Store
from orchestrator.text import printable
from proxy_addons.policy import PolicyError, Url, parse_url

if TYPE_CHECKING:
    from orchestrator.fleet.requests import Requests

USUAL_PORT = 8770
LOOPBACK = "127.0.0.1"
_LOOPBACK_NAMES = {"localhost", LOOPBACK, "[::1]"}
_LAST_REQUESTS = 1  # Seconds


@dataclass(frozen=True)
class Place:
    host: str = LOOPBACK
    port: int | None = 0  # None: the usual one if it is free, and else any.
    url: str | None = None  # Where people reach it, if that is somewhere else.


class Console:
    """`owner` is the name behind the link's token, which is a new one unless `token` is given."""

    def __init__(self, settings: Settings, place: Place, owner: str, token: str | None = None) -> None:
        if token and not (len(token) >= SHORTEST_TOKEN and token.isascii() and token.split() == [token]):
            raise SetupError(
                f"CORDON_CONSOLE_TOKEN must be {SHORTEST_TOKEN} or more ASCII characters with no space, "
                "as `openssl rand -hex 16` prints."
            )
        self.token = token or new_token()
        self._has_lasting_token = bool(token)
        self.live = LiveRuns()
        self._settings = settings
        public, tokens = place.url and _parse(place.url), Tokens(settings)
        tokens.people()  # A damaged file is reported now.
        self._listener = _listen(place.host, place.port)
        address, port = self._listener.getsockname()[:2]
        own = _parse(f"http://{_name_for(address)}:{port}")
        self.url = (public or own).origin
        hosts = _LOOPBACK_NAMES | {own.host, place.host.lower(), _host_in(public or own)}
        person = Person(owner, digest_of(self.token))
        self.access = Access(tokens, person, hosts, port, is_https=self.url.startswith("https"))

    @property
    def link(self) -> str:
        """It ends up in logs, so it holds only a token that dies with this process."""
        return f"{self.url}{SIGN_IN}" + ("" if self._has_lasting_token else f"?token={self.token}")

    @contextlib.asynccontextmanager
    async def serving(
        self, store: Store, requests: "Requests | None" = None, jobs: Path | None = None
    ) -> AsyncIterator[None]:
        runs = Runs(store, self._settings.home, self.live, requests)
        inbox = Inbox(store, self.live, runs)
        backend = Backend(self.access, store, self.live, runs, inbox, Jobs(jobs, self._settings), requests)
        config = uvicorn.Config(
            make_app(backend),
            lifespan="off",
            http="h11",
            ws="wsproto",
            ws_max_size=MAX_BODY,
            ws_per_message_deflate=False,  # The frames are JPEG.
            proxy_headers=False,
            server_header=False,
            access_log=False,  # The link has the token in it.
            log_config=None,
            log_level="error",
            timeout_graceful_shutdown=_LAST_REQUESTS,
        )
        server = _Server(config)
        running = asyncio.create_task(server.serve([self._listener]))
        try:
            yield
        finally:
            server.should_exit = True
            await running


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are the command's: the console stays up until the runs in hand have ended."""
        yield


def _listen(host: str, port: int | None) -> socket.socket:
    if port is None:
        with contextlib.suppress(SetupError):
            return _listen(host, USUAL_PORT)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port or 0), family=family)
    except (OSError, TypeError) as error:
        raise SetupError(
            f"The console can't listen on {printable(host)}, port {port or 'any'}: {error}. "
            "Choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Its connections inherit this.
    return listener


def _name_for(address: str) -> str:
    parsed = ipaddress.ip_address(address)
    if parsed.version == 4:
        return LOOPBACK if parsed.is_unspecified else address
    return "[::1]" if parsed.is_unspecified else f"[{address}]"


def _host_in(url: Url) -> str:
    """As a Host header spells it."""
    return f"[{url.host}]" if ":" in url.host and not url.host.startswith("[") else url.host


def _parse(url: str) -> Url:
    with contextlib.suppress(PolicyError):
        if (parsed := parse_url(url)).scheme in {"http", "https"} and parsed.path == "/":
            return parsed
    raise SetupError(
        f"--url '{printable(url)}' is not a site's root. Write it like https://cordon.example.com."
    )
