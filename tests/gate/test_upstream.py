"""Servers that work in a browser work through the gate."""

import asyncio
import contextlib
import gzip

import pytest

from orchestrator import open_session
from orchestrator.errors import ActionError
from proxy_addons.engine.exchange import SURELY_OPEN
from proxy_addons.messages import Protect
from tests.gate.servers import HEAD, PAGE, WHOLE, Server, order
from tests.support import backstage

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


async def test_masking_costs_no_connection(servers, browsing):
    body = gzip.compress(PAGE)
    packed = HEAD + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    async with browsing as session:
        for server in servers["plain"], servers["secure"]:
            await session.oversight.tell_gate(Protect(server.origin, ["correct horse 9"]))
            server.answers["/packed"] = packed
            for _ in range(3):
                assert (await session.driver.navigate(server.origin + "/packed")).title == "Fine"
            assert server.connections == 1


async def test_an_http2_sites_untidy_headers_are_left_to_the_browser(servers, browsing):
    async def untidy(stream):
        await stream.begin({"content-type": "text/html", "x-policy": "a; ", "connection": "keep-alive"})
        await stream.send(PAGE, ends=True)

    servers["http2"].answers["/untidy"] = untidy
    async with browsing as session:
        assert (await session.driver.navigate(servers["http2"].origin + "/untidy")).title == "Fine"


async def test_a_body_without_a_length_is_whole_at_a_close_and_not_at_a_reset(servers, browsing):
    async def closes(line):
        await line.send(HEAD + b"\r\nfirst half")

    async def resets(line):
        await closes(line)
        await asyncio.sleep(0.1)
        line.reset()

    read = "fetch('{}').then((answer) => answer.text()).catch(() => 'failed')"
    async with browsing as session:
        for server in servers["plain"], servers["secure"]:
            server.answers |= {"/closes": closes, "/resets": resets}
            await session.driver.navigate(server.origin)
            assert await backstage.evaluate(session, read.format("/closes")) == "first half"
            assert await backstage.evaluate(session, read.format("/resets")) == "failed"


async def test_five_event_streams_leave_room_for_a_request(servers, browsing):
    async def stays_open(line):
        await line.begin({"content-type": "text/event-stream", "cache-control": "no-store"})
        await asyncio.Event().wait()

    server = servers["secure"]
    server.answers["/events"] = stays_open
    opened = "new Promise((resolve) => (new EventSource('/events').onopen = resolve))"
    async with browsing as session:
        await session.driver.navigate(server.origin)
        await backstage.evaluate(session, f"Promise.all([1, 2, 3, 4, 5].map(() => {opened})).then(() => 0)")
        sixth = "fetch('/', {signal: AbortSignal.timeout(5000)}).then((answer) => answer.status)"
        assert await backstage.evaluate(session, sixth) == 200
