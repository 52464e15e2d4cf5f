"""The addon that sends an admitted request by way of the operator's upstream proxy."""

from mitmproxy import connection, http

from proxy_addons.company_proxy import CompanyProxy
from proxy_addons.dialer import VettedLoop
from proxy_addons.engine.progress import progress
from proxy_addons.policy.urls import authority

_HEADER = "proxy-authorization"


class Detour:
    def __init__(self, proxy: CompanyProxy, loop: VettedLoop) -> None:
        self._proxy, self._loop = proxy, loop

    def request(self, flow: http.HTTPFlow) -> None:
        sent = flow.request
        if flow.response or not self._loop.is_proxied(sent.host, sent.port):
            return
        route = progress(flow)
        route.proxy = self._proxy
        # Proxies expect plain HTTP with its whole URL, and many tunnel to port 443 alone.
        route.is_tunnelled = sent.scheme == "https" or "upgrade" in sent.headers
        if route.is_tunnelled:
            via = ("http", (self._proxy.host, self._proxy.port))
            flow.server_conn = connection.Server(address=flow.server_conn.address, via=via)  # type: ignore[arg-type]
        else:
            sent.authority = authority(sent.scheme, sent.host, sent.port)
            self._authorize(sent)

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        self._authorize(flow.request)

    def _authorize(self, request: http.Request) -> None:
        if self._proxy.token:
            request.headers[_HEADER] = f"Basic {self._proxy.token}"
