"""A small web site on loopback that remembers everything it is sent.

    with Website("portal.test") as site:
        site.page("/", "<form method=post action=/orders><button>Order</button></form>")

        @site.route("POST /orders")
        def order(request):
            return f"Ordered {request.form['quantity']}"

A test proves a refusal by finding `site.requests`, `site.writes` or `site.connections` empty.
"""

import json
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from wsproto import ConnectionType, WSConnection, events

HTML = "text/html; charset=utf-8"


@dataclass(frozen=True)
class Received:
    method: str
    path: str
    query: str  # as sent, without the question mark
    headers: Message  # names match in any case
    body: bytes
    client_certificate: str | None = None  # its common name

    @property
    def args(self) -> dict[str, str]:
        return dict(parse_qsl(self.query, keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body)

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True)
class Reply:
    """An answer. A body that is an iterator goes out in chunks, each as soon as it is made."""

    status: int = 200
    headers: Mapping[str, str] | Iterable[tuple[str, str]] = ()
    body: bytes | str | Iterable[bytes | str] = b""


def redirect(location: str, status: int = 303) -> Reply:
    return Reply(status, {"Location": location})


class Drop(Exception):
    """Raised by a handler, or by its chunks, to close the connection without another byte."""


Handler = Callable[[Received], str | Reply]


class Website:
    def __init__(self, name: str = "portal.test", tls: ssl.SSLContext | None = None):
        self.name = name
        self.tls = tls
        self.requests: list[Received] = []
        self.messages: list[str | bytes] = []  # what arrived over WebSockets
        self.connections = 0
        self._routes: dict[tuple[str, str], Handler] = {}
        self._echo_paths: set[str] = set()
        self._sockets: set[socket.socket] = set()
        self._stopped = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.port: int = self._listener.getsockname()[1]
        self.origin = f"{'https' if tls else 'http'}://{name}:{self.port}"

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        socket.create_connection(("127.0.0.1", self.port)).close()  # Wakes accept() on every platform.
        self._acceptor.join()
        self._listener.close()
        for connection in list(self._sockets):
            with suppress(OSError):
                socket.socket.shutdown(
                    connection, socket.SHUT_RDWR
                )  # Beneath TLS, which a thread is reading.

    def url(self, path: str = "/") -> str:
        return self.origin + path

    @property
    def writes(self) -> list[Received]:
        return [request for request in self.requests if request.method not in {"GET", "HEAD", "OPTIONS"}]

    def route(self, request: str) -> Callable[[Handler], Handler]:
        """Handle `METHOD /path`. Both parts may hold `*`, and the newest matching route wins."""
        method, path = request.split()

        def register(handler: Handler) -> Handler:
            self._routes[method, path] = handler
            return handler

        return register

    def page(self, path: str, content: str | Reply) -> str:
        """Serve fixed content, and give its URL."""
        self.route(f"GET {path}")(lambda _: content)
        return self.url(path)

    def echo(self, path: str) -> str:
        """Serve a WebSocket that sends each message back, and give its URL."""
        self._echo_paths.add(path)
        return self.url(path).replace("http", "ws", 1)

    def hang(self, *_):
        """Stay silent until the site stops. Call it in a handler, or use it as one."""
        self._stopped.wait()
        raise Drop

    def drop(self, *_):
        """Close the connection without answering. Call it in a handler, or use it as one."""
        raise Drop

    def _answer(self, request: Received) -> Reply:
        methods = {request.method, "GET"} if request.method == "HEAD" else {request.method}
        for (method, path), handler in reversed(list(self._routes.items())):
            if (method == "*" or method in methods) and fnmatchcase(request.path, path):
                answer = handler(request)
                return answer if isinstance(answer, Reply) else Reply(body=answer)
        return Reply(404, body="<title>Not found</title><h1>Not found</h1>")

    def _accept(self):
        while True:
            connection, address = self._listener.accept()
            if self._stopped.is_set():
                connection.close()
                return
            self.connections += 1
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError):  # The client has already left.
                if self.tls:
                    connection = self.tls.wrap_socket(
                        connection, server_side=True, do_handshake_on_connect=False
                    )
                self._sockets.add(connection)
                threading.Thread(target=self._serve, args=(connection, address), daemon=True).start()

    def _serve(self, connection: socket.socket, address):
        with connection, suppress(OSError, Drop):
            _Conversation(connection, address, self)
        self._sockets.discard(connection)


class _Conversation(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Website

    def __getattr__(self, name):
        if name.startswith("do_"):  # Every method is recorded, however unusual.
            return self._exchange
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def _exchange(self):
        path, _, query = self.requestline.split()[1].partition("?")  # self.path has lost leading slashes.
        request = Received(self.command, path, query, self.headers, self._read_body(), self._client_name())
        self.server.requests.append(request)
        if path in self.server._echo_paths and "Upgrade" in self.headers:
            self._echo()
        else:
            self._send(self.server._answer(request))

    def _client_name(self) -> str | None:
        certificate = self.connection.getpeercert() if self.server.tls else None
        return dict(part[0] for part in certificate["subject"])["commonName"] if certificate else None

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _send(self, reply: Reply):
        headers = list(reply.headers.items() if isinstance(reply.headers, Mapping) else reply.headers)
        given = {name.lower() for name, _ in headers}
        body = _as_bytes(reply.body)
        whole = isinstance(body, bytes)
        chunked = not whole and "content-length" not in given
        if "content-type" not in given:
            headers.append(("Content-Type", HTML))
        if "content-length" not in given:
            headers.append(("Content-Length", str(len(body))) if whole else ("Transfer-Encoding", "chunked"))
        self.send_response(reply.status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        for chunk in filter(None, [body] if whole else map(_as_bytes, body)):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")

    def _echo(self):
        self.close_connection = True
        peer = WSConnection(ConnectionType.SERVER)
        headers = [(name.encode(), value.encode()) for name, value in self.headers.items()]
        peer.initiate_upgrade_connection(headers, self.path)
        while True:
            for event in peer.events():
                if isinstance(event, events.Request):
                    self.wfile.write(peer.send(events.AcceptConnection()))
                elif isinstance(event, events.Message):
                    self.server.messages.append(event.data)
                    self.wfile.write(peer.send(event))
                elif isinstance(event, events.Ping | events.CloseConnection):
                    self.wfile.write(peer.send(event.response()))
                    if isinstance(event, events.CloseConnection):
                        return
            if not (data := self.rfile.read1()):
                return
            peer.receive_data(data)


def _as_bytes(content):
    return content.encode() if isinstance(content, str) else content
