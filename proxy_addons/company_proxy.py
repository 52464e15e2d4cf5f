"""The operator's upstream proxy, and which hosts go through it. No I/O."""

import base64
import re
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Self
from urllib.parse import unquote, urlsplit

_EXEMPTION = re.compile(r"(?:\*?\.)?(?P<name>[\w-]+(?:\.[\w-]+)*)\.?(?::(?P<port>[0-9]{1,5}))?")
_THIS_MACHINE = ("localhost", "127.0.0.0/8", "::1")


@dataclass(frozen=True)
class CompanyProxy:
    host: str
    port: int
    username: str = ""
    password: str = field(default="", repr=False)
    exemptions: tuple[str, ...] = ()

    @classmethod
    def parse(cls, url: str, exemptions: tuple[str, ...] = ()) -> Self:
        """Raises `ValueError`, which never quotes `url`: it may hold a password."""
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.path not in ("", "/") or parts.query or parts.fragment or " " in host:
            raise ValueError(
                "write it like http://USER:PASSWORD@proxy.example.com:3128, with any / ? # or @ in the "
                "password percent-encoded."
            )
        if parts.scheme != "http":
            raise ValueError("only an http:// proxy is supported. HTTPS sites are tunnelled through it.")
        return cls(host, port or 80, unquote(parts.username or ""), unquote(parts.password or ""), exemptions)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def token(self) -> str | None:
        """For Basic authentication."""
        pair = f"{self.username}:{self.password}".encode()
        return base64.b64encode(pair).decode() if self.username else None

    def serves(self, host: str, port: int) -> bool:
        """`host` is canonical."""
        return not any(_exempts(entry, host, port) for entry in (*_THIS_MACHINE, *self.exemptions))


def parse_exemptions(text: str) -> tuple[str, ...]:
    """A `no_proxy` list, as curl reads it. Raises `ValueError`."""
    entries = tuple(text.lower().replace(",", " ").split())
    for entry in entries:
        if entry != "*" and not _is_network(entry) and not _EXEMPTION.fullmatch(entry):
            raise ValueError(f"'{entry}' is not a name or a network. Write it like corp.example,10.0.0.0/8.")
    return entries


def _exempts(entry: str, host: str, port: int) -> bool:
    if _is_network(entry):
        return _is_network(host) and ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    if not (named := _EXEMPTION.fullmatch(entry)):
        return entry == "*"
    return f".{host}".endswith(f".{named['name']}") and int(named["port"] or port) == port


def _is_network(text: str) -> bool:
    try:
        ip_network(text.strip("[]"), strict=False)
    except ValueError:
        return False
    return True
