"""Servers that work in a browser work through the gate."""

import asyncio
import contextlib
import socket

import h2.config
import h2.connection
import h2.events
import pytest

from orchestrator import open_session
from orchestrator.errors import ActionError
from proxy_addons.engine.exchange import SURELY_OPEN

PAGE = b"<title>Fine</title><form method=post action=/orders><button autofocus>Order</button></form>"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
WHOLE = b"Content-Length: %d\r\n\r\n%b" % (len(PAGE), PAGE)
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


class Server:
    """HTTP/1 byte by byte, or HTTP/2. After `forget`, it closes each older connection at its next request."""

    def __init__(self, tls=None, name="odd.test"):
        self.answers = dict(ANSWERS)
        self.heads, self.lost = [], []
        self._tls, self._kept = tls, set()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.origin = f"{'https' if tls else 'http'}://{name}:{self._port}"

    async def start(self):
        self.listener = await asyncio.start_server(self._serve, "127.0.0.1", self._port, ssl=self._tls)

    def forget(self):
        self._kept.clear()

    async def _serve(self, reader, writer):
        self._kept.add(writer)
        is_http2 = self._tls and writer.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            await (self._speak_http2 if is_http2 else self._speak_http1)(reader, writer)

    def _take(self, head, writer):
        (self.heads if writer in self._kept else self.lost).append(head)
        if writer not in self._kept:
            raise ConnectionResetError

    async def _speak_http1(self, reader, writer):
        while head := (await reader.readuntil(b"\r\n\r\n")).decode():
            self._take(head, writer)
            writer.write(self.answers.get(head.split()[1], HEAD + WHOLE))

    async def _speak_http2(self, reader, writer):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(False, "utf-8"))
        peer.initiate_connection()
        while data := await reader.read(65536):
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    asked = dict(event.headers)
                    self._take(f"{asked[':method']} {asked[':path']} HTTP/2", writer)
                    peer.send_headers(event.stream_id, [(":status", "200"), ("content-type", "text/html")])
                    peer.send_data(event.stream_id, PAGE, end_stream=True)
            writer.write(peer.data_to_send())


@pytest.fixture
async def servers(authority):
    def tls(name="odd.test", protocol="http/1.1"):
        context = authority.server(name)
        context.set_alpn_protocols([protocol])
        return context

    made = {
        "plain": Server(),
        "secure": Server(tls()),
        "http2": Server(tls(protocol="h2")),
        "final dot": Server(tls(), "odd.test."),
        "plain idn": Server(name="straße.test"),
        "secure idn": Server(tls("xn--strae-oqa.test"), "straße.test"),
    }
    for server in made.values():
        await server.start()
    yield made
    for server in made.values():
        server.listener.close()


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
            await session.driver.press("Enter")
    assert (session.outcome.status, session.outcome.writes[0].status) == ("uncertain", 500)


async def test_a_kept_connection_that_the_site_has_forgotten_loses_nothing(servers, browsing):
    async with browsing as session:
        for server in servers["plain"], servers["http2"]:
            await session.driver.navigate(server.origin)
            server.forget()
            assert (await session.driver.navigate(server.origin + "/again")).title == "Fine"

            server.forget()
            await asyncio.sleep(SURELY_OPEN)
            await session.driver.press("Enter")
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
