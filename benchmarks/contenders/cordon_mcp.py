"""`cordon mcp`, which offers the toolset's members as MCP tools."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from mcp import StdioServerParameters

from benchmarks.bench import CORDON, RESOLVE
from benchmarks.contenders import mcp_client
from benchmarks.contenders.cordon import ELEMENT
from benchmarks.contenders.toolset import ToolsetContender


class CordonMcp(ToolsetContender):
    name = "`cordon mcp`"
    _element = ELEMENT

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        job = self._bench.job_file(task="Look around.", **self._job)
        server = StdioServerParameters(
            command=CORDON, args=["mcp", str(job), RESOLVE], env=self._bench.environment
        )
        with job.with_suffix(".log").open("w") as log:  # It prints its console's link there.
            async with mcp_client.connected(server, log) as self._client:
                yield

    async def call(self, member: str, **given: Any) -> str:
        text, self.image = await mcp_client.call(self._client, member, given)
        return text
