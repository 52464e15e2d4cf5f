"""A remote engine: this machine's own, behind TLS on loopback."""

import asyncio
import os
from contextlib import suppress

import docker
import pytest

from orchestrator import run_job
from orchestrator.sandbox import engine


async def forward(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    writer.close()


async def test_a_job_runs_on_an_engine_behind_tls(authority, site, settings, make_job, monkeypatch):
    path = getattr(getattr(engine.connect(), "_custom_adapter", None), "socket_path", None)
    if not path and not os.environ.get("CI"):
        pytest.skip("the engine is not on a local socket")

    async def front(reader, writer):
        engine_reader, engine_writer = await asyncio.open_unix_connection(path)
        await asyncio.gather(forward(reader, engine_writer), forward(engine_reader, writer))

    server = await asyncio.start_server(front, "127.0.0.1", 0, ssl=authority.server("127.0.0.1"))
    address = f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    remote = docker.APIClient(
        address,
        engine.connect().api_version,
        tls=docker.TLSConfig(ca_cert=str(authority.ca_file), verify=True),
    )
    remote.trust_env = False
    monkeypatch.setattr(engine, "connect", lambda: remote)
    site.page("/", f"<h1>Far away</h1><p hidden>{'x' * 5_000_000}")
    job = make_job(
        {"sites": {site.origin: "read"}, "steps": [{"goto": "/"}, {"read": {"css": "h1"}, "as": "title"}]}
    )

    outcome = await run_job(job, settings=settings)

    remote.close()
    server.close()
    assert outcome.result == {"title": "Far away"}, outcome.reason
