import asyncio
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator import open_session, run_job
from orchestrator.audit import read_audit_log
from orchestrator.audit.exchanges import exchanges_of
from orchestrator.errors import SetupError
from orchestrator.settings import load_settings
from proxy_addons.company_proxy import CompanyProxy, parse_exemptions
from proxy_addons.dialer import VettedLoop
from proxy_addons.engine.exchange import SURELY_OPEN
from proxy_addons.policy import Access, Policy, Site, SitePattern
from tests.gate.servers import Server, order
from tests.support import backstage
from tests.support.forward_proxy import PASSWORD, ForwardProxy
from tests.support.web import Website

FORM = "<form method=post action=/orders><input name=n value=1><button>Order</button></form>"


@pytest.fixture
def proxy():
    with ForwardProxy() as proxy:
        yield proxy


async def test_sites_are_reached_through_the_proxy_and_the_rules_still_hold(
    proxy, authority, make_settings, make_job
):
    with (
        Website("secure.test", authority.server("secure.test")) as secure,
        Website("plain.test") as plain,
        Website("wiki.corp.test") as exempt,
        Website("localhost") as own,
        Website("outside.test") as outside,
    ):
        live = plain.echo("/live")
        talk = f"const s = new WebSocket('{live}'); s.onopen = () => s.send('Echo');"
        talk += "s.onmessage = (m) => document.body.append(m.data)"
        plain.page("/", f"{FORM}<img src={outside.url('/pixel')}><script>{talk}</script>")
        steps = []
        for site in (secure, exempt, own):
            steps.append({"goto": site.page("/", FORM)})
        order = [{"click": {"button": "Order"}}, {"expect": {"text": "Ordered"}}]
        steps += [{"goto": secure.url()}, *order, {"goto": plain.url()}, {"expect": {"text": "Echo"}}, *order]
        for site in (secure, plain):
            site.route("POST /orders")(lambda _: "Ordered")
        rules = {
            "access": "write",
            "websockets": ["/live"],
            "allow": [{"request": "POST /orders", "fields": {"n": 1}}],
        }
        sites = {secure.origin: rules, plain.origin: rules, exempt.origin: "read", own.origin: "read"}
        settings = make_settings(upstream_proxy=proxy.url(), no_proxy=".corp.test", local=str(own.port))
        outcome = await run_job(make_job({"sites": sites, "steps": steps}), settings=settings)

    assert (outcome.status, outcome.reason) == ("succeeded", None)
    assert set(proxy.asked) == {
        f"CONNECT secure.test:{secure.port}",
        f"CONNECT plain.test:{plain.port}",
        f"GET {plain.url()}",
        f"POST {plain.url('/orders')}",
    }
    assert (len(secure.writes), len(plain.writes), len(exempt.requests), outside.connections) == (1, 1, 1, 0)
    assert not any(
        "proxy-authorization" in each.headers
        for site in (secure, plain, exempt, own)
        for each in site.requests
    )
    passed = [each for each in exchanges_of(read_audit_log(outcome.run_dir)) if each.was_let_through]
    assert {(each.parts.host, each.proxy, each.address) for each in passed} == {
        ("secure.test", f"127.0.0.1:{proxy.port}", None),
        ("plain.test", f"127.0.0.1:{proxy.port}", None),
        ("wiki.corp.test", None, "127.0.0.1"),
        ("localhost", None, "127.0.0.1"),
    }
    assert PASSWORD[:5] not in (outcome.run_dir / "audit.jsonl").read_text()


@pytest.mark.parametrize("protocol", ["secure", "http2"])
async def test_a_write_after_a_pause_takes_a_new_tunnel(proxy, authority, make_settings, make_job, protocol):
    rules = {"access": "write", "allow": [{"request": "POST /orders", "fields": "any"}]}
    async with Server.speaking(protocol, authority) as server:
        job, settings = make_job({"sites": {server.origin: rules}}), make_settings(upstream_proxy=proxy.url())
        async with open_session(job, settings=settings) as session:
            await session.driver.navigate(server.origin)
            await asyncio.sleep(SURELY_OPEN)
            await order(session)
            assert (server.connections, server.open_connections) == (2, 1)
    assert (session.outcome.status, server.asked_for("POST /orders")) == ("succeeded", 1)


@pytest.mark.parametrize("is_secure", [True, False])
@pytest.mark.parametrize(
    ("fault", "message"), [("password", "wants other credentials"), ("down", "accepts no connections")]
)
async def test_a_failing_proxy_is_named_and_never_gone_round(
    proxy, authority, make_settings, make_job, is_secure, fault, message
):
    with (
        Website("portal.test", authority.server("portal.test") if is_secure else None) as site,
        socket.socket() as unused,
    ):
        unused.bind(("127.0.0.1", 0))
        url = proxy.url("a wrong password") if fault == "password" else f"127.0.0.1:{unused.getsockname()[1]}"
        job = make_job({"sites": {site.origin: "read"}, "steps": [{"goto": site.page("/", "Hello")}]})
        outcome = await run_job(job, settings=make_settings(upstream_proxy=url))
    assert (outcome.status, site.connections) == ("failed", 0)
    assert ("status 407" if fault == "password" and not is_secure else message) in outcome.reason


async def test_a_page_cannot_read_the_credentials_in_the_proxys_error(proxy, site, make_settings, make_job):
    settings = make_settings(upstream_proxy=proxy.url())
    async with open_session(make_job({"sites": {site.origin: "read"}}), settings=settings) as session:
        await session.driver.navigate(site.page("/", "Hello"))
        quoted = await backstage.evaluate(session, "fetch('/proxy-error').then((answer) => answer.text())")
    assert "proxy-authorization: Basic " in quoted
    assert settings.proxy.token not in quoted


def test_names_are_vetted_as_far_as_this_machine_knows_them(monkeypatch):
    def look_up(name, port, *_):
        if name != b"inside.example.com":
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(0, 0, 0, "", ("10.0.0.5", port))]

    async def attempts(loop):
        assert (await loop.vet(policy, "inside.example.com", 443)).cause == "address"
        assert (await loop.vet(policy, "unlisted.example.org", 443)).cause == "unlisted"
        assert await loop.vet(policy, "www.example.com", 443) is None
        assert (await loop.vet(policy, "127.0.0.1", 3128)).cause == "local"  # The proxy itself is no site.
        with pytest.raises(PermissionError):
            await loop.getaddrinfo("www.example.com", 443)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    policy = Policy((Site(SitePattern.parse("*.example.com"), Access.READ),))
    with asyncio.Runner(loop_factory=lambda: VettedLoop(CompanyProxy.parse("127.0.0.1:3128"))) as runner:
        runner.run(attempts(runner.get_loop()))


@pytest.mark.parametrize(
    ("exemptions", "host", "is_served"),
    [
        ("corp.example", "a.b.corp.example", False),
        ("x, *.Corp.Example", "corp.example", False),
        ("corp.example", "notcorp.example", True),
        ("corp.example:8443", "corp.example", True),
        ("10.0.0.0/8 fd00::/8", "10.1.2.3", False),
        ("10.0.0.0/8,[fd00::1]", "fd00::1", False),
        ("10.0.0.0/8", "11.1.2.3", True),
        ("*", "example.com", False),
        ("", "app.localhost", False),
    ],
)
def test_no_proxy(exemptions, host, is_served):
    assert (
        load_settings(upstream_proxy="proxy:3128", no_proxy=exemptions).proxy.serves(host, 443) is is_served
    )


@pytest.mark.parametrize(
    "url", ["socks5://me:hunter2@proxy:1080", "http://me:hunter2/x@proxy", "http://me:hunter2@proxy:x"]
)
def test_a_bad_proxy_is_explained_without_its_password(url):
    with pytest.raises(SetupError, match="CORDON_UPSTREAM_PROXY") as refusal:
        load_settings(upstream_proxy=url)
    assert "hunter2" not in str(refusal.value)


@given(st.text("ab1.:/@[]*%, #", max_size=16))
def test_the_parsers_answer_or_refuse(text):
    try:
        proxy = (
            CompanyProxy.parse("proxy:1", parse_exemptions(text)) if "," in text else CompanyProxy.parse(text)
        )
    except ValueError as error:
        assert "rite it like" in str(error) or "only an http" in str(error)
    else:
        assert not proxy.serves("localhost", 80)
        assert proxy.serves("example.com", 443) is ("*" not in proxy.exemptions)
