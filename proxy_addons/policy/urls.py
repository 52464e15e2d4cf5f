"""URLs as browsers read them, with one spelling for each host."""

import re
from dataclasses import dataclass, field

import ada_url

from proxy_addons.policy.errors import PolicyError, quoted

DEFAULT_PORTS = {"http": 80, "https": 443}
# A WebSocket opens as an HTTP request, so it belongs to the HTTP site.
WEB_SCHEMES = {"http": "http", "https": "https", "ws": "http", "wss": "https"}

_BARE_HOST = re.compile(r"[^\s/\\?#@]+")


@dataclass(frozen=True)
class Url:
    href: str = field(repr=False)
    scheme: str
    host: str  # Lower case, punycode, no trailing dot, no brackets. Empty if there is none.
    port: int  # 0 if neither the URL nor a web scheme gives one.
    path: str
    query: str  # Without the "?".
    has_credentials: bool = False

    @property
    def origin(self) -> str:
        """`https://host[:port]`, or "null" for what is not on the web."""
        scheme = WEB_SCHEMES.get(self.scheme)
        return f"{scheme}://{authority(scheme, self.host, self.port)}" if scheme else "null"


def parse_url(text: str, base: str | None = None) -> Url:
    try:
        url = ada_url.URL(text, base)
    except ValueError:
        raise PolicyError(
            f"{quoted(without_credentials(text))} is not a URL: write it in full, as in https://example.com/"
        ) from None
    href, scheme, port = url.href, url.protocol[:-1], url.port
    return Url(
        href=href,
        scheme=scheme,
        host=url.hostname.removesuffix(".").strip("[]"),
        port=int(port) if port else DEFAULT_PORTS.get(WEB_SCHEMES.get(scheme, ""), 0),
        path=url.pathname,
        query=url.search[1:],
        has_credentials="@" in href and bool(url.username or url.password),
    )


def canonical_host(host: str) -> str:
    """The spelling that `Url.host` has. An IPv6 address may come with or without brackets."""
    if _BARE_HOST.fullmatch(host):
        bare = host[1:-1] if host.startswith("[") and host.endswith("]") and ":" in host else host
        try:
            return parse_url(f"http://{_bracketed(bare)}/").host
        except PolicyError:
            pass
    raise PolicyError(f"{quoted(host)} is not a host: write a name or an IP address, with no scheme or port")


def authority(scheme: str, host: str, port: int) -> str:
    return _bracketed(host) + ("" if port == DEFAULT_PORTS[scheme] else f":{port}")


def without_credentials(text: str) -> str:
    _, at, rest = text.rpartition("@")
    return f"...@{rest}" if at else text


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
