"""A site that says whatever bytes a test gives it, over HTTP/1 or HTTP/2."""

import asyncio
import contextlib
import socket
import struct
from itertools import count

import h2.config
import h2.connection
import h2.errors
import h2.events
import h2.exceptions
import h2.settings
from hyperframe.frame import GoAwayFrame

from orchestrator.job.target import Target

PAGE = b"<title>Fine</title><form method=post action=/orders><button>Order</button></form>"
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
WHOLE = b"Content-Length: %d\r\n\r\n%b" % (len(PAGE), PAGE)
FILLER = b"x" * 16_000
_AS_GIVEN = h2.config.H2Configuration(
    False, "utf-8", validate_outbound_headers=False, normalize_outbound_headers=False
)


async def order(session):
    """Submits `PAGE`."""
    await session.driver.click(await session.driver.locate(Target("button", "Order")))


class Server:
    """`answers` holds, by path, bytes or a coroutine function that is given a `Line` or a `Stream`.

    After `forget`, it closes each older connection at its next request.
    """

    def __init__(self, tls=None, name="odd.test"):
        self.answers = {}
        self.heads, self.lost = [], []
        self.connections = 0
        self.received = 0  # Bytes, of the bodies of HTTP/2 requests.
        self.sent = 0  # Bytes, of the answers that are functions.
        self._tls, self._kept, self._tasks = tls, set(), set()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.origin = f"{'https' if tls else 'http'}://{name}:{self._port}"

    @classmethod
    def speaking(cls, protocol, authority, name="odd.test", certified=None):
        """`plain`, `secure` or `http2`."""
        if protocol == "plain":
            return cls(None, name)
        context = authority.server(certified or name)
        context.set_alpn_protocols(["h2" if protocol == "http2" else "http/1.1"])
        return cls(context, name)

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        self.listener.close()
        for task in self._tasks:
            task.cancel()

    async def start(self):
        self.listener = await asyncio.start_server(self._accept, "127.0.0.1", self._port, ssl=self._tls)

    def forget(self):
        self._kept.clear()

    @property
    def open_connections(self):
        return sum(not writer.is_closing() for writer in self._kept)

    def asked_for(self, request):
        return sum(head.startswith(request + " ") for head in self.heads)

    def _accept(self, reader, writer):
        self._kept.add(writer)
        self.connections += 1
        is_http2 = self._tls and writer.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
        speaking = self._spawn((self._speak_http2 if is_http2 else self._speak_http1)(reader, writer))
        speaking.add_done_callback(lambda _: writer.close())

    def _spawn(self, work):
        async def until_hung_up():
            with contextlib.suppress(OSError, asyncio.IncompleteReadError, h2.exceptions.ProtocolError):
                await work

        self._tasks.add(task := asyncio.create_task(until_hung_up()))
        return task

    def _take(self, head, writer):
        (self.heads if writer in self._kept else self.lost).append(head)
        if writer not in self._kept:
            raise ConnectionResetError
        return self.answers.get(head.split()[1], HEAD + WHOLE)

    async def _speak_http1(self, reader, writer):
        while head := (await reader.readuntil(b"\r\n\r\n")).decode():
            if callable(answer := self._take(head, writer)):
                await answer(Line(self, writer, head))
                return
            writer.write(answer)

    async def _speak_http2(self, reader, writer):
        peer = h2.connection.H2Connection(_AS_GIVEN)
        peer.initiate_connection()
        heard = asyncio.Event()
        while data := await reader.read(65536):
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    asked = dict(event.headers)
                    answer = self._take(f"{asked[':method']} {asked[':path']} HTTP/2", writer)
                    stream = Stream(self, writer, peer, event.stream_id, heard)
                    self._spawn(answer(stream) if callable(answer) else stream.page())
                elif isinstance(event, h2.events.DataReceived):
                    self.received += len(event.data)
                    peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            writer.write(peer.data_to_send())
            heard.set()


class Line:
    """An HTTP/1 connection, for one answer."""

    def __init__(self, server, writer, request=""):
        self._server, self._writer, self.request = server, writer, request

    async def begin(self, headers, status=200):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        await self.send(f"HTTP/1.1 {status} Odd\r\n{lines}\r\n".encode())

    async def send(self, data, *, ends=False):
        """Whatever `ends` says, the body ends with the connection."""
        self._server.sent += len(data)
        self._writer.write(data)
        await self._writer.drain()
        await asyncio.sleep(0)

    async def repeat(self, data, times=None, pause=0):
        for _ in count() if times is None else range(times):
            await self.send(data)
            await asyncio.sleep(pause)

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self._writer.transport.abort()


class Stream(Line):
    """An HTTP/2 stream."""

    def __init__(self, server, writer, peer, number, heard):
        super().__init__(server, writer)
        self._peer, self.number, self._heard = peer, number, heard

    async def begin(self, headers, status=200):
        self._peer.send_headers(self.number, [(":status", str(status)), *headers.items()])
        await super().send(self._peer.data_to_send())

    async def send(self, data, *, ends=False):
        while self._peer.local_flow_control_window(self.number) < len(data):
            self._heard.clear()
            await self._heard.wait()
        self._peer.send_data(self.number, data, end_stream=ends)
        await super().send(self._peer.data_to_send())

    async def page(self):
        await self.begin({"content-type": "text/html"})
        await self.send(PAGE, ends=True)

    async def say_goodbye(self, last_stream):
        await super().send(self._peer.data_to_send() + GoAwayFrame(last_stream_id=last_stream).serialize())

    async def take_no_other(self):
        self._peer.update_settings({h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: 1})
        await super().send(self._peer.data_to_send())

    async def refuse(self):
        self._peer.reset_stream(self.number, h2.errors.ErrorCodes.REFUSED_STREAM)
        await super().send(self._peer.data_to_send())
