"""The stand-in's HTTP server."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.stand_in import rules
from tests.support.stand_in.metering import Meter, tokens
from tests.support.stand_in.script import Interruption, Model, Turn
from tests.support.stand_in.threads import Threads
from tests.support.stand_in.wire import ApiError, canonical, closing_events, content_events, require

KEY = "sk-ant-stand-in-0123456789"


@dataclass
class Request:
    path: str
    headers: dict  # Names in lower case.
    raw: bytes
    usage: dict | None = None  # Set if a reply was begun.

    @cached_property
    def body(self):
        return json.loads(self.raw)


class StandIn:
    def __init__(self, script, *, window=1_000_000):
        self.requests = []
        self.rejections = []  # A test that means to be rejected takes them out.
        self.closing = threading.Event()
        self._script = script
        self._failures = []
        self._models = {}
        self._meter, self._threads = Meter(window), Threads()
        self._ids = count(1)
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._failures:
            raise self._failures[0]
        assert not self.rejections, f"the API would have rejected a request: {self.rejections}"

    def client(self, **options):
        import anthropic

        return anthropic.AsyncAnthropic(**{"api_key": KEY, "base_url": self.url, **options})

    def answer(self, request):
        """A message and its interruption, if any. Raises `ApiError`."""
        with self._lock:
            self.requests.append(request)
            if request.headers.get("authorization") != f"Bearer {KEY}":
                raise ApiError(401, "invalid API key")
            try:
                return self._answer(request)
            except ApiError:
                raise
            except BaseException as failure:  # `pytest.fail` raises no `Exception`.
                self._failures.append(failure)
                raise ApiError(400, f"the stand-in's script failed: {failure!r}") from None

    def _answer(self, request):
        betas = {beta.strip() for beta in request.headers.get("anthropic-beta", "").split(",")}
        try:
            body = self._threads.expand(_parse(request), betas)
            rules.check(body, betas)
            usage = self._meter.prompt_usage(body)
        except ApiError as error:
            self.rejections.append(error.message)
            raise
        first = canonical(body["messages"][0])
        if first not in self._models:
            self._models[first] = Model(self._script)
        step = self._models[first].next_step(body)
        if isinstance(step, ApiError):
            raise step
        interruption = step if isinstance(step, Interruption) else None
        assert body.get("stream") or not interruption, "only a stream can be interrupted"
        turn = Turn(*step.content, stop_reason="tool_use") if interruption else step
        message = self._message(body, turn, usage)
        request.usage = message["usage"]
        if not interruption:
            self._models[first].replied(message)
            self._threads.store(body, betas, message)
        return message, interruption

    def _message(self, body, turn, usage):
        content = [
            {**block, "id": f"toolu_{next(self._ids)}"} if block["type"] == "tool_use" else block
            for block in turn.content
        ]
        if content:
            content.insert(0, {"type": "thinking", "thinking": "", "signature": rules.sign(body)})
        length = turn.output_tokens or 2 + sum(map(tokens, content))
        return {
            "id": f"msg_{next(self._ids)}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": content,
            "stop_reason": "max_tokens" if length > body["max_tokens"] else turn.stop_reason,
            "stop_sequence": None,
            "stop_details": turn.stop_details,
            "usage": {**usage, "output_tokens": min(length, body["max_tokens"])},
        }


def _parse(request):
    if request.path != "/v1/messages":
        raise ApiError(404, f"no such path: {request.path}")
    if len(request.raw) > 32_000_000:
        raise ApiError(413, "the request is over 32 MB")
    require("anthropic-version" in request.headers, "anthropic-version is required")
    try:
        json.dumps(request.body, ensure_ascii=False, allow_nan=False).encode()  # Fails on lone surrogates.
    except ValueError as error:
        raise ApiError(400, f"the body is not valid JSON: {error}") from None
    return request.body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # A client may be cancelled or killed at any point.
            super().handle()

    def do_POST(self):
        length = int(self.headers["content-length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionAbortedError
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        try:
            message, interruption = self.server.stand_in.answer(request)
        except ApiError as error:
            self._send_json(error.status, error.body, error.headers)
            return
        if request.body.get("stream"):
            self._stream(message, interruption)
        else:
            self._send_json(200, message, {})

    def _stream(self, message, interruption):
        how, closing = interruption.how if interruption else "close", self.server.stand_in.closing
        if how != "mute":
            self._send_head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
            self._send_events([*content_events(message), *(interruption.events if interruption else ())])
        while how in {"mute", "stall", "ping"} and not closing.wait(0.05):
            if how == "ping":
                self._send_events([{"type": "ping"}])
        if how == "close":
            self._send_events(closing_events(message))
        elif how != "end":
            raise ConnectionAbortedError
        self.wfile.write(b"0\r\n\r\n")

    def _send_events(self, events):
        data = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def _send_json(self, status, body, headers):
        data = json.dumps(body).encode()
        self._send_head(status, {"content-type": "application/json", "content-length": len(data), **headers})
        self.wfile.write(data)

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
