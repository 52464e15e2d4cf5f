"""Private and metadata addresses appear here only as answers to look-ups. Nothing dials them."""

import asyncio
import socket
from collections import defaultdict

import pytest

from proxy_addons.dialer import VettedLoop
from proxy_addons.policy import Access, Policy, Site, SitePattern

POLICY = Policy((Site(SitePattern.parse("*.example.com"), Access.READ),))


@pytest.fixture
def loop():
    loop = VettedLoop()
    yield loop
    loop.close()


@pytest.fixture
def dns(monkeypatch):
    """Names to their addresses. A name that was looked up is a key."""
    answers = defaultdict(lambda: ["93.184.216.34"])
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda name, port, *_: [(0, 0, 0, "", (a, port)) for a in answers[name.decode()]],
    )
    return answers


def test_an_unlisted_name_is_never_looked_up(loop, dns):
    assert loop.run_until_complete(loop.vet(POLICY, "secret.elsewhere.net", 443)).cause == "unlisted"
    assert loop.run_until_complete(loop.vet(POLICY, "www.example.com", 443)) is None
    assert list(dns) == ["www.example.com"]


@pytest.mark.parametrize("address", ["127.0.0.1", "10.0.0.5", "169.254.169.254", "::ffff:127.0.0.1"])
def test_one_bad_address_among_good_ones_refuses_the_name(loop, dns, address):
    dns["www.example.com"].append(address)
    assert not loop.run_until_complete(loop.vet(POLICY, "www.example.com", 443)).allowed
    with pytest.raises(PermissionError):
        loop.run_until_complete(loop.getaddrinfo("www.example.com", 443))


def test_a_name_cannot_be_pointed_elsewhere_once_vetted(loop, dns):
    loop.run_until_complete(loop.vet(POLICY, "www.example.com", 443))
    dns["www.example.com"] = ["127.0.0.1"]
    loop.run_until_complete(loop.vet(POLICY, "www.example.com", 443))
    (entry,) = loop.run_until_complete(loop.getaddrinfo("www.example.com", 443))
    assert entry[4] == ("93.184.216.34", 443)


def test_an_ip_literal_is_dialled_only_once_vetted(loop, site):
    async def dial():
        _, writer = await asyncio.open_connection("127.0.0.1", site.port)
        writer.close()

    with pytest.raises(PermissionError):
        loop.run_until_complete(dial())
    assert site.connections == 0

    opened = Policy(
        (Site(SitePattern.parse(f"http://127.0.0.1:{site.port}"), Access.READ),), {}, frozenset({site.port})
    )
    assert loop.run_until_complete(loop.vet(opened, "127.0.0.1", site.port)) is None
    loop.run_until_complete(dial())
