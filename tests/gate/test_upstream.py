"""Servers that work in a browser work through the gate."""

import asyncio
import contextlib

import pytest

from orchestrator import open_session
from orchestrator.errors import ActionError
from proxy_addons.engine.exchange import SURELY_OPEN
from tests.gate.servers import HEAD, PAGE, WHOLE, Server, order

CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n" % (len(PAGE), PAGE)
HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\n\r\n"
ANSWERS = {
    "/hints": HINTS + HEAD + WHOLE,
    "/continue": b"HTTP/1.1 100 Continue\r\n\r\n" + HEAD + WHOLE,
    "/bad-headers": HEAD + b"Pragma : no-cache\r\ngarbage\r\nLink: a,\r\n b\r\n" + WHOLE,
    "/two-lengths": HEAD + b"Content-Length: %d\r\n" % len(PAGE) + WHOLE,
    "/length-and-chunks": HEAD + b"Content-Length: 5\r\n" + CHUNKS + b"\r\n",
    "/trailers": HEAD + CHUNKS + b"Server-Timing: db\r\n\r\n",
}


@pytest.fixture
async def servers(authority):
    made = {
        **{protocol: Server.speaking(protocol, authority) for protocol in ("plain", "secure", "http2")},
        "final dot": Server.speaking("secure", authority, "odd.test.", certified="odd.test"),
        "plain idn": Server(name="straße.test"),
        "secure idn": Server.speaking("secure", authority, "straße.test", certified="xn--strae-oqa.test"),
    }
    async with contextlib.AsyncExitStack() as stack:
        for server in made.values():
            server.answers.update(ANSWERS)
            await stack.enter_async_context(server)
        yield made


@pytest.fixture
def browsing(servers, make_job, settings):
    async def yes(_):
        return True

    job = make_job({"sites": {server.origin: "write" for server in servers.values()}})
    return open_session(job, settings=settings, confirm=yes)


async def test_pages_open_whatever_their_heads_and_names(servers, browsing):
    async with browsing as session:
        for server in servers.values():
            for path in ANSWERS:
                arrival = await session.driver.navigate(server.origin + path)
                assert arrival.title == "Fine", arrival
            assert not any("proxy-connection" in head.lower() for head in server.heads)


async def test_an_interim_answer_is_not_a_writes_answer(servers, browsing):
    server = servers["secure"]
    server.answers["/orders"] = HINTS + b"HTTP/1.1 500 Oops\r\n" + WHOLE
    async with browsing as session:
        await session.driver.navigate(server.origin)
        with pytest.raises(ActionError, match="outcome is unknown"):
            await order(session)
    assert (session.outcome.status, session.outcome.writes[0].status) == ("uncertain", 500)


async def test_a_kept_connection_that_the_site_has_forgotten_loses_nothing(servers, browsing):
    async with browsing as session:
        for server in servers["plain"], servers["http2"]:
            await session.driver.navigate(server.origin)
            server.forget()
            assert (await session.driver.navigate(server.origin + "/again")).title == "Fine"

            server.forget()
            await asyncio.sleep(SURELY_OPEN)
            await order(session)
            assert [head.split()[1] for head in server.lost] == ["/again"]
            assert sum(head.startswith("POST") for head in server.heads) == 1
    assert session.outcome.status == "succeeded"


async def test_a_site_that_was_down_for_a_moment_is_tried_again(servers, browsing):
    server = servers["secure"]
    server.listener.close()
    async with browsing as session:
        with pytest.raises(ActionError, match="nothing accepts connections"):
            await session.driver.navigate(server.origin)
        await server.start()
        assert (await session.driver.navigate(server.origin)).title == "Fine"
