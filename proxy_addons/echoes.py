"""The addon that keeps a password out of the browser when a site sends it back."""

import zlib
from collections.abc import Callable, Iterator

from mitmproxy import http
from mitmproxy.proxy.layers.http import _base, _http1, _http2

from proxy_addons import flows
from proxy_addons.credentials import Credentials
from proxy_addons.engine import progress
from proxy_addons.link import Link
from proxy_addons.masking import Masker
from proxy_addons.messages import Masked
from proxy_addons.policy import parse_url

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_BODILESS = frozenset({101, 204, 304})
_UNAUTHORIZED = 401


class Echoes:
    def __init__(self, credentials: Credentials, host: Link) -> None:
        self._credentials = credentials
        self._host = host

    def load(self, loader: object) -> None:
        # mitmproxy's error page quotes a malformed response, and no hook can change it. The host
        # tells the agent what went wrong.
        _http1.format_error = _http2.format_error = _error_page  # type: ignore[attr-defined]

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if self._credentials.masker and "gzip" in flow.request.headers.get("accept-encoding", ""):
            flow.request.headers["accept-encoding"] = "gzip"  # The one coding that `_BodyFilter` reads.

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        masker, response = self._credentials.masker, flow.response
        if not masker or not response or not progress(flow).was_sent:
            return
        if response.status_code == _UNAUTHORIZED and _asks_for_basic(response):
            self._credentials.withdraw_authorization(parse_url(flows.url_of(flow)).origin)
        response.data.reason = masker.bytes(response.data.reason)
        masked = tuple((masker.bytes(name), masker.bytes(value)) for name, value in response.headers.fields)
        if masked != response.headers.fields:
            response.headers.fields = masked
            self._report(flow)
        if response.status_code in _BODILESS or flow.request.method == "HEAD":
            return
        coding = response.headers.get("content-encoding", "").strip().lower()
        is_compressed = coding in {"gzip", "x-gzip", "deflate"}
        if is_compressed:
            del response.headers["content-encoding"]
        elif coding in {"br", "zstd"} or "," in coding:
            _break_off(flow)  # It was not asked for.
        if is_compressed or not masker.keeps_length:
            had_length = response.headers.pop("content-length", None)
            if had_length and flow.request.is_http11 and response.is_http11:
                response.headers["transfer-encoding"] = "chunked"
        response.stream = _BodyFilter(flow, masker, is_compressed, self._report)

    def response(self, flow: http.HTTPFlow) -> None:
        if self._credentials.masker and flow.response:
            flow.response.trailers = None

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        message = flow.websocket.messages.pop()  # mitmproxy would keep every one.
        if message.from_client:
            origin = parse_url(flows.url_of(flow)).origin
            message.dropped = self._credentials.is_stray(message.content, origin)
        elif (masker := self._credentials.masker) and (
            masked := masker.bytes(message.content)
        ) != message.content:
            message.content = masked
            self._report(flow)

    def _report(self, flow: http.HTTPFlow) -> None:
        self._host.tell(Masked(flows.url_of(flow)))


def _error_page(status_code: int, message: str) -> bytes:
    return _base.format_error(status_code, "The request failed.")


def _asks_for_basic(response: http.Response) -> bool:
    return "basic" in response.headers.get("www-authenticate", "").lower()


class _BodyFilter:
    """mitmproxy calls this with each chunk of a body, and with `b""` at its end."""

    def __init__(
        self,
        flow: http.HTTPFlow,
        masker: Masker,
        is_compressed: bool,
        report: Callable[[http.HTTPFlow], None],
    ) -> None:
        self._flow = flow
        self._stream = masker.stream()
        self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB) if is_compressed else None
        self._report = report

    def __call__(self, chunk: bytes) -> Iterator[bytes]:
        had_found = self._stream.found
        safe = self._stream.feed(self._inflated(chunk)) if chunk else self._stream.flush()
        if self._stream.found and not had_found:
            self._report(self._flow)
        if safe:  # An empty chunk would end a chunked body.
            yield safe

    def _inflated(self, chunk: bytes) -> bytes:
        try:
            return self._inflater.decompress(chunk) if self._inflater else chunk
        except zlib.error:
            _break_off(self._flow)
            return b""


def _break_off(flow: http.HTTPFlow) -> None:
    """For a body that can't be checked. The browser sees it fail, so no download passes for whole."""
    if flow.killable:
        flow.kill()  # type: ignore[no-untyped-call]
