"""Serves the demo's two sites on loopback: the supplier's portal, and the maker's site that it links to."""

import secrets
import socket
import threading
from contextlib import ExitStack
from typing import Self
from wsgiref.types import WSGIApplication

from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from orchestrator.demo.pages import Account, portal_app
from orchestrator.errors import SetupError

ADDRESS = "127.0.0.1"
PORTAL_HOST = "portal.test"
MAKER_HOST = "maker.test"
USERNAME = "purchasing"
STOP_POLL_SECONDS = 0.02


class DemoPortal:
    """Both sites run for the length of a `with` block. `resolve` is the setting that lets a job find them."""

    origin: str
    login_url: str
    maker_origin: str

    def __init__(self, port: int = 0) -> None:
        self._port = port
        self._account = Account(USERNAME, secrets.token_urlsafe(18))
        self.username = self._account.username
        self.password = self._account.password
        self.orders = self._account.orders
        self.maker_requests: list[str] = []
        self.resolve = {PORTAL_HOST: ADDRESS, MAKER_HOST: ADDRESS}

    def __enter__(self) -> Self:
        with ExitStack() as servers:
            maker_port = _serve(Request.application(self._answer_as_maker), 0, servers)
            self.maker_origin = f"http://{MAKER_HOST}:{maker_port}"
            port = _serve(portal_app(self._account, self.maker_origin), self._port, servers)
            self.origin = f"http://{PORTAL_HOST}:{port}"
            self.login_url = f"{self.origin}/login"
            self._servers = servers.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    def _answer_as_maker(self, request: Request) -> Response:
        self.maker_requests.append(f"{request.method} {request.url}")
        return Response("Kessler Bearings: this request reached the maker's site.")


class QuietHandler(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, *_: object, **__: object) -> None:
        """The terminal belongs to the run."""


def _serve(app: WSGIApplication, port: int, servers: ExitStack) -> int:
    try:
        listener = socket.create_server((ADDRESS, port))  # Werkzeug would exit the process on a busy port.
    except (OSError, OverflowError) as error:
        raise SetupError(f"The demo portal can't listen on port {port}: {error}. Choose another.") from error
    with listener:
        server = make_server(
            ADDRESS, port, app, threaded=True, request_handler=QuietHandler, fd=listener.fileno()
        )
    threading.Thread(target=server.serve_forever, args=(STOP_POLL_SECONDS,), daemon=True).start()
    servers.callback(server.server_close)
    servers.callback(server.shutdown)
    return server.port
