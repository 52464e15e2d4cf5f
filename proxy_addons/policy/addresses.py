"""Which hosts and addresses a job can reach.

The tables are explicit because `ipaddress.is_global` accepts NAT64, 6to4 and multicast.
"""

from enum import Enum, auto
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

type Address = IPv4Address | IPv6Address
type Network = IPv4Network | IPv6Network


class Reach(Enum):
    PUBLIC = auto()
    PRIVATE = auto()  # A job can open it, with `addresses`.
    LOOPBACK = auto()  # Only the operator can.
    FORBIDDEN = auto()


# The first match wins, so metadata services come before the private ranges that they sit in.
_RANGES = tuple(
    (ip_network(network), reach)
    for network, reach in (
        ("127.0.0.0/8", Reach.LOOPBACK),
        ("::1/128", Reach.LOOPBACK),
        ("0.0.0.0/8", Reach.FORBIDDEN),  # Unspecified: Linux takes it for this machine.
        ("169.254.0.0/16", Reach.FORBIDDEN),  # Link-local, with most clouds' metadata.
        ("100.100.100.200/32", Reach.FORBIDDEN),  # Alibaba Cloud metadata.
        ("168.63.129.16/32", Reach.FORBIDDEN),  # Azure's host agent.
        ("192.0.0.0/24", Reach.FORBIDDEN),  # Protocol assignments, with Oracle Cloud's older metadata.
        ("192.88.99.0/24", Reach.FORBIDDEN),  # 6to4 relays.
        ("224.0.0.0/3", Reach.FORBIDDEN),  # Multicast, reserved and broadcast.
        ("fd00:ec2::/32", Reach.FORBIDDEN),  # AWS metadata.
        ("fd20:ce::254/128", Reach.FORBIDDEN),  # Google Cloud metadata.
        ("fd00:c1::a9fe:a9fe/128", Reach.FORBIDDEN),  # Oracle Cloud metadata.
        ("fd00:a9fe:a9fe::1/128", Reach.FORBIDDEN),  # Akamai Cloud metadata.
        ("fd00:42::42/128", Reach.FORBIDDEN),  # Scaleway metadata.
        ("2001::/32", Reach.FORBIDDEN),  # Teredo: a tunnel to any IPv4 address.
        ("2002::/16", Reach.FORBIDDEN),  # 6to4: the same.
        ("10.0.0.0/8", Reach.PRIVATE),
        ("172.16.0.0/12", Reach.PRIVATE),
        ("192.168.0.0/16", Reach.PRIVATE),
        ("100.64.0.0/10", Reach.PRIVATE),  # Carrier-grade NAT, and many VPNs.
        ("198.18.0.0/15", Reach.PRIVATE),  # Benchmarking.
        ("192.0.2.0/24", Reach.PRIVATE),  # Documentation, as are the next four.
        ("198.51.100.0/24", Reach.PRIVATE),
        ("203.0.113.0/24", Reach.PRIVATE),
        ("2001:db8::/32", Reach.PRIVATE),
        ("3fff::/20", Reach.PRIVATE),
        ("fc00::/7", Reach.PRIVATE),
        ("fec0::/10", Reach.PRIVATE),
        ("0.0.0.0/0", Reach.PUBLIC),
        ("2000::/3", Reach.PUBLIC),
        ("::/0", Reach.FORBIDDEN),  # Unspecified, link-local, multicast, IPv4-compatible, local NAT64.
    )
)
_NAT64 = IPv6Network("64:ff9b::/96")

_LOOPBACK_NAMES = frozenset({"localhost", "localhost.localdomain", "ip6-localhost", "ip6-loopback"})
_METADATA_NAMES = frozenset(
    {"metadata", "metadata.google.internal", "metadata.goog", "instance-data", "instance-data.ec2.internal"}
)


def parse_address(text: str) -> Address | None:
    """The address that a packet for `text` ends up at, or None if `text` is not an IP address."""
    try:
        address = ip_address(text.strip("[]").partition("%")[0])
    except ValueError:
        return None
    if isinstance(address, IPv6Address) and (address.ipv4_mapped is not None or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def address_reach(address: Address) -> Reach:
    return next(reach for network, reach in _RANGES if address in network)


@lru_cache(maxsize=1024)
def host_reach(host: str) -> Reach:
    """What a canonical host's spelling tells. A name that passes still needs its addresses vetted."""
    if (address := parse_address(host)) is not None:
        return address_reach(address)
    if host in _LOOPBACK_NAMES or host.endswith(".localhost"):
        return Reach.LOOPBACK
    return Reach.FORBIDDEN if host in _METADATA_NAMES else Reach.PUBLIC


def local_refusal(host: str, port: int, local_ports: frozenset[int]) -> str | None:
    """Why no job can reach this host, if none can."""
    reach = host_reach(host)
    if reach is Reach.FORBIDDEN:
        return f"{host} is a link-local, metadata or reserved address, which no job can reach"
    if reach is Reach.LOOPBACK and port not in local_ports:
        return f"{host} is this machine (localhost), which only the operator can open, with `--local {port}`"
    return None
