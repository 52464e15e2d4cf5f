"""A site's name: `[scheme://]host[:port]`, where the host may start with `*.`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

from proxy_addons.policy.addresses import local_refusal, parse_address
from proxy_addons.policy.errors import PolicyError, quoted
from proxy_addons.policy.urls import WEB_SCHEMES, authority, parse_url, without_credentials

_SITE = re.compile(r"(?:(?P<scheme>[^:/]*)://)?(?P<wildcard>\*\.)?(?P<host>[^/\\?#]*)(?P<rest>.*)", re.DOTALL)
_NAME = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")


@dataclass(frozen=True)
class SitePattern:
    scheme: str
    host: str
    port: int
    wildcard: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        shown = quoted(without_credentials(text))
        parts = _SITE.fullmatch(text.strip())
        assert parts  # Every group can be empty.
        scheme = WEB_SCHEMES.get((parts["scheme"] or "https").lower())
        if scheme is None:
            raise PolicyError(f"the site {shown} is not on the web: its scheme must be https or http")
        if "@" in parts["host"]:
            raise PolicyError(f"the site {shown} holds a user name: keep credentials in the vault")
        if parts["rest"] not in ("", "/"):
            raise PolicyError(f"the site {shown} has a path: list the host alone, and narrow it with `paths`")
        if "*" in parts["host"]:
            raise PolicyError(f"the site {shown} has a misplaced `*`: a wildcard is written *.example.com")

        malformed = PolicyError(f"{shown} is not a site: write [scheme://]host[:port], as in example.com")
        try:
            url = parse_url(f"{scheme}://{parts['host']}/")
        except PolicyError:
            raise malformed from None
        is_address = parse_address(url.host) is not None
        if not url.port or not (is_address or _NAME.fullmatch(url.host)):
            raise malformed
        if parts["wildcard"] and is_address:
            raise PolicyError(f"the site {shown} puts a wildcard on an IP address: list each address")
        if parts["wildcard"] and _is_public_suffix(url.host):
            raise PolicyError(
                f"the site {shown} is a wildcard over a public suffix, where anyone can have a name: "
                f"list your own, as in *.example.{url.host}"
            )
        return cls(scheme, url.host, url.port, bool(parts["wildcard"]))

    def __str__(self) -> str:
        scheme = "" if self.scheme == "https" else "http://"
        return scheme + ("*." if self.wildcard else "") + authority(self.scheme, self.host, self.port)

    @property
    def specificity(self) -> tuple[bool, int]:
        return not self.wildcard, len(self.host)

    def covers(self, host: str, port: int) -> bool:
        """Whether a canonical host and a port belong to this site, whatever the scheme."""
        return port == self.port and (host == self.host or (self.wildcard and host.endswith("." + self.host)))

    def check_reachable(self, local_ports: frozenset[int]) -> None:
        """Raise if every request to this site would be refused, so that a job hears of it when it loads."""
        if refusal := local_refusal(self.host, self.port, local_ports):
            raise PolicyError(f"the site {quoted(str(self))} cannot be listed: {refusal}")


def _is_public_suffix(host: str) -> bool:
    # Asking about a subdomain too catches the list's own wildcards, such as *.compute.amazonaws.com.
    is_public = _public_suffix_test()
    return is_public(host) or is_public(f"any.{host}")


@cache
def _public_suffix_test() -> Callable[[str], bool]:
    from publicsuffixlist import PublicSuffixList

    is_public: Callable[[str], bool] = PublicSuffixList().is_public
    return is_public
