"""What the applications share: a folder, a port, processes that can't be orphaned, and a way to sign in."""

import os
import re
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import requests
from requests.adapters import HTTPAdapter

HERE = Path(__file__).parent
START_SECONDS = 90

# Runs a server in a process group of its own, and ends that group when the server stops or standard input
# does. Standard input is a pipe from this process, so even a SIGKILL here leaves nothing running.
TETHER = 'trap : TERM; (trap : TERM; "$@"; kill 0) & read _; kill 0; wait'


class Logged(NamedTuple):
    method: str
    path: str
    query: str

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Application(ABC):
    name: str
    login_path: str
    username = "buyer"
    password = 'Tr0ub&dor+3=100% café "<ok'

    def __enter__(self):
        with ExitStack() as self._cleanup:
            folder = tempfile.TemporaryDirectory(prefix=f"{self.name}-", ignore_cleanup_errors=True)
            self.folder = Path(self._cleanup.enter_context(folder))
            self._access_log = self.folder / "access.log"
            self._access_log.touch()
            self.port = self._reserve_port()
            self.origin = f"http://{self.name}:{self.port}"
            self.login_url = self.url(self.login_path)
            self._start()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def url(self, path: str = "/") -> str:
        return self.origin + path

    def access_log(self) -> list[Logged]:
        """Every request that reached the application, noted before it was handled."""
        lines = (line.split(" ", 1) for line in self._access_log.read_text("latin-1").split("\n") if line)
        return [Logged(method, *target.partition("?")[::2]) for method, target in lines]

    def clear_access_log(self) -> None:
        self._access_log.write_bytes(b"")

    def signed_in_client(self) -> requests.Session:
        client = loopback_client()
        form = client.get(self.login_url).text
        answer = client.post(self.login_url, self._login_fields(form), allow_redirects=False)
        if not answer.is_redirect:
            raise PermissionError(f"{self.name} refused the sign-in with status {answer.status_code}")
        return client

    def signed_in_cookies(self) -> list[dict]:
        """A fresh sign-in, as DevTools and Playwright take cookies."""
        with self.signed_in_client() as client:
            return [
                {
                    "name": cookie.name,
                    "value": cookie.value,
                    "domain": self.name,
                    "path": cookie.path,
                    "httpOnly": cookie.has_nonstandard_attr("HttpOnly"),
                }
                for cookie in client.cookies
            ]

    @abstractmethod
    def _start(self) -> None:
        """Write the configuration and the data into `folder`, and serve on `port`."""

    @abstractmethod
    def _login_fields(self, form: str) -> dict[str, str]:
        """What a browser would send from this sign-in page."""

    def _reserve_port(self) -> int:
        """A port that no other worker is given, though a server that sets SO_REUSEADDR may listen on it."""
        holder = self._cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        if os.uname().sysname != "Linux":  # Only Linux lets the two share it.
            holder.close()
        return port

    def _serve(self, command: list, port: int, env: dict | None = None, **options) -> None:
        output = self.folder / f"server-{port}.log"
        with output.open("wb") as file:
            process = subprocess.Popen(
                ["sh", "-c", TETHER, "sh", *map(str, command)],
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=file,
                env={**os.environ, "ACCESS_LOG": self._access_log, **(env or {})},
                start_new_session=True,
                **options,
            )
        self._cleanup.callback(process.communicate, b"\n", timeout=30)
        deadline = time.monotonic() + START_SECONDS
        while not _listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} did not start:\n{output.read_text()}")
            time.sleep(0.02)

    def _serve_php(self, root: str, env: dict) -> None:
        command = ["php", "-d", f"session.save_path={self.folder}", "-d", "opcache.enable_cli=1"]
        command += ["-S", f"127.0.0.1:{self.port}", "-t", root, HERE / "router.php"]
        self._serve(command, self.port, {"PHP_CLI_SERVER_WORKERS": "4", **env})

    def _write(self, path: str, content: str | bytes) -> Path:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file


def loopback_client() -> requests.Session:
    """An HTTP client for which every name is 127.0.0.1."""
    client = requests.Session()
    client.trust_env = False
    client.mount("http://", _Loopback())
    return client


def hidden_field(html: str, name: str) -> str:
    return re.search(rf'name="{name}" value="([^"]*)"', html)[1]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class _Loopback(HTTPAdapter):
    def build_connection_pool_key_attributes(self, request, verify, cert=None):
        address, options = super().build_connection_pool_key_attributes(request, verify, cert)
        return {**address, "host": "127.0.0.1"}, options

    def add_headers(self, request, **_):
        request.headers["Host"] = request.url.split("/")[2]
