"""Nothing here is dialled: the policy is asked about addresses as text."""

from ipaddress import IPv4Address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import Cause, Policy, PolicyError
from tests.support.policies import site

EVERYWHERE = (ip_network("0.0.0.0/0"), ip_network("::/0"))
NEVER = [
    *("127.0.0.1", "127.255.0.9", "0.0.0.0", "0.1.2.3", "169.254.169.254", "169.254.170.2", "224.0.0.1"),
    *(
        "255.255.255.255",
        "100.100.100.200",
        "168.63.129.16",
        "192.0.0.192",
        "::",
        "::1",
        "fe80::1",
        "ff02::1",
    ),
    *("::ffff:127.0.0.1", "::ffff:a9fe:a9fe", "::7f00:1", "::ffff:0:7f00:1", "64:ff9b::7f00:1"),
    *("64:ff9b::a9fe:a9fe", "64:ff9b:1::1", "2002:7f00:1::", "2001:0:1::1", "fd00:ec2::254", "fd20:ce::254"),
]
PRIVATE = [
    "10.0.0.1",
    "172.31.255.255",
    "192.168.1.1",
    "100.64.0.1",
    "fd12::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
]
PUBLIC = ["93.184.216.34", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::5db8:d822"]


@pytest.mark.parametrize("address", NEVER)
def test_no_job_can_open_a_local_address(address):
    literal = f"[{address}]" if ":" in address else address
    policy = Policy((site("a.example", addresses=EVERYWHERE), site(literal, addresses=EVERYWHERE)))
    assert policy.decide_address("a.example", 443, address).cause is Cause.LOCAL
    assert policy.decide_connection(address, 443).cause is Cause.LOCAL
    assert policy.decide_navigation(f"https://{literal}/").cause is Cause.LOCAL


@pytest.mark.parametrize(
    "host",
    [
        "localhost",
        "LOCALHOST.",
        "a.b.localhost",
        "2130706433",
        "0177.1",
        "127.1",
        "0",
        "metadata.google.internal",
    ],
)
def test_no_job_can_list_a_local_name(host):
    assert Policy((site(host),)).decide_navigation(f"https://{host}/").cause is Cause.LOCAL


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_needs_addresses(address):
    refusal = Policy((site("a.example"),)).decide_address("a.example", 443, address)
    assert refusal.cause is Cause.ADDRESS
    suggested = ip_network(refusal.reason.split('"')[1])
    opened = Policy((site("a.example", addresses=[suggested]), site("b.example")))
    assert opened.decide_address("a.example", 443, address).allowed
    assert not opened.decide_address("a.example", 443, "10.9.9.9").allowed
    assert not opened.decide_address("b.example", 443, address).allowed


@pytest.mark.parametrize("address", PUBLIC)
def test_a_public_address_needs_only_a_listed_site(address):
    policy = Policy((site("a.example"),))
    assert policy.decide_address("a.example", 443, address).allowed
    assert policy.decide_address("a.example", 444, address).cause is Cause.UNLISTED
    assert policy.decide_address("b.example", 443, address).cause is Cause.UNLISTED


def test_a_private_literal_lists_itself():
    policy = Policy((site("http://10.1.2.3"),))
    assert policy.decide_address("10.1.2.3", 80, "10.1.2.3").allowed
    assert not policy.decide_address("10.1.2.3", 80, "10.1.2.4").allowed


def test_a_scope_or_a_name_is_no_way_round():
    policy = Policy((site("a.example", addresses=EVERYWHERE),))
    assert policy.decide_address("a.example", 443, "fe80::1%eth0").cause is Cause.LOCAL
    assert policy.decide_address("a.example", 443, "localhost").cause is Cause.MALFORMED


def test_the_operator_can_point_a_listed_name_at_one_address():
    policy = Policy((site("portal.test"), site("a.example")), {"*.test": "127.0.0.1", "IdP.Test.": "::1"})
    hosts = ("Portal.test.", "a.b.test", "idp.test", "contest", "not a host")
    assert list(map(policy.pinned_address, hosts)) == ["127.0.0.1", "127.0.0.1", "::1", None, None]
    assert policy.decide_address("portal.test", 443, "127.0.0.1").allowed
    assert not policy.decide_address("portal.test", 443, "127.0.0.2").allowed
    assert not policy.decide_address("a.example", 443, "127.0.0.1").allowed
    assert policy.decide_address("idp.test", 443, "::1").cause is Cause.UNLISTED
    with pytest.raises(PolicyError, match="give an IP address"):
        Policy((), {"portal.test": "localhost"})


def test_a_local_port_needs_both_the_operator_and_the_job():
    sites = (site("http://localhost:5173"), site("http://localhost:22"), site("http://a.example:5173"))
    policy = Policy(sites, local_ports=frozenset({5173, 8000}))
    assert policy.decide_navigation("http://localhost:5173/").allowed
    assert policy.decide_address("localhost", 5173, "::1").allowed
    assert not policy.decide_address("localhost", 5173, "93.184.216.34").allowed
    assert policy.decide_connection("localhost", 22).cause is Cause.LOCAL
    assert policy.decide_connection("localhost", 8000).cause is Cause.UNLISTED
    assert policy.decide_address("a.example", 5173, "127.0.0.1").cause is Cause.LOCAL


@given(st.ip_addresses(v=4) | st.sampled_from(NEVER[:11]).map(IPv4Address))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    policy = Policy((site("a.example"),))
    spellings = (str(address), f"::ffff:{address}", f"64:ff9b::{address}")
    assert len({policy.decide_address("a.example", 443, spelling) for spelling in spellings}) == 1
