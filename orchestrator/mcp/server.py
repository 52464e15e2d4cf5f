"""The protocol, on standard input and output."""

import asyncio
import itertools
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from orchestrator.audit.log import product_version
from orchestrator.job import Plan
from orchestrator.mcp.run import ClientRun
from orchestrator.mcp.tools import offered_tools
from orchestrator.mcp.wording import failure
from orchestrator.text import shorten

HEARTBEAT = 5.0  # Seconds. Many clients give up on a call that reports no progress, and a person takes time.


def make_server(plan: Plan, run: ClientRun) -> Server[Any]:
    tools = {tool.name: tool for tool in offered_tools(plan, run.host_tools)}

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools.values()))

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in tools:
            return failure(f"This job has no tool {shorten(call.name, 80)!r}. It has: {', '.join(tools)}.")
        reply = run.ask(call.name, call.arguments or {})
        beats = itertools.count(1)
        try:
            while not (await asyncio.wait([reply], timeout=HEARTBEAT))[0]:
                await context.session.report_progress(
                    next(beats), message="Waiting for the browser, or for a person"
                )
            return reply.result()
        finally:
            reply.cancel()

    return Server(
        "cordon",
        version=product_version(),
        instructions=run.wording.instructions(),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(server: Server[Any]) -> None:
    """Returns when the client closes its end. Meanwhile, stray output goes to standard error."""
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
