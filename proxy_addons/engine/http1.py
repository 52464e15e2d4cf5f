"""HTTP/1 on both sides: as forgiving of sites as a browser, bounded, and silent about no refusal."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from h11._receivebuffer import ReceiveBuffer
from mitmproxy.connection import Connection
from mitmproxy.http import Request, Response
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import _base, _events, _http1

from proxy_addons.engine import heads

MAX_HEAD = 256 * 1024  # As in Chromium. It bounds a chunk's size line and the trailers too.

idle: WeakSet[Connection] = WeakSet()
broken: WeakSet[Connection] = WeakSet()  # They ended with an error, such as a reset.


@dataclass
class UnreadableRequestHook(commands.StartHook):  # type: ignore[no-untyped-call]
    """mitmproxy refused a request before it had a flow, as it does for a host such as `a$b.example`."""

    first_line: bytes


class FromBrowser(_http1.Http1Server):
    def send(self, event: _events.HttpEvent) -> CommandGenerator[None]:
        if isinstance(event, _events.ResponseHeaders) and event.response.stream and not event.end_stream:
            event = _events.ResponseHeaders(event.stream_id, _framed(event.response))
        return super().send(event)

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        unread = bytes(self.buf)
        yield from super().read_headers(event)
        if self.state == self.done and not self.request:
            yield UnreadableRequestHook(unread.partition(b"\n")[0])


class ToSite(_http1.Http1Client):
    """Its connection serves one request after another, also while the browser speaks HTTP/2."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.buf = _ResponseBuffer(lambda: self.response is None)

    def send(self, event: _events.HttpEvent) -> CommandGenerator[None]:
        if isinstance(event, _events.RequestHeaders) and event.request.is_http2:
            event = _events.RequestHeaders(event.stream_id, _as_http1(event.request), event.end_stream)
        elif isinstance(event, _events.RequestProtocolError) and event.stream_id != self.stream_id:
            return  # A late cancellation. The connection may be serving another request by now.
        yield from super().send(event)

    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if (
            self.stream_id and self.conn in broken
        ):  # A body that ends with its connection would pass for whole.
            yield commands.CloseConnection(self.conn)
            yield failure(self.stream_id, "the connection broke in the middle of its answer")
        else:
            yield from super().read_body(event)

    def mark_done(self, *, request: bool = False, response: bool = False) -> CommandGenerator[None]:
        yield from super().mark_done(request=request, response=response)
        if self.stream_id is None:
            idle.add(self.conn)

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        yield from super()._handle_event(event)
        if len(self.buf) > MAX_HEAD and self.stream_id:
            self.buf, self.state = ReceiveBuffer(), self.done
            yield commands.CloseConnection(self.conn)
            yield failure(self.stream_id, f"the headers of its answer are over {MAX_HEAD // 1024} KiB")


def failure(stream_id: int, reason: str) -> _base.ReceiveHttp:
    code = _events.ErrorCode.GENERIC_SERVER_ERROR
    return _base.ReceiveHttp(_events.ResponseProtocolError(stream_id, reason, code))


def _framed(response: Response) -> Response:
    """In chunks if it has no length. Else the browser could not tell its end from a failure."""
    if "content-length" in response.headers or "transfer-encoding" in response.headers:
        return response
    framed = response.copy()
    framed.http_version, framed.headers["transfer-encoding"] = "HTTP/1.1", "chunked"
    return framed


def _as_http1(request: Request) -> Request:
    """mitmproxy would do this too, but then hang up after the answer."""
    sent = copy.copy(request)
    sent.data = copy.copy(request.data)
    sent.http_version, sent.authority, sent.headers = "HTTP/1.1", "", copy.copy(request.headers)
    if "host" not in sent.headers:
        sent.headers.insert(0, "Host", request.data.authority)
    if len(cookies := sent.headers.get_all("cookie")) > 1:
        sent.headers["cookie"] = "; ".join(cookies)
    return sent


class _ResponseBuffer(ReceiveBuffer):
    def __init__(self, awaits_head: Callable[[], bool]) -> None:
        super().__init__()
        self._awaits_head = awaits_head

    def maybe_extract_lines(self) -> Any:
        while (found := super().maybe_extract_lines()) is not None:
            if not self._awaits_head():
                return []  # These are trailers, which browsers ignore and mitmproxy can't read.
            if not heads.is_interim(lines := list(map(bytes, found))):
                return heads.tidied(lines)
        return None
