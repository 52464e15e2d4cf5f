"""The addon that keeps a password out of the browser when a site sends it back."""

from collections.abc import Callable, Iterator

from mitmproxy import http

from proxy_addons import flows
from proxy_addons.credentials import Credentials
from proxy_addons.engine.progress import progress
from proxy_addons.inflating import Inflater, UnreadableBody, inflater_for
from proxy_addons.link import Link
from proxy_addons.masking import Masker
from proxy_addons.messages import Masked
from proxy_addons.policy import parse_url

_UNAUTHORIZED = 401


class Echoes:
    def __init__(self, credentials: Credentials, host: Link) -> None:
        self._credentials = credentials
        self._host = host

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if self._credentials.masker and "gzip" in flow.request.headers.get("accept-encoding", ""):
            flow.request.headers["accept-encoding"] = "gzip"  # Brotli and Zstandard can't be read here.

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        masker, response = self._credentials.masker, flow.response
        if not masker or not response or not progress(flow).was_sent:
            return
        if response.status_code == _UNAUTHORIZED and _asks_for_basic(response):
            self._credentials.withdraw_authorization(parse_url(flows.url_of(flow)).origin)
        progress(flow).mask = masker.bytes
        response.data.reason = masker.bytes(response.data.reason)
        masked = tuple((masker.bytes(name), masker.bytes(value)) for name, value in response.headers.fields)
        if masked != response.headers.fields:
            response.headers.fields = masked
            self._report(flow)
        if not flows.has_body(flow):
            return
        try:
            inflater = inflater_for(response.headers.get("content-encoding", ""))
        except UnreadableBody:
            _break_off(flow)
            return
        if inflater:
            del response.headers["content-encoding"]
        if inflater or not masker.keeps_length:
            had_length = response.headers.pop("content-length", None)
            # A browser on HTTP/2 is not sent this header, but it keeps the site's connection open.
            if had_length and response.is_http11:
                response.headers["transfer-encoding"] = "chunked"
        response.stream = _BodyFilter(flow, masker, inflater, self._report)

    def response(self, flow: http.HTTPFlow) -> None:
        if self._credentials.masker and flow.response:
            flow.response.trailers = None

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        assert flow.websocket
        message = flow.websocket.messages.pop()  # mitmproxy would keep every one.
        if message.from_client:
            origin = parse_url(flows.url_of(flow)).origin
            message.dropped = self._credentials.is_stray(message.content, origin)
            return
        progress(flow).received = 0
        masker = self._credentials.masker
        if masker and (masked := masker.bytes(message.content)) != message.content:
            message.content = masked
            self._report(flow)

    def _report(self, flow: http.HTTPFlow) -> None:
        if "masked" not in flow.metadata:
            flow.metadata["masked"] = True
            self._host.tell(Masked(flows.url_of(flow)))


def _asks_for_basic(response: http.Response) -> bool:
    return "basic" in response.headers.get("www-authenticate", "").lower()


class _BodyFilter:
    """mitmproxy calls this with each chunk of a body, and with `b""` at its end."""

    def __init__(
        self,
        flow: http.HTTPFlow,
        masker: Masker,
        inflater: Inflater | None,
        report: Callable[[http.HTTPFlow], None],
    ) -> None:
        self._flow = flow
        self._stream = masker.stream()
        self._inflater = inflater
        self._report = report

    def __call__(self, chunk: bytes) -> Iterator[bytes]:
        try:
            for plain in self._inflater.feed(chunk) if self._inflater and chunk else [chunk]:
                safe = self._stream.feed(plain) if chunk else self._stream.flush()
                if self._stream.found:
                    self._report(self._flow)
                if safe:  # An empty chunk would end a chunked body.
                    yield safe
        except UnreadableBody:
            _break_off(self._flow)


def _break_off(flow: http.HTTPFlow) -> None:
    """For a body that can't be checked. The browser sees it fail, so no download passes for whole."""
    if flow.killable:
        flow.kill()  # type: ignore[no-untyped-call]
