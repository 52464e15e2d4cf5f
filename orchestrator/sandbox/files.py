"""Downloads and uploads, which travel on the wire: nothing is mounted into the container."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from orchestrator.errors import ActionError
from sandbox_image import framing

_MAX_PATH = 4096


class WireFiles:
    download_folder = framing.DOWNLOAD_FOLDER

    def __init__(self, socket_path: Path) -> None:
        self._socket_path = socket_path

    async def fetch(self, guid: str, complete: asyncio.Event) -> AsyncIterator[bytes]:
        async with self._stream(framing.GET_LABEL + guid.encode()) as (reader, writer):

            async def announce_end() -> None:
                await complete.wait()
                writer.write_eof()

            announcing = asyncio.create_task(announce_end())
            try:
                while data := await reader.read(framing.WINDOW):
                    yield data
                if not announcing.done():
                    raise ActionError("The download broke off inside the browser.")
            finally:
                announcing.cancel()

    async def put(self, path: Path) -> str:
        async with self._stream(framing.PUT_LABEL + os.fsencode(path.name)) as (reader, writer):
            with path.open("rb") as file:
                while data := file.read(framing.WINDOW):
                    writer.write(data)
                    await writer.drain()
            writer.write_eof()
            if not (stored_at := await reader.read(_MAX_PATH)):
                raise ActionError(f"The browser has no room for {path.name}.")
            return stored_at.decode(errors="replace")

    @asynccontextmanager
    async def _stream(self, label: bytes) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        try:
            reader, writer = await asyncio.open_unix_connection(self._socket_path, limit=framing.WINDOW)
            try:
                writer.write(label + b"\0")
                yield reader, writer
            finally:
                writer.close()
        except ConnectionError as error:
            raise ActionError("The file's transfer to or from the browser broke off.") from error
