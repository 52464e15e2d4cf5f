"""The official MCP client, over a server's standard input and output."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TextIO

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from benchmarks.bench import check


@asynccontextmanager
async def connected(server: StdioServerParameters, log: TextIO) -> AsyncIterator[ClientSession]:
    """Starts the server, and lists its tools, as a client does before its model's first call."""
    async with stdio_client(server, log) as streams, ClientSession(*streams) as client:
        await client.initialize()
        await client.list_tools()
        yield client


async def call(client: ClientSession, tool: str, given: dict[str, Any]) -> tuple[str, str]:
    """The result's text, and its image in base64 if it has one."""
    result = await client.call_tool(tool, given)
    text = "\n".join(block.text for block in result.content if block.type == "text")
    check(not result.is_error, f"{tool} failed: {text}")
    return text, next((block.data for block in result.content if block.type == "image"), "")
