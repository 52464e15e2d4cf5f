"""One run's cordon, from its first record to its outcome."""

import asyncio
import base64
import contextlib
import functools
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.approval.approval import Approver
from orchestrator.browser.devtools import Connection
from orchestrator.browser.driver import Driver
from orchestrator.clock import Clock
from orchestrator.errors import BrowserGone, CordonError, RunEnded, Status
from orchestrator.job import Job
from orchestrator.outcome import Outcome, Usage
from orchestrator.sandbox.sandbox import Sandbox
from orchestrator.session.ending import Ending
from orchestrator.session.gatekeeping.late_approval import LateApprovals
from orchestrator.session.gatekeeping.traffic import Traffic
from orchestrator.session.oversight import Oversight
from orchestrator.session.person.people import UnhurriedApprover
from orchestrator.session.record import Record, Watcher, new_run_id
from orchestrator.session.signing_in.logins import Logins
from orchestrator.session.spares import Spares
from orchestrator.session.verdict import final_status
from orchestrator.settings import Settings

if TYPE_CHECKING:
    from orchestrator.browser.toolset import BrowserToolset
    from orchestrator.session.person.helm import Helm

START_LIMIT = 60.0
LAST_ANSWER_WAIT = 5.0  # How long a run that was cut short waits for a write that has left.
_GATE_LAST_WORDS = 0.5
_CHORE_LIMIT = 3.0
_CANCEL_POLL = 1.0


@dataclass(frozen=True)
class RunOptions:
    settings: Settings
    approver: Approver | None = None
    watcher: Watcher | None = None
    dry_run: bool = False
    work: str | None = None  # The batch row or scheduled time that the run is an attempt at.
    spares: Spares | None = None
    attend: "Callable[[Session], Approver] | None" = None  # A console's. It asks `approver` as well.


class Session:
    """Call `start`, and then `close` whatever became of it."""

    driver: Driver

    def __init__(self, job: Job, options: RunOptions) -> None:
        self.run_id = new_run_id()
        self.plan = plan = job.plan(options.settings, self.run_id)
        self.logins = Logins(plan, options.settings)
        self.options = options
        self.usage = Usage()
        self.ending = Ending()
        self.outcome: Outcome | None = None
        self.cause: CordonError | None = None  # What cut it short, once it is closed.
        self.record = Record(self.run_id, options.settings, options.watcher, self._stop_everything)
        self.run_dir = self.record.run_dir
        self.clocks = self.run_clock, action_clock = Clock(), Clock()
        self.has_browser = asyncio.Event()
        self.helm: Helm | None = None  # A console sets it.
        approver = options.attend(self) if options.attend else options.approver
        self.approver = approver and UnhurriedApprover(approver, self.clocks)
        self.traffic = Traffic(
            plan, self.record, self.approver, action_clock, dry_run=options.dry_run, end_run=self.ending.end
        )
        self._late = LateApprovals(job, plan, self.record, options.settings)
        self.traffic.desk.granted = self._late.granted
        spare = options.spares.take(plan.browser) if options.spares else None
        self._sandbox = spare or Sandbox(self.run_id, options.settings, plan.browser)
        self.oversight = Oversight(
            plan,
            self.record,
            self.traffic,
            self._sandbox.link,
            self.approver,
            self.ending,
            action_clock,
            self.usage,
        )
        self._guards: list[asyncio.Task[None]] = []
        self._started_at = time.monotonic()

    @functools.cached_property
    def toolset(self) -> "BrowserToolset":
        """The SDK's async browser toolset. A job of steps never loads the SDK."""
        from orchestrator.browser.toolset import BrowserToolset

        return BrowserToolset(self.driver)

    @property
    def chromium(self) -> str:
        """The browser's version."""
        return self.driver.stage.version

    async def start(self) -> None:
        self._sandbox.launch(self.record.tell_watcher)  # Its gate refuses everything until it is assigned.
        for secret in self.logins.secrets():
            self.record.redactor.add_secret(secret)
        await self.record.begin(
            self.plan, self._sandbox.image, dry_run=self.options.dry_run, work=self.options.work
        )
        await self._sandbox.started()
        self._guard(self._watch_gate())
        try:
            async with asyncio.timeout(START_LIMIT):
                await self.oversight.tell_gate(
                    self._sandbox.assign(self.run_id, self.plan, self.traffic.receive)
                )
                self.driver = await Driver.start(
                    await Connection.over(self._sandbox.devtools),
                    self.oversight,
                    self.plan,
                    self._sandbox.files,
                    self.run_dir / "downloads",
                )
        except TimeoutError:
            raise BrowserGone(
                f"The browser did not start within {START_LIMIT:.0f} s. Try `cordon doctor`."
            ) from None
        self.record.add("browser_started", chromium=self.chromium)
        self._guard(self._watch_ending())
        self.has_browser.set()
        self._guard(self._watch_time())
        self._guard(self._watch_for_cancel())
        await self.logins.prepare(self.driver, self.oversight, self.traffic, self.approver)

    async def open_start_page(self) -> str:
        """Returns what the page shows."""
        arrival = await self.driver.navigate(self.plan.start) if self.plan.start else None
        if self.helm:
            await self.helm.opened()
        return f"{arrival.url} — {arrival.title}. {arrival.summary}" if arrival else ""

    async def sign_in(self, credential: str) -> str:
        async with self.driver.stage.turn.agents():
            return await self.logins.sign_in(credential)

    async def save_screenshot(self, name: str) -> Path | None:
        """None if the browser can't take one, or the operator keeps none."""
        if "screenshots" in self.options.settings.omit:
            return None
        with contextlib.suppress(CordonError, OSError):  # A TimeoutError is an OSError.
            image = await asyncio.wait_for(self.driver.screenshot(), _CHORE_LIMIT)
            path = self.run_dir / f"{name}.png"
            path.touch(mode=0o600)
            path.write_bytes(base64.b64decode(image))
            return path
        return None

    async def close(
        self, error: BaseException | None, result: Any = None, summary: str | None = None
    ) -> Outcome:
        """Ends the run, also when the caller is cancelled meanwhile. `error` is what cut it short."""
        closing = asyncio.create_task(self._close(error, result, summary))
        try:
            return await asyncio.shield(closing)
        except asyncio.CancelledError:
            self.ending.end(RunEnded("The run was cancelled.", Status.CANCELLED))
            await closing
            raise

    async def _close(self, error: BaseException | None, result: Any, summary: str | None) -> Outcome:
        try:
            cause = await self._cause(error)
            await self._finish_writes(cause)
            cause = cause or self.ending.cause
            if hasattr(self, "driver"):
                await self._last_chores(cause)
        finally:
            for guard in self._guards:
                guard.cancel()
            self._sandbox.stop_traffic()
            if hasattr(self, "driver"):
                await self.driver.close()
            await self._sandbox.close()
        self.ending.end(RunEnded("The session is closed."))
        cause = await self._offer_late_approval(cause)
        self.cause, self.outcome = cause, self._outcome(cause, result, summary)
        self.outcome = await self.record.finish(self.outcome)
        return self.outcome

    async def _cause(self, error: BaseException | None) -> CordonError | None:
        if isinstance(error, BrowserGone) and self._guards:
            await asyncio.wait(self._guards[:1], timeout=_GATE_LAST_WORDS)  # The gate knows more.
        if error is None or isinstance(error, CordonError):
            return self.ending.cause or error
        if isinstance(error, Exception):
            return self.ending.cause or RunEnded(f"The run stopped on an error: {error!r}")
        return self.ending.cause or RunEnded("The run was cancelled.", Status.CANCELLED)

    async def _finish_writes(self, cause: CordonError | None) -> None:
        desk = self.traffic.desk
        desk.stop_approving()
        if desk.is_busy:
            with contextlib.suppress(CordonError):
                if cause is None:
                    await self.ending.cutting_short(desk.settled())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(desk.settled(), LAST_ANSWER_WAIT)
            desk.stop_waiting()
            await desk.settled()

    async def _last_chores(self, cause: CordonError | None) -> None:
        if self._sandbox.link.closed.is_set():
            return
        is_telling = cause or (self.helm and self.helm.wants_last_picture)
        if is_telling and getattr(cause, "status", None) is not Status.CANCELLED:
            await self.save_screenshot("last-page")
        with contextlib.suppress(CordonError, TimeoutError):
            await asyncio.wait_for(self.logins.save(), _CHORE_LIMIT)

    async def _offer_late_approval(self, cause: CordonError | None) -> CordonError | None:
        if isinstance(cause, RunEnded) and cause.status is Status.NEEDS_HUMAN:
            with contextlib.suppress(CordonError):
                if await self._late.offer(self.traffic.desk.cases):
                    return RunEnded(f"{cause} `cordon approvals` can still approve it.", cause.status)
        return cause

    def _outcome(self, cause: CordonError | None, result: Any, summary: str | None) -> Outcome:
        writes = [case.write for case in self.traffic.desk.cases]
        status, reason = final_status(cause, writes)
        self.usage.seconds = round(time.monotonic() - self._started_at, 3)
        redactor = self.record.redactor
        return Outcome(
            run_id=self.run_id,
            status=status,
            inputs=dict(self.plan.inputs),
            result=result,
            summary=summary and redactor.scrub(summary),
            reason=reason and redactor.text(reason),
            writes=writes,
            blocked=self.traffic.notices.blocked,
            downloads=self.driver.downloads if hasattr(self, "driver") else [],
            usage=self.usage,
            run_dir=self.run_dir,
        )

    def _guard(self, watch: Coroutine[Any, Any, None]) -> None:
        self._guards.append(asyncio.create_task(watch))

    async def _watch_gate(self) -> None:
        self.ending.end(await self._sandbox.failure())
        self.traffic.desk.stop_waiting()

    async def _watch_ending(self) -> None:
        self.driver.stage.cut_short(await self.ending.wait())
        self.traffic.desk.stop_approving()  # The owner of an open session may close it much later.

    async def _watch_time(self) -> None:
        limit = self.plan.limits.time
        with contextlib.suppress(TimeoutError):
            async with self.run_clock.timeout(limit):
                await asyncio.Event().wait()
        self.ending.end(RunEnded(f"The run reached its time limit of {limit:g} s. Raise `limits.time`."))

    async def _watch_for_cancel(self) -> None:
        user = None
        while not user:
            await asyncio.sleep(_CANCEL_POLL)
            with contextlib.suppress(RunEnded):  # With the database away, the run can send nothing anyway.
                user = await self.record.in_store(lambda store: store.cancelled_by(self.run_id))
        self.ending.end(RunEnded(f"The run was cancelled by {user}.", Status.CANCELLED))

    def _stop_everything(self, cause: RunEnded) -> None:
        self.ending.end(cause)
        self._sandbox.stop_traffic()
