"""What every benchmark works with: a scratch folder, Cordon's settings, turns and samples."""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from orchestrator import load_settings
from tests.support.tls import Authority
from tests.support.web import Website

CORDON = str(Path(sys.executable).with_name("cordon"))
RESOLVE = "--resolve=*.test=127.0.0.1"


class CheckFailed(Exception):
    """A contender did not do the work, so its time would mean nothing."""


def check(holds: object, otherwise: str) -> None:
    if not holds:
        raise CheckFailed(otherwise)


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.rounds = rounds
        self._folder = folder
        self._authority = Authority(folder)
        self.settings = load_settings(
            home=folder / "home",
            database_url=None,
            resolve={"*.test": "127.0.0.1"},
            ca_file=self._authority.ca_file,
        )
        self.environment = {**os.environ, "CORDON_HOME": str(self.settings.home), "CORDON_DATABASE_URL": ""}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def website(self, scheme: str = "http") -> Website:
        return Website("portal.test", self._authority.server("portal.test") if scheme == "https" else None)

    def job_file(self, **keys: Any) -> Path:
        path = self.new_folder() / "job.yaml"
        path.write_text(json.dumps(keys), "utf-8")
        return path

    async def output_of(self, *command: str) -> str:
        pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            *command, env=self.environment, stdin=nothing, stdout=pipe, stderr=pipe
        )
        output, errors = await process.communicate()
        check(process.returncode == 0, f"{' '.join(command[:2])} failed:\n{errors.decode()}{output.decode()}")
        return output.decode()


class Samples:
    """Measurements by key. Those of the first round only warm things up, and are dropped."""

    def __init__(self, rounds: int) -> None:
        self._rounds = rounds
        self._values: defaultdict[tuple[Hashable, ...], list[float]] = defaultdict(list)

    def turns[T](self, players: Sequence[T]) -> Iterator[T]:
        """Everyone once a round, with another going first each time, so that noise hits all alike."""
        for number in range(self._rounds + 1):
            first = number % len(players)
            yield from (*players[first:], *players[:first])
            if number == 0:
                self._values.clear()

    def add(self, value: float, *key: Hashable) -> None:
        self._values[key].append(value)

    @contextmanager
    def timing(self, *key: Hashable) -> Iterator[None]:
        start = milliseconds()
        yield
        self.add(milliseconds() - start, *key)

    def median(self, *key: Hashable) -> float:
        return statistics.median(self._values[key])


def milliseconds() -> float:
    return time.perf_counter() * 1000
