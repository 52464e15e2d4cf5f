"""The host's two ways into the container: one socket for DevTools, and one for each file."""

import asyncio
import socket
from collections.abc import Awaitable, Callable

from proxy_addons import cdp_filter
from proxy_addons.link import Link
from proxy_addons.messages import Decided
from proxy_addons.policy import Policy
from proxy_addons.wire import Wire, WireStream
from sandbox_image import framing


async def serve_devtools(wire: Wire, client: socket.socket, policy: Callable[[], Policy], host: Link) -> None:
    browser = wire.open(framing.CDP_LABEL)
    reader, writer = await asyncio.open_unix_connection(sock=client)

    async def pass_messages() -> None:
        messages = cdp_filter.WholeMessages()  # So that a refusal never lands inside one.
        while data := await browser.read():
            writer.write(messages.feed(data))
            await writer.drain()

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(pass_messages())
        commands = cdp_filter.WholeMessages()
        while data := await reader.read(framing.WINDOW):
            for command in commands.feed(data).split(b"\0")[:-1]:
                checked = cdp_filter.check_command(command, policy())
                if isinstance(checked, bytes):
                    browser.write(checked + b"\0")
                else:
                    await host.call(_decided(checked))
                    writer.write(checked.reply + b"\0")
            await browser.drain()
        raise ConnectionError("the host let go of the browser")


def _decided(refusal: cdp_filter.Refusal) -> Decided:
    decision = refusal.decision
    return Decided.refusal("GET", refusal.url, decision.cause, decision.reason, is_navigation=True)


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
