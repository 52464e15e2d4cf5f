"""Cordon, through `open_session`, with its container, gate and record as in any run."""

import re
import shutil
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import cached_property
from typing import Any

import psutil

from benchmarks import memory
from benchmarks.bench import Bench
from benchmarks.contenders.toolset import ToolsetContender
from orchestrator import Job, open_session
from orchestrator.sandbox import container, engine
from orchestrator.session.session import RunOptions, Session
from orchestrator.session.spares import Spares
from tests.support import backstage

_NO_LIMITS = {"actions": 100_000, "pages": 10_000, "time": "1h"}
ELEMENT = re.compile(r'(?P<role>\w+)(?: "(?P<name>(?:[^"\\\n]|\\.)*)")? \[(?P<ref>ref_\d+)\]')
_CUT = re.compile(r'\(Cut here, .*read_page with ref "(\w+)"')


class Cordon(ToolsetContender):
    name = "Cordon"
    _element = ELEMENT

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        job = Job.load(self._bench.job_file(task="Look around.", limits=_NO_LIMITS, **self._job))
        async with self._open(job) as self.session:
            self._toolset = self.session.toolset
            if self._cookies:
                await backstage.add_cookies(self.session, self._cookies)
            yield

    def _open(self, job: Job) -> AbstractAsyncContextManager[Session]:
        return open_session(job, settings=self._bench.settings)

    async def evaluate(self, expression: str) -> Any:
        return await backstage.evaluate(self.session, expression)

    async def read(self) -> str:
        parts = [await super().read()]
        while cut := _CUT.search(parts[-1]):
            parts.append(await self.call("read_page", ref=cut[1]))
        return "\n".join(parts)

    def megabytes(self) -> float:
        return sum(self.own_megabytes().values())

    def own_megabytes(self) -> dict[str, float]:
        files = shutil.disk_usage(f"/proc/{self._init.pid}/root/tmp").used  # A tmpfs is memory too.
        return {
            "container": memory.pss(memory.family(self._init)) + files / memory.MB,
            "gate": memory.pss(_nursery().children()),
        }

    def shared_megabytes(self) -> dict[str, float]:
        """What all the runs of a process have in common."""
        return {"nursery": memory.pss([_nursery()])}

    @cached_property
    def _init(self) -> psutil.Process:
        found = engine.connect().inspect_container(container.name_of(self.session.run_id))
        return psutil.Process(found["State"]["Pid"])


class CordonOnSpare(Cordon):
    """Takes its container from `spares`, as a batch's runs do."""

    name = "Cordon, with a spare"

    def __init__(self, bench: Bench, spares: Spares, **job: Any) -> None:
        super().__init__(bench, **job)
        self._spares = spares

    def _open(self, job: Job) -> AbstractAsyncContextManager[Session]:
        return opened(job, RunOptions(self._bench.settings, spares=self._spares))


@asynccontextmanager
async def opened(job: Job, options: RunOptions) -> AsyncIterator[Session]:
    """`open_session`, with the options that only Cordon's own front ends set."""
    session = Session(job, options)
    try:
        await session.start()
        await session.open_start_page()
        yield session
    finally:
        await session.close(None)


def _nursery() -> psutil.Process:
    return memory.child_with("proxy_addons.nursery")
