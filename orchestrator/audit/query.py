"""Finds requests across runs. A run that can hold none is passed over unread."""

import mmap
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath
from typing import Self

from orchestrator.audit.archive import started_at
from orchestrator.audit.exchanges import Exchange, exchanges_of
from orchestrator.audit.files import open_plain
from orchestrator.audit.log import AUDIT_FILE
from orchestrator.audit.reader import read_audit_log
from orchestrator.errors import SetupError
from orchestrator.text import count_of
from proxy_addons.policy import PolicyError, parse_url

_MOST_NAMED = 10
_TIME_OF_LINE = re.compile(rb'\{"time":"([^"]+)"')


@dataclass(frozen=True)
class Host:
    name: str
    port: int | None = None
    has_subdomains: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        """A host as a job's `sites` would name it, or any URL on it. Raises `ValueError`."""
        place = re.split(r"[/?#]", text.strip().split("://", 1)[-1])[0]
        try:
            name = parse_url(f"http://{place.removeprefix('*.')}/").host
        except PolicyError:
            name = "*"
        if "*" in name or "," in name:
            raise ValueError("is not a host. Write it like portal.example.com or '*.example.com'.")
        port = re.search(r":([0-9]+)$", place)
        return cls(name, int(port[1]) if port else None, place.startswith("*."))

    def __str__(self) -> str:
        return f"{'*.' * self.has_subdomains}{self.name}{f':{self.port}' if self.port else ''}"

    def has(self, exchange: Exchange) -> bool:
        if self.name not in exchange.url.lower():
            return False
        url = exchange.parts
        is_named = url.host == self.name or (self.has_subdomains and url.host.endswith(f".{self.name}"))
        return is_named and self.port in (None, url.port)


@dataclass(frozen=True)
class Query:
    hosts: tuple[Host, ...] = ()
    job: str | None = None
    decisions: tuple[str, ...] = ()
    approver: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # The first moment that is left out.

    @property
    def picks_requests(self) -> bool:
        return bool(self.hosts or self.decisions or self.approver)

    def search(self, folders: Iterable[Path]) -> Iterator[Exchange]:
        """Raises `SetupError` for logs that can't be read, once the others have been searched."""
        damage: list[str] = []
        for folder in self.runs(folders):
            try:
                yield from filter(self.matches, exchanges_of(read_audit_log(folder)))
            except SetupError as error:
                if folder.exists():  # Else it was pruned meanwhile.
                    damage.append(str(error))
        if damage:
            raise SetupError(left_out(damage))

    def runs(self, folders: Iterable[Path]) -> Iterator[Path]:
        """Those that may hold a match."""
        for folder in folders:
            if not (self.until and started_at(folder) >= self.until) and self._may_match(folder / AUDIT_FILE):
                yield folder

    def matches(self, exchange: Exchange) -> bool:
        return (
            (not self.hosts or any(host.has(exchange) for host in self.hosts))
            and self.covers_job(exchange.job)
            and (not self.decisions or any(word in self.decisions for word in _decisions_of(exchange)))
            and (not self.approver or self.approver.casefold() in (exchange.approver or "").casefold())
            and self._covers(exchange.time)
        )

    def covers_job(self, job: str) -> bool:
        """A job with no `name` is recorded by its path, and found by its file's name too."""
        if self.job is None or self.job == job:
            return True
        path = PurePath(job)
        return path.is_absolute() and (
            job.endswith(f"/{self.job.removeprefix('./')}") or path.stem == self.job
        )

    def _covers(self, time: str) -> bool:
        if not (self.since or self.until):
            return True
        moment = datetime.fromisoformat(time)
        return not (self.since and moment < self.since) and not (self.until and moment >= self.until)

    def _may_match(self, path: Path) -> bool:
        # These are an empty file or a damaged line. The reader has the words for those.
        with (
            suppress(OSError, ValueError, TypeError),
            open_plain(path) as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log,
        ):
            last = _TIME_OF_LINE.match(log[log.rfind(b"\n", 0, -1) + 1 :])
            if self.since and last and datetime.fromisoformat(last[1].decode()) < self.since:
                return False
            return not self.hosts or any(log.find(host.name.encode()) >= 0 for host in self.hosts)
        return True


def left_out(damage: list[str]) -> str:
    runs = count_of(len(damage), "run")
    return "\n".join([*damage[:_MOST_NAMED], f"Left out {runs}. `cordon audit verify` tells more."])


def _decisions_of(exchange: Exchange) -> tuple[str | None, ...]:
    return exchange.decision, exchange.approval, exchange.outcome
