"""Cordon, through `open_session`, with its container, gate and record as in any run."""

import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

import psutil

from benchmarks import memory
from benchmarks.contenders.toolset import ToolsetContender
from orchestrator import Job, open_session
from orchestrator.sandbox import container, engine
from tests.support import backstage

_NO_LIMITS = {"actions": 100_000, "pages": 10_000, "time": "1h"}
_CUT = re.compile(r'\(Cut here, .*read_page with ref "(\w+)"')


class Cordon(ToolsetContender):
    name = "Cordon"
    _element = re.compile(r'(?P<role>\w+)(?: "(?P<name>(?:[^"\\\n]|\\.)*)")? \[(?P<ref>ref_\d+)\]')

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        job = Job.load(self._bench.job_file(task="Look around.", limits=_NO_LIMITS, **self._job))
        async with open_session(job, settings=self._bench.settings) as self.session:
            self._toolset = self.session.toolset
            await backstage.add_cookies(self.session, self._cookies)
            yield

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
        return {
            "nursery": memory.pss([_nursery()]),
        }

    @cached_property
    def _init(self) -> psutil.Process:
        found = engine.connect().inspect_container(container.name_of(self.session.run_id))
        return psutil.Process(found["State"]["Pid"])


def _nursery() -> psutil.Process:
    return memory.child_with("proxy_addons.nursery")
