"""The addon that keeps a password out of the browser when a site sends it back."""

import zlib
from collections.abc import Callable, Iterator

from mitmproxy import http

from proxy_addons import flows
from proxy_addons.credentials import Credentials
from proxy_addons.engine import progress
from proxy_addons.link import Link
from proxy_addons.masking import Masker
from proxy_addons.messages import Masked

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_BODILESS = frozenset({101, 204, 304})


class Echoes:
    def __init__(self, credentials: Credentials, host: Link) -> None:
        self._credentials = credentials
        self._host = host

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if self._credentials.masker and "gzip" in flow.request.headers.get("accept-encoding", ""):
            flow.request.headers["accept-encoding"] = "gzip"  # The one coding that `_BodyFilter` reads.

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        masker, response = self._credentials.masker, flow.response
        if not masker or not response or not progress(flow).was_sent:
            return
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
            if response.headers.pop("content-length", None) and flow.request.is_http11 and response.is_http11:
                response.headers["transfer-encoding"] = "chunked"
        elif coding in {"br", "zstd"} or "," in coding:
            flow.kill()  # type: ignore[no-untyped-call]  # It was not asked for, and can't be checked.
        response.stream = _BodyFilter(masker, is_compressed, lambda: self._report(flow))

    def response(self, flow: http.HTTPFlow) -> None:
        if self._credentials.masker and flow.response:
            flow.response.trailers = None

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        message = flow.websocket.messages.pop()  # mitmproxy would keep every one.
        if message.from_client:
            message.dropped = self._credentials.has_placeholder(message.content)
        elif (masker := self._credentials.masker) and (
            masked := masker.bytes(message.content)
        ) != message.content:
            message.content = masked
            self._report(flow)

    def _report(self, flow: http.HTTPFlow) -> None:
        self._host.tell(Masked(flows.url_of(flow)))


class _BodyFilter:
    """mitmproxy calls this with each chunk of a body, and with `b""` at its end."""

    def __init__(self, masker: Masker, is_compressed: bool, report: Callable[[], None]) -> None:
        self._stream = masker.stream()
        self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB) if is_compressed else None
        self._report = report

    def __call__(self, chunk: bytes) -> Iterator[bytes]:
        had_found = self._stream.found
        if not chunk:
            safe = self._stream.flush()
        else:
            safe = self._stream.feed(self._inflater.decompress(chunk) if self._inflater else chunk)
        if self._stream.found and not had_found:
            self._report()
        if safe:  # An empty chunk would end a chunked body.
            yield safe
