"""The host's two ways into the container: Playwright's WebSocket for DevTools, and a socket for files."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable

from wsproto import ConnectionType, WSConnection
from wsproto.events import AcceptConnection, CloseConnection, Request, TextMessage

from proxy_addons import cdp_filter
from proxy_addons.link import Link
from proxy_addons.messages import Decided
from proxy_addons.policy import Policy
from proxy_addons.wire import Wire, WireStream
from sandbox_image import framing


class DevToolsBridge:
    """Serves one client, through the filter."""

    def __init__(self, wire: Wire, policy: Callable[[], Policy], host: Link) -> None:
        self._browser = wire.open(framing.CDP_LABEL)
        self._policy = policy
        self._host = host
        self._socket = WSConnection(ConnectionType.SERVER)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async with asyncio.TaskGroup() as tasks:
            parts: list[str] = []
            while data := await reader.read(framing.MAX_FRAME):
                self._socket.receive_data(data)
                for event in self._socket.events():
                    if isinstance(event, Request):
                        writer.write(self._socket.send(AcceptConnection()))
                        tasks.create_task(self._pass_messages(writer))
                    elif isinstance(event, CloseConnection):
                        raise ConnectionError("Playwright disconnected")
                    elif isinstance(event, TextMessage):
                        parts.append(event.data)
                        if event.message_finished:
                            await self._pass_command("".join(parts), writer)
                            parts.clear()
                await self._browser.drain()
            raise ConnectionError("Playwright disconnected")

    async def _pass_command(self, text: str, writer: asyncio.StreamWriter) -> None:
        checked = cdp_filter.check_command(text, self._policy())
        if isinstance(checked, str):
            self._browser.write(checked.encode() + b"\0")
            return
        decision = checked.decision
        await self._host.call(
            Decided(
                str(uuid.uuid4()), "GET", checked.url, decision.verdict, decision.cause, decision.reason, True
            )
        )
        writer.write(self._socket.send(TextMessage(checked.reply)))

    async def _pass_messages(self, writer: asyncio.StreamWriter) -> None:
        splitter = cdp_filter.Splitter()
        while data := await self._browser.read():
            sound = filter(cdp_filter.is_sound, splitter.feed(data))
            writer.write(b"".join(self._socket.send(TextMessage(text)) for text in sound))
            await writer.drain()


async def serve_file(wire: Wire, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Join the host's connection to a new stream. It starts with the stream's label and a zero byte."""
    try:
        stream = wire.open((await reader.readuntil(b"\0"))[:-1])
    except (OSError, asyncio.IncompleteReadError):
        writer.close()
        return
    sending = asyncio.create_task(_copy(reader.read, stream))
    await _copy(stream.read, writer)
    sending.cancel()
    stream.close()
    writer.close()


async def _copy(read: Callable[[int], Awaitable[bytes]], sink: WireStream | asyncio.StreamWriter) -> None:
    try:
        while data := await read(framing.MAX_FRAME):
            sink.write(data)
            await sink.drain()
        sink.write_eof()
    except OSError:
        sink.close()
