"""Does a job's work in a session: by its steps or its routine if it has any, else with Claude."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator import agent
from orchestrator.agent import Finished
from orchestrator.approval.case import was_accepted
from orchestrator.errors import ActionError, CordonError, RunEnded, SetupError, Status
from orchestrator.job import Job
from orchestrator.job.steps import SignIn, Step
from orchestrator.outcome import Outcome, WriteState
from orchestrator.routine.guard import WriteGuard
from orchestrator.routine.runner import StepFailed, StepRunner
from orchestrator.session.session import RunOptions, Session
from orchestrator.session.verdict import last_write_problem
from orchestrator.session.work.output import append_output, check_output
from orchestrator.session.work.verify import failed_checks

if TYPE_CHECKING:
    from orchestrator.session.work.lesson import Lesson

type MakeRun = Callable[[Job, RunOptions], Run]


class Run:
    def __init__(self, job: Job, options: RunOptions, client: Any = None, *, learn: bool = False) -> None:
        """With `learn`, Claude does the task, and what it did becomes the job's routine."""
        self._job, self._client, self._learns = job, client, learn
        self._notice = ""
        self.routine: Path | None = None  # The one that this run wrote.
        routine = () if learn or job.steps else self._routine()
        if client is None and not (job.steps or routine) and not agent.has_api_key():
            self._check_key()
        self.session = Session(replace(job, steps=routine) if routine else job, options)
        self._guard = WriteGuard(is_strict=bool(routine))
        self.session.traffic.desk.veto = self._guard.veto
        self._result: Any = None

    def cancel(self) -> None:
        self.session.ending.end(RunEnded("The run was cancelled.", Status.CANCELLED))

    async def execute(self) -> Outcome:
        """Raises `SetupError` if nothing could run. Every other ending is an outcome."""
        try:
            finished = await self.session.ending.cutting_short(self._work())
        except BaseException as error:
            outcome = await self.session.close(error, self._result)
            if isinstance(error, Exception) and any(write.state.has_left for write in outcome.writes):
                return outcome  # Whatever went wrong, the caller must learn what was sent.
            cause = self.session.ending.cause
            if isinstance(cause, SetupError):
                raise cause from None
            if isinstance(error, SetupError) or not isinstance(error, CordonError):
                raise
            return outcome
        return await self.session.close(None, finished.result, finished.summary or None)

    def _routine(self) -> tuple[Step, ...]:
        from orchestrator.routine import files

        try:
            routine = files.load_routine(self._job)
        except files.Outdated as outdated:
            self._notice = str(outdated)
            return ()
        self._notice = f"following {files.routine_path(self._job).name}" if routine else ""
        return routine

    def _check_key(self) -> None:
        """Says that there is no key before anything starts, unless the SDK finds one."""
        try:
            agent.make_client()
        except SetupError as error:
            raise SetupError(f"{self._notice}\n{error}".strip()) from None

    async def _work(self) -> Finished:
        plan = self.session.plan
        if plan.output and not self.session.options.dry_run:
            await asyncio.to_thread(check_output, plan)
        finished = await (self._follow_steps() if plan.steps else self._do_task())
        if plan.output and await self._has_succeeded():
            try:
                await asyncio.to_thread(append_output, plan, finished.result)
            except SetupError as error:
                self._result = finished.result
                raise RunEnded(f"The work is done, and its result is in result.json. {error}") from None
        return finished

    async def _start(self) -> str:
        await self.session.start()
        if self._notice:
            self.session.record.add("routine", text=self._notice)
        return await self.session.open_start_page()

    async def _do_task(self) -> Finished:
        # The SDK takes over a second to load, so it does that while the container starts.
        loading = asyncio.ensure_future(asyncio.to_thread(self._load_client))
        try:
            opening = await self._start()
            client = await loading
        finally:
            loading.cancel()
        if not self._learns:
            return await self._ask_claude(client, opening)
        from orchestrator.session.work.lesson import Lesson

        return await self._learn_from_claude(client, opening, Lesson(self._job, self.session, self._guard))

    async def _follow_steps(self) -> Finished:
        await self._start()
        session, contract = self.session, self.session.plan.contract
        runner = StepRunner(session.plan, session.driver, session.sign_in, self._guard)
        try:
            await runner.run()
            result = contract.assemble(runner.result)
            if problems := contract.problems(result) or await self._failed_checks():
                raise ActionError(f"The steps ran, but the job's checks failed: {'; '.join(problems)}.")
        except ActionError as error:
            if self._has_withheld_a_write():
                return Finished(
                    runner.result, f"The dry run went as far as it could without sending. {error}"
                )
            if isinstance(error, StepFailed) and self._may_take_over(error, runner):
                return await self._take_over(error, runner)
            raise
        return Finished(result, "")

    def _may_take_over(self, failure: StepFailed, runner: StepRunner) -> bool:
        """Claude copes with a changed page. A refused write or a bad password is no such thing."""
        cases = self.session.traffic.desk.cases
        return (
            self.session.plan.task is not None
            and (self._client is not None or agent.has_api_key())
            and not isinstance(failure.step, SignIn)
            and not runner.has_sent_in_loop  # The rest would be refused as repeats, or left undone.
            and all(was_accepted(case.write) or case in self._guard.vetoed for case in cases)
        )

    async def _take_over(self, failure: StepFailed, runner: StepRunner) -> Finished:
        from orchestrator.session.work.lesson import Lesson

        session = self.session
        session.record.add("routine", text=f"Claude takes over. {failure}")
        await session.save_screenshot("failed-step")
        lesson = Lesson(self._job, session, self._guard)
        opening = lesson.resume(failure, runner)
        try:
            client = await asyncio.to_thread(self._load_client)
        except SetupError as error:  # Something did run.
            raise RunEnded(f"{failure} Claude could not take over: {error}") from None
        return await self._learn_from_claude(client, opening, lesson)

    async def _learn_from_claude(self, client: Any, opening: str, lesson: "Lesson") -> Finished:
        finished = await self._ask_claude(client, opening, lesson)
        if not await self._has_succeeded():
            return finished
        self.routine, news = await lesson.conclude(finished.result)
        self.session.record.add("routine_learned", path=self.routine and str(self.routine), text=news)
        return Finished(finished.result, f"{finished.summary}\n{news}")

    async def _ask_claude(self, client: Any, opening: str, lesson: "Lesson | None" = None) -> Finished:
        from orchestrator.browser.toolset import BrowserToolset
        from orchestrator.session.work.capture_tools import CaptureTools
        from orchestrator.session.work.tools import host_tools

        session = self.session
        driver, captured = (lesson.recorder, lesson.captured) if lesson else (session.driver, {})
        pointed = lesson.recorder.trail.pointed if lesson else {}
        capture = CaptureTools(driver, StepRunner(session.plan, driver, session.sign_in), captured, pointed)
        tools = [*host_tools(session.plan, lambda: session), *capture.tools()]
        try:
            return await agent.run_task(
                session.plan,
                client=client,
                toolset=BrowserToolset(driver),
                tools=lesson.tools(tools) if lesson else tools,
                verify=self._failed_checks,
                record=session.record.add,
                redact=session.record.redactor.value,
                usage=session.usage,
                run_dir=session.run_dir,
                omit=session.options.settings.omit,
                opening=opening,
                note=lesson.note if lesson else "",
                captured=captured,
            )
        except agent.GaveUp as ending:
            await driver.stage.turn.wait()
            if not self._has_withheld_a_write():
                raise
            return Finished(None, f"The dry run went as far as it could without sending. {ending}")
        finally:
            if self._client is None:
                await client.close()

    async def _has_succeeded(self) -> bool:
        desk = self.session.traffic.desk
        await desk.settled()
        return not self.session.options.dry_run and not last_write_problem(
            [case.write for case in desk.cases]
        )

    async def _failed_checks(self) -> list[str]:
        await self.session.driver.stage.turn.wait()  # The run must not end under a person's hands.
        if self._has_withheld_a_write():
            return []  # They would look for what the write was to bring about.
        await self.session.traffic.desk.settled()
        return await failed_checks(self.session.plan, self.session.driver, self.session.traffic.desk.cases)

    def _has_withheld_a_write(self) -> bool:
        return any(case.write.state is WriteState.DRY_RUN for case in self.session.traffic.desk.cases)

    def _load_client(self) -> Any:
        import orchestrator.agent.loop
        import orchestrator.browser.toolset  # noqa: F401

        return self._client or agent.make_client()
