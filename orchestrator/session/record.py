"""A run's record: its folder, its audit log and its rows in the store. Nothing enters it unredacted."""

import asyncio
import contextlib
import functools
import hashlib
import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.audit import Archive, Redactor
from orchestrator.audit.log import CALLS, product_version
from orchestrator.errors import RunEnded, SetupError
from orchestrator.job import Plan
from orchestrator.job.wording import site_as_json
from orchestrator.outcome import Outcome, Write
from orchestrator.session.request_log import RequestLog
from orchestrator.settings import Settings
from orchestrator.text import shorten
from proxy_addons.messages import Answered, Held, Judged

if TYPE_CHECKING:
    from orchestrator.store import Store

type Watcher = Callable[[str, dict[str, Any]], None]

# Within the audit log's bounds, so that no long field can push another off the record.
_MAX_FIELDS = 1500
_MAX_FIELD_TEXT = 2000
_MAX_TEXT_OF_FIELDS = 180_000

_OF_ANSWER = ("status", "error", "proxy", "content_type", "size")


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"


class Record:
    def __init__(
        self, run_id: str, settings: Settings, watcher: Watcher | None, on_failure: Callable[[RunEnded], None]
    ) -> None:
        self.run_id = run_id
        self.redactor = Redactor(settings.redact)
        self.requests = RequestLog()
        self._settings = settings
        self._watcher = watcher
        self._on_failure = on_failure
        self._is_in_store = False
        self._call: int | None = None
        self._archive = Archive(settings)
        self._log = self._archive.open_run(run_id, self.redactor)
        self.run_dir = self._log.path.parent
        if settings.proxy and settings.proxy.password:
            self.redactor.add_secret(settings.proxy.password)

    def add(self, event: str, /, **fields: Any) -> None:
        try:
            recorded = self._log.record(event, **fields)
        except RunEnded as failure:
            self._on_failure(failure)
            raise
        self.requests.note(event, recorded)
        if event in CALLS:
            self._call = self._log.events
        if self._watcher:
            self._watcher(event, recorded)

    def tell_watcher(self, text: str) -> None:
        if self._watcher:
            self._watcher("progress", {"text": text})

    async def begin(self, plan: Plan, image: str, *, dry_run: bool, work: str | None = None) -> None:
        """Raises `RunEnded` if an earlier run of the same work is in the way."""
        details: dict[str, Any] = {
            "job": plan.name,
            "key": plan.key,
            "inputs": plan.inputs,
            "dry_run": dry_run,
        }
        self.redactor.withhold(plan.inputs)
        self.add("run_started", **details, work=work, image=image, **_set_up(plan, self._settings))
        refusal = await self.in_store(
            lambda store: store.begin_run(self.run_id, **details, run_dir=self.run_dir, work=work)
        )
        if refusal:
            raise RunEnded(refusal.reason, refusal.status)
        self._is_in_store = True

    async def finish(self, outcome: Outcome) -> Outcome:
        """Keeps and seals the outcome as far as that is possible. A run with no ending counts as killed."""
        with contextlib.suppress(RunEnded):
            self.add("run_ended", status=outcome.status, reason=outcome.reason, usage=vars(outcome.usage))
        self._log.end()
        with self._told("the log is not sealed"), contextlib.closing(self._log):
            outcome = await asyncio.to_thread(self._archive.seal, self._log, outcome)
        if self._is_in_store:
            with self._told("the store has no outcome for this run"):
                await self.in_store(lambda store: store.finish_run(outcome))
        return outcome

    @contextlib.contextmanager
    def _told(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except (RunEnded, SetupError) as error:
            logging.getLogger("cordon").warning(
                "Run %s has ended, but %s: %s", self.run_id, consequence, error
            )

    def note_request(self, request: Judged) -> None:
        where_known = {
            "rule": request.rule,
            "call": self._call,
            "destination": request.destination,
            "size": request.body_size,
            "suggested_read": request.suggested_read,
        }
        self.add(
            "request",
            request_id=request.request_id,
            method=request.method,
            url=request.url,
            decision=request.verdict,
            reason=request.reason,
            cause=request.cause,
            **{name: value for name, value in where_known.items() if value},
        )

    def note_answer(self, answer: Answered) -> None:
        known = {name: value for name in _OF_ANSWER if (value := getattr(answer, name)) is not None}
        self.add("response", request_id=answer.request_id, address=answer.address, **known)

    # The write desk's books.

    def open(self, held: Held) -> Write:
        kept = held.fields[:_MAX_FIELDS]
        limit = min(_MAX_FIELD_TEXT, _MAX_TEXT_OF_FIELDS // (2 * len(kept) or 1))
        redacted = self.redactor.fields((name, value) for name, value, _ in kept)
        fields = [(shorten(name, limit), shorten(value, limit)) for name, value in redacted]
        if left_out := len(held.fields) - len(kept):
            fields.append(("[cut]", f"{left_out} more fields"))
        return Write(held.request_id, held.method, self.redactor.url(held.url), fields)

    def note_ruling(self, write: Write, decision: str, rule: str | None) -> None:
        self.add(
            "approval",
            request_id=write.request_id,
            decision=decision,
            approver=write.approver,
            rule=rule,
            reason=write.reason,
            method=write.method,
            url=write.url,
            fields=write.fields,
        )

    async def commit_sending(self, write: Write, fingerprint: str) -> None:
        self.add("write", request_id=write.request_id, state="sending")

        def commit(store: "Store") -> None:
            self._log.sync()
            store.commit_sending(self.run_id, write, fingerprint)

        await self.in_store(commit)

    async def note_end(self, write: Write, fingerprint: str) -> None:
        ended = replace(write)
        await self.in_store(lambda store: store.record_write(self.run_id, ended, fingerprint))
        self.add("write", **{name: value for name, value in vars(write).items() if name != "fields"})

    async def in_store[T](self, work: Callable[["Store"], T]) -> T:
        return await asyncio.to_thread(lambda: work(_store(self._settings.home, self._settings.database_url)))


def _set_up(plan: Plan, settings: Settings) -> dict[str, object]:
    """What an auditor needs to tell what the run was allowed to do."""
    return {
        "cordon": product_version(),
        "host": socket.gethostname(),
        "task": plan.task,
        "model": plan.model if plan.task else None,
        "job_file": plan.path,
        "job_sha256": hashlib.sha256(plan.source.encode(errors="replace")).hexdigest(),
        "job_lines": plan.source.splitlines(),
        "sites": [str(site.pattern) for site in plan.policy.sites],
        "policy": [site_as_json(site) for site in plan.policy.sites],
        "credentials": plan.credentials,
        "limits": vars(plan.limits),
        "ceilings": [{"path": path, "sha256": digest} for path, digest in plan.ceilings.items()],
        "resolve": [f"{name}={address}" for name, address in plan.policy.resolve.items()],
        "local": sorted(plan.policy.local_ports),
        "upstream_proxy": settings.proxy and str(settings.proxy),
        "omitted": sorted(settings.omit),
    }


@functools.lru_cache(maxsize=8)
def _store(home: Path, database_url: str | None) -> "Store":
    """One for all the runs of a process. It is imported here, off the loop, as that takes 0.3 s."""
    from orchestrator.store import Store

    return Store.open(Settings(home=home, database_url=database_url))
