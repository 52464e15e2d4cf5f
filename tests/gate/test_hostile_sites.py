"""A site that drips, resets, loops or never stops costs one request, and not the run or the gate's memory."""

import asyncio
import base64
import hashlib
import re
import struct
import zlib

import psutil
import pytest

from orchestrator import open_session, run_job
from orchestrator.audit import Archive
from orchestrator.audit.verification import verify
from orchestrator.errors import ActionError
from proxy_addons.engine.exchange import MAX_WEBSOCKET_MESSAGE
from proxy_addons.engine.http1 import MAX_HEAD
from proxy_addons.messages import Protect
from tests.gate.servers import FILLER, HEAD, WHOLE, Server, order

MB = 10**6
ONCE = {"allow": [{"request": "POST /orders", "fields": "any"}]}


def endless(start, piece, pause=0):
    async def answer(line):
        await line.send(start)
        await line.repeat(piece, pause=pause)

    return answer


def endless_body(content_type, piece=FILLER, pause=0, **headers):
    async def answer(line):
        await line.begin({"content-type": content_type, **headers})
        await line.repeat(piece, pause=pause)

    return answer


async def resets(line):
    line.reset()


def redirect(status, path):
    return b"HTTP/1.1 %d Again\r\nLocation: %b\r\nContent-Length: 0\r\n\r\n" % (status, path)


def page(script):
    async def answer(line):
        await line.begin({"content-type": "text/html"})
        text = f"<title>Fine</title><body><script type=module>{script}</script>".encode()
        await line.send(text, ends=True)

    return answer


async def accept_websocket(line):
    key = re.search(r"(?i)sec-websocket-key: (\S+)", line.request)[1] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
    await line.begin({"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}, 101)


@pytest.fixture
def visit(make_job, settings):
    def visit(*servers, **rules):
        sites = {server.origin: {"access": "write", **rules} for server in servers}
        return open_session(make_job({"sites": sites}), settings=settings)

    return visit


def gate_memory(session):
    return psutil.Process(session._sandbox._gate_pid).memory_info().rss


async def test_a_page_that_never_arrives_fails_and_the_next_one_opens(authority, visit):
    failures = {
        "/headers": (endless(HEAD, b"X: " + FILLER + b"\r\n"), "headers of its answer are over 256 KiB"),
        "/one-header": (endless(HEAD, FILLER), "headers of its answer are over 256 KiB"),
        "/unasked-upgrade": (b"HTTP/1.1 101 Odd\r\nUpgrade: websocket\r\n\r\n", "no final status"),
        "/reset": (resets, "closed"),
        "/loop": (redirect(302, b"/loop"), "did not open"),
    }
    almost = HEAD + b"X: %b\r\n" % FILLER * (MAX_HEAD // len(FILLER) - 1) + WHOLE
    async with Server() as plain, Server.speaking("secure", authority) as secure, visit(plain, secure) as run:
        for server in plain, secure:
            for path, (server.answers[path], reason) in failures.items():
                with pytest.raises(ActionError, match=reason):
                    await run.driver.navigate(server.origin + path)
            server.answers["/almost"] = almost
            assert (await run.driver.navigate(server.origin + "/almost")).title == "Fine"
            assert server.sent < 50 * MB


@pytest.mark.parametrize("protocol", ["plain", "secure", "http2"])
async def test_a_body_comes_no_faster_than_the_page_reads_it(authority, visit, protocol):
    script = """const body = (await fetch('/flood', {cache: 'no-store'})).body.getReader();
    document.body.append('begun');
    await new Promise((resolve) => (onkeydown = resolve));
    document.body.append(await (await fetch('/beside')).text());
    for (let size = 0; size < 40e6; ) size += (await body.read()).value.length;
    document.body.append('read on');"""
    async with Server.speaking(protocol, authority) as server, visit(server) as run:
        flood = endless_body("text/plain", **{"cache-control": "no-store"})  # Or Chromium would read ahead.
        server.answers = {"/page": page(script), "/flood": flood}
        await run.driver.navigate(server.origin + "/page")
        before = 0
        while before != (before := server.sent) or before < MB:
            assert before < 100 * MB
            await asyncio.sleep(0.3)
        await run.driver.press("a")
        while not await run.driver.has_text("read on", wait=True):
            assert server.sent > before
            before = server.sent
        assert gate_memory(run) < 120 * MB


async def test_a_body_inflates_no_faster_than_the_page_reads_it(authority, visit):
    packer = zlib.compressobj(wbits=31)
    first, piece = (packer.compress(bytes(15 * MB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))

    def bomb(pieces):
        async def answer(stream):
            await stream.begin({"content-encoding": "gzip", "cache-control": "no-store"})
            await stream.send(first)
            await stream.repeat(piece, pieces - 1)
            await stream.send(b"", ends=True)

        return answer

    script = """const open = (path) => fetch(path, {cache: 'no-store'});
    await (await open('/huge')).body.cancel();
    window.unread = await open('/huge');
    document.body.append(`${(await (await open('/large')).arrayBuffer()).byteLength} bytes`);"""
    async with Server.speaking("http2", authority) as server, visit(server) as run:
        await run.oversight.tell_gate(Protect(server.origin, ["correct horse 9"]))
        server.answers = {"/page": page(script), "/huge": bomb(100), "/large": bomb(2)}
        await run.driver.navigate(server.origin + "/page")
        assert any([await run.driver.has_text(f"{30 * MB} bytes", wait=True) for _ in range(4)])
        assert gate_memory(run) < 120 * MB


async def test_a_websocket_message_has_a_limit(visit):
    def message(size):
        async def answer(line):
            await accept_websocket(line)
            await line.send(struct.pack(">BBQ", 0x82, 127, size))
            await line.repeat(FILLER, size // len(FILLER))
            await asyncio.Event().wait()

        return answer

    script = """for (const path of ['/large', '/endless']) {
      const socket = new WebSocket(path);
      socket.onmessage = ({data}) => document.body.append(`${path} brought ${data.size}.`);
      socket.onclose = () => document.body.append(`${path} closed.`);
    }"""
    large = MAX_WEBSOCKET_MESSAGE - len(FILLER)
    async with Server() as server, visit(server, websockets=["/*"]) as run:
        server.answers = {"/page": page(script), "/large": message(large), "/endless": message(10**15)}
        await run.driver.navigate(server.origin + "/page")
        for text in f"/large brought {large}.", "/endless closed.":
            assert any([await run.driver.has_text(text, wait=True) for _ in range(4)])
        assert server.sent < 3 * MAX_WEBSOCKET_MESSAGE


@pytest.mark.parametrize(
    ("answer", "status", "states"),
    [
        (endless(HEAD, FILLER), "uncertain", ["uncertain"]),
        (endless(HEAD, b"x", pause=0.05), "uncertain", ["uncertain"]),
        (endless(b"", b"HTTP/1.1 102 Processing\r\n\r\n", pause=0.001), "uncertain", ["uncertain"]),
        (resets, "uncertain", ["uncertain"]),
        (b"HTTP/1.1 000 Odd\r\n" + WHOLE, "uncertain", ["uncertain"]),
        (redirect(307, b"/orders"), "needs_human", ["answered", "held"]),
    ],
    ids=["endless head", "dripping head", "endless interim answers", "reset", "no status", "loop"],
)
async def test_a_write_is_sent_once(authority, make_job, settings, monkeypatch, answer, status, states):
    monkeypatch.setattr("orchestrator.approval.desk.ANSWER_WAIT", 1)
    async with Server.speaking("secure", authority) as server:
        server.answers["/orders"] = answer
        sites = {server.origin: {"access": "write", **ONCE}}
        job = {"sites": sites, "start": server.origin, "steps": [{"click": {"button": "Order"}}]}
        outcome = await run_job(make_job(job), settings=settings)
    assert (outcome.status, [write.state for write in outcome.writes]) == (status, states)
    assert server.asked_for("POST /orders") == 1
    assert [found.state for found in verify(Archive(settings), [outcome.run_id], None, ())] == ["intact"]


async def test_a_write_is_answered_after_a_goaway_that_covers_it(authority, visit, monkeypatch):
    async def leaves_politely(stream):
        await stream.say_goodbye(last_stream=stream.number)
        while server.received < MB:  # More than it may be sent at once.
            await asyncio.sleep(0.01)
        await stream.page()

    monkeypatch.setattr("orchestrator.approval.desk.ANSWER_WAIT", 10)
    html = "<form method=post action=/orders><input type=hidden name=n><button>Order</button></form>"
    script = f"document.body.innerHTML = '{html}'; document.forms[0].n.value = 'x'.repeat({MB})"
    async with Server.speaking("http2", authority) as server, visit(server, **ONCE) as run:
        server.answers = {"/": page(script), "/orders": leaves_politely}
        await run.driver.navigate(server.origin)
        await order(run)
        assert (await run.driver.navigate(server.origin + "/next")).title == "Fine"
    assert (run.outcome.status, server.asked_for("POST /orders")) == ("succeeded", 1)


@pytest.mark.parametrize("turn_away", [lambda s: s.say_goodbye(max(s.number - 2, 0)), lambda s: s.refuse()])
async def test_a_read_that_is_turned_away_goes_again_and_a_write_does_not(authority, visit, turn_away):
    async with Server.speaking("http2", authority) as server, visit(server, **ONCE) as run:
        server.answers["/orders"] = server.answers["/never"] = turn_away
        server.answers["/busy"] = lambda s: turn_away(s) if server.asked_for("GET /busy") == 1 else s.page()
        with pytest.raises(ActionError, match="turned it away"):
            await run.driver.navigate(server.origin + "/never")
        assert (await run.driver.navigate(server.origin + "/busy")).title == "Fine"
        with pytest.raises(ActionError, match="says that it did not process it"):
            await order(run)
    assert (run.outcome.status, server.asked_for("POST /orders")) == ("uncertain", 1)


async def test_a_write_that_was_still_waiting_for_a_stream_is_unsent(authority, visit):
    is_full = asyncio.Event()

    async def hogs(stream):
        await stream.take_no_other()
        is_full.set()
        while not any(case.write.state == "sending" for case in run.traffic.desk.cases):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)  # For the gate to hear the ruling.
        await stream.say_goodbye(last_stream=stream.number)

    async with Server.speaking("http2", authority) as server, visit(server, **ONCE) as run:
        html = "<form method=post action=/orders><button>Order</button></form>"
        server.answers = {"/": page(f"document.body.innerHTML = '{html}'; fetch('/hog')"), "/hog": hogs}
        await run.driver.navigate(server.origin)
        await is_full.wait()
        with pytest.raises(ActionError, match="closed the connection before its turn"):
            await order(run)
    assert ([write.state for write in run.outcome.writes], server.asked_for("POST /orders")) == (
        ["unsent"],
        0,
    )


async def test_a_password_is_masked_in_odd_codings_and_in_a_websockets_last_words(visit):
    password = b"correct horse 9"

    def coded(coding, bits):
        body = zlib.compress(b"said " + password, wbits=bits)
        return HEAD + b"Content-Encoding: %b\r\nContent-Length: %d\r\n\r\n%b" % (coding, len(body), body)

    async def closes(line):
        await accept_websocket(line)
        await line.send(struct.pack(">BBH", 0x88, 2 + len(password), 4000) + password)

    script = """for (const path of ['/raw', '/listed'])
      document.body.append(`${path} ${await (await fetch(path)).text()} `);
    new WebSocket('/socket').onclose = ({reason}) => document.body.append(`closed with ${reason}`);"""
    async with Server() as server, visit(server, websockets=["/*"]) as run:
        await run.oversight.tell_gate(Protect(server.origin, [password.decode()]))
        server.answers = {"/raw": coded(b"deflate", -15), "/listed": coded(b"gzip, identity", 31)}
        server.answers |= {"/page": page(script), "/socket": closes}
        await run.driver.navigate(server.origin + "/page")
        for start in "/raw said", "/listed said", "closed with":
            assert await run.driver.has_text(f"{start} [masked]*******", wait=True)


async def test_odd_hosts_are_served_or_listed_as_blocked(authority, make_job, settings):
    malformed = ["a$b.odd.test", "x" * 64 + ".odd.test", "a..odd.test"]
    async with Server() as plain, Server.speaking("secure", authority, certified="*.odd.test") as secure:
        servers = {server: server.origin.replace("odd.test", "{}") for server in (plain, secure)}
        job = make_job({"sites": {origin.format("*.odd.test"): "read" for origin in servers.values()}})
        async with open_session(job, settings=settings) as run:
            for server, origin in servers.items():
                urls = [origin.format(host) for host in (*malformed, "-x.odd.test", "x_.odd.test")]
                fetches = f"await Promise.allSettled({urls}.map((url) => fetch(url, {{mode: 'no-cors'}})));"
                server.answers["/page"] = page(fetches + "document.body.append('tried')")
                await run.driver.navigate(origin.format("www.odd.test") + "/page")
                assert await run.driver.has_text("tried", wait=True)
    assert run.outcome.status == "succeeded"
    refused = {origin.format(host) + "/" for host in malformed for origin in servers.values()}
    refused.add(servers[secure].format("-x.odd.test") + "/")
    assert {blocked.url for blocked in run.outcome.blocked} == refused
    assert plain.asked_for("GET /") == 2
