"""Every request passes here first, and is refused unless something below lets it in."""

import hmac
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from orchestrator.console.tokens import Person, Tokens, digest_of
from orchestrator.errors import SetupError

MAX_BODY = 1_000_000
SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"

_OPEN_PATHS = (SIGN_IN, "/healthz")
_FOR_PROGRAMS = ("/api/", "/metrics", "/healthz")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass
class Refused(Exception):
    status: HTTPStatus
    detail: str


class Access:
    """`owner` holds the token of the printed link. `hosts` are the names that the console answers to."""

    def __init__(
        self, tokens: Tokens, owner: Person, hosts: Collection[str], port: int, *, is_https: bool
    ) -> None:
        self.is_https = is_https
        # A browser shares cookies between the ports of a host, so each console has a name of its own.
        self.cookie_name = f"cordon-{port}"
        self._tokens = tokens
        self._owner = owner
        self._hosts = hosts
        self._key = secrets.token_bytes()

    def holder_of(self, token: str) -> Person | None:
        digest = digest_of(token.strip())
        return next((one for one in self._people() if hmac.compare_digest(one.digest, digest)), None)

    def still_knows(self, person: Person) -> bool:
        return person in self._people()

    def cookie_for(self, person: Person) -> str:
        """It is not the token, and is worth nothing once this console stops."""
        return self._signed("cookie", person)

    def csrf_token_for(self, person: Person) -> str:
        return self._signed("csrf", person)

    def admit(self, request: HTTPConnection) -> Person | None:
        """None where no token is needed. Raises `Refused`."""
        path, method = request.scope["path"], request.scope.get("method")
        changes = method not in {"GET", "HEAD", None}
        self._check_envelope(request, is_plain_read=method in {"GET", "HEAD"})
        if path in _OPEN_PATHS or path.startswith("/static/"):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        is_program = scheme.lower() == "bearer"
        person = self.holder_of(token) if is_program else self._signed_in(request)
        if not person:
            raise Refused(
                HTTPStatus.UNAUTHORIZED, "Sign in, or send a token as `Authorization: Bearer TOKEN`."
            )
        if (
            not is_program
            and changes
            and not _same(request.headers.get("x-csrf-token"), self.csrf_token_for(person))
        ):
            raise Refused(HTTPStatus.FORBIDDEN, "The page is out of date. Reload it.")
        if not is_program and method is None and "origin" not in request.headers:
            raise Refused(HTTPStatus.FORBIDDEN, "A WebSocket needs its Origin, or a token.")
        if person.view_only and changes and path != SIGN_OUT:
            raise Refused(HTTPStatus.FORBIDDEN, "This token may only view.")
        return person

    def _check_envelope(self, request: HTTPConnection, *, is_plain_read: bool) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self._hosts:
            raise Refused(
                HTTPStatus.BAD_REQUEST,
                "The console does not answer to this name. Give it with `serve --url`.",
            )
        if origin is not None and origin.lower() not in {f"http://{host}", f"https://{host}"}:
            raise Refused(HTTPStatus.FORBIDDEN, "The request comes from another site's page.")
        if not is_plain_read and "transfer-encoding" in request.headers:
            raise Refused(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(request.headers.get("content-length", 0)) > MAX_BODY:
            raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is over {MAX_BODY:,} bytes.")

    def _signed_in(self, request: HTTPConnection) -> Person | None:
        cookie = request.cookies.get(self.cookie_name)
        return next((one for one in self._people() if _same(cookie, self.cookie_for(one))), None)

    def _people(self) -> list[Person]:
        try:
            return [self._owner, *self._tokens.people()]
        except SetupError:  # `cordon tokens` says what is wrong with the file.
            return [self._owner]

    def _signed(self, purpose: str, person: Person) -> str:
        return hmac.digest(self._key, f"{purpose} {person.digest}".encode(), "sha256").hex()


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, app = HTTPConnection(scope), self._app
        try:
            request.state.person = self._access.admit(request)
        except Refused as refusal:
            app = _answer(request, refusal) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send_with_headers)


def is_page(request: HTTPConnection) -> bool:
    return request.scope["method"] == "GET" and not request.scope["path"].startswith(_FOR_PROGRAMS)


def _answer(request: HTTPConnection, refusal: Refused) -> Response:
    if refusal.status is not HTTPStatus.UNAUTHORIZED:
        return JSONResponse({"detail": refusal.detail}, refusal.status)
    if is_page(request):
        return RedirectResponse(SIGN_IN, HTTPStatus.SEE_OTHER)
    return JSONResponse({"detail": refusal.detail}, refusal.status, {"WWW-Authenticate": "Bearer"})


def _same(given: str | None, expected: str) -> bool:
    return hmac.compare_digest((given or "").encode(), expected.encode())
