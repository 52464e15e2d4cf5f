"""mitmproxy's options, and every part of it that the gate replaces."""

import copy
import encodings.idna
from types import SimpleNamespace
from typing import Any, cast

from mitmproxy import ctx, http, options
from mitmproxy.addons.tlsconfig import TlsConfig
from mitmproxy.proxy import commands, context, layers
from mitmproxy.proxy.layers import http as http_layer
from mitmproxy.proxy.layers.http import _base, _hooks, _http1, _http2

from proxy_addons.engine import exchange, http1, http2, pool, websocket
from proxy_addons.messages import MAX_REQUEST_BODY

_OPTIONS = {
    "connection_strategy": "lazy",  # Or it would dial before the request is known.
    "rawtcp": False,
    "validate_inbound_headers": True,
    "normalize_outbound_headers": True,
    "body_size_limit": str(MAX_REQUEST_BODY),
    "stream_large_bodies": None,  # A streamed request would leave before it is judged.
    "store_streamed_bodies": False,
    "proxy_debug": False,
    "tcp_timeout": 24 * 3600,  # The host owns every time limit.
}


def install() -> None:
    ctx.options = _options()
    _replace_behaviour()
    _cut_costs()


def _options() -> Any:
    """As plain attributes: mitmproxy's own object copies a value at each look."""
    defaults: Any = options.Options()
    TlsConfig().load(defaults)  # type: ignore[no-untyped-call]
    return SimpleNamespace(**{name: option.default for name, option in defaults.items()} | _OPTIONS)


def _replace_behaviour() -> None:
    vars(http_layer).update(
        HttpStream=exchange.Exchange,
        GetHttpConnection=pool.ConnectionWanted,
        Http1Server=http1.FromBrowser,
        Http1Client=http1.ToSite,
        Http2Client=http2.ToSite,
    )
    vars(layers.websocket)["WebsocketLayer"] = websocket.WebSocket
    # The error page quotes a malformed response, which may hold a password. The host tells what went wrong.
    for module in _http1, _http2:
        vars(module)["format_error"] = lambda status, _: _base.format_error(status, "The request failed.")
    # Names stay in Punycode. Python decodes by the rules of 2003, which reject any name with an ß.
    encodings.idna.ToUnicode = lambda label: cast(bytes, label).decode("ascii")
    # Only `request` waits for anything. The other hooks are called where they arise, in no task of their own.
    commands.StartHook.blocking = False
    _hooks.HttpRequestHook.blocking = True


def _cut_costs() -> None:
    """Together these were a fifth of a request's time."""
    http.MessageData.__post_init__ = lambda self: None  # type: ignore[method-assign]  # It checks types.
    http.Headers.get_all = _header_values  # type: ignore[method-assign]
    http.Headers.get = _header  # type: ignore[method-assign, assignment]
    http.Headers.__contains__ = lambda self, name: bool(_header_values(self, name))  # type: ignore[method-assign, arg-type]
    context.Context.fork = _fork  # type: ignore[method-assign]


def _header_values(self: http.Headers, name: str | bytes) -> list[str]:
    wanted = (name.encode() if isinstance(name, str) else name).lower()
    return [value.decode(errors="surrogateescape") for key, value in self.fields if key.lower() == wanted]


def _header(self: http.Headers, name: str | bytes, default: object = None) -> object:
    return ", ".join(values) if (values := _header_values(self, name)) else default


def _fork(self: context.Context) -> context.Context:
    """Without making a `Server`, with its UUID, only to drop it."""
    fork = copy.copy(self)
    fork.layers = self.layers.copy()
    return fork
