"""Names are resolved once, every address is vetted, and the gate's loop can dial nothing else."""

import asyncio
import contextlib
import socket
from ipaddress import ip_address
from typing import Any

from proxy_addons.company_proxy import CompanyProxy
from proxy_addons.policy import Decision, Policy, canonical_host

CONNECT_TIMEOUT = 10.0
_LOOKUP_BESIDE_PROXY = 2.0  # Seconds. Behind a proxy, a look-up may never be answered.


class VettedLoop(asyncio.SelectorEventLoop):
    """mitmproxy dials by name. Changing its address would break connection reuse, so the check is here."""

    def __init__(self, proxy: CompanyProxy | None = None) -> None:
        super().__init__()
        self._proxy = proxy
        self._is_proxied: dict[tuple[str, int], bool] = {}  # For each site that has passed.
        self._vetted: dict[tuple[str, int], list[str]] = {}

    async def vet(self, policy: Policy, host: str, port: int) -> Decision | None:
        """Make `host` dialable, or return why it is not. Raises `OSError` if it has no address."""
        if (host, port) in self._is_proxied:
            return None
        if not (decision := policy.decide_connection(host, port)).allowed:
            return decision  # Before any lookup: a DNS query carries data too.
        proxy = self._proxy if self._proxy and self._proxy.serves(canonical_host(host), port) else None
        addresses: list[str] = []
        if proxy:
            # The proxy resolves the name for itself. What this machine knows of it can still refuse it.
            with contextlib.suppress(OSError):
                addresses = await asyncio.wait_for(self._resolve(policy, host, port), _LOOKUP_BESIDE_PROXY)
        else:
            addresses = await self._resolve(policy, host, port)
        for address in addresses:
            if not (decision := policy.decide_address(host, port, address)).allowed:
                return decision
        if not proxy:
            self._vetted.setdefault((host, port), addresses)
        elif (proxy.host, proxy.port) not in self._vetted:
            try:
                self._vetted[proxy.host, proxy.port] = await self._resolve(policy, proxy.host, proxy.port)
            except OSError as error:
                raise OSError(error.errno, f"that of the upstream proxy {proxy}: {error.strerror}") from None
        self._is_proxied[host, port] = bool(proxy)
        return None

    def is_proxied(self, host: str, port: int) -> bool:
        return self._is_proxied.get((host, port), False)

    async def getaddrinfo(self, host: Any, port: Any, **_: Any) -> list[Any]:
        if (host, port) not in self._vetted:
            raise PermissionError(f"{host} was not vetted")
        return [
            (
                socket.AF_INET6 if ":" in address else socket.AF_INET,
                socket.SOCK_STREAM,
                socket.IPPROTO_TCP,  # Or asyncio leaves Nagle on, which stalls each POST by 40 ms.
                "",
                (address, port),
            )
            for address in self._vetted[host, port]
        ]

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        # An IP literal never reaches `getaddrinfo`.
        target, port = str(ip_address(address[0])), address[1]
        if not any(port == vetted[1] and target in found for vetted, found in self._vetted.items()):
            raise PermissionError(f"{target} was not vetted")
        try:
            await asyncio.wait_for(super().sock_connect(sock, address), CONNECT_TIMEOUT)
        except TimeoutError:
            raise TimeoutError(f"no connection within {CONNECT_TIMEOUT:.0f} s") from None

    async def _resolve(self, policy: Policy, host: str, port: int) -> list[str]:
        name = (policy.pinned_address(host) or canonical_host(host)).strip("[]")
        try:
            return [str(ip_address(name))]
        except ValueError:
            found = await super().getaddrinfo(name.encode(), port, type=socket.SOCK_STREAM)
            return list(dict.fromkeys(str(ip_address(entry[4][0])) for entry in found))
