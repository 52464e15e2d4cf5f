"""Does a job's work in a session: its steps if it has any, else its task with Claude."""

import asyncio
import contextlib
from typing import Any

from orchestrator import agent
from orchestrator.agent import Finished
from orchestrator.errors import ActionError, CordonError, RunEnded, SetupError, Status
from orchestrator.job import Job
from orchestrator.outcome import Outcome, WriteState
from orchestrator.routine.runner import StepRunner
from orchestrator.session.session import RunOptions, Session
from orchestrator.session.tools import host_tools
from orchestrator.session.verify import failed_checks


class Run:
    def __init__(self, job: Job, options: RunOptions, client: Any = None) -> None:
        self._client = client
        self._needs_own_client = client is None and not job.steps
        if self._needs_own_client and not agent.has_api_key():
            agent.make_client()  # Says that there is no key before anything starts, unless the SDK finds one.
        self.session = Session(job, options)

    def cancel(self) -> None:
        self.session.ending.end(RunEnded("The run was cancelled.", Status.CANCELLED))

    async def execute(self) -> Outcome:
        """Raises `SetupError` if nothing could run. Every other ending is an outcome."""
        try:
            finished = await self.session.ending.cutting_short(self._work())
        except BaseException as error:
            outcome = await self.session.close(error)
            cause = self.session.ending.cause
            if isinstance(cause, SetupError):
                raise cause from None
            if isinstance(error, SetupError) or not isinstance(error, CordonError):
                raise
            return outcome
        return await self.session.close(None, finished.result, finished.summary or None)

    async def _work(self) -> Finished:
        if self.session.plan.steps:
            await self.session.start()
            return await self._follow_steps()
        async with contextlib.AsyncExitStack() as stack:
            # The SDK takes over a second to load, so it does that while the container starts.
            loading = asyncio.ensure_future(asyncio.to_thread(self._load_client))
            stack.callback(loading.cancel)
            await self.session.start()
            opening = await self.session.open_start_page()
            client = await loading
            if self._needs_own_client:
                stack.push_async_callback(client.close)
            return await self._ask_claude(client, opening)

    async def _follow_steps(self) -> Finished:
        session = self.session
        runner = StepRunner(session.plan, session.driver, session.sign_in)
        await session.open_start_page()
        try:
            await runner.run()
            if problems := session.plan.contract.problems(runner.result) or await self._failed_checks():
                raise ActionError(f"The steps ran, but the job's checks failed: {'; '.join(problems)}.")
        except ActionError as error:
            if not self._has_withheld_a_write():
                raise
            return Finished(runner.result, f"The dry run went as far as it could without sending. {error}")
        return Finished(runner.result, "")

    async def _ask_claude(self, client: Any, opening: str) -> Finished:
        session = self.session
        try:
            return await agent.run_task(
                session.plan,
                client=client,
                toolset=session.toolset,
                tools=host_tools(session),
                verify=self._failed_checks,
                record=session.record.add,
                redact=session.record.redactor.value,
                usage=session.usage,
                run_dir=session.run_dir,
                opening=opening,
            )
        except agent.GaveUp as ending:
            if not self._has_withheld_a_write():
                raise
            return Finished(None, f"The dry run went as far as it could without sending. {ending}")

    async def _failed_checks(self) -> list[str]:
        if self._has_withheld_a_write():
            return []  # They would look for what the write was to bring about.
        await self.session.traffic.desk.settled()
        return await failed_checks(
            self.session.plan.verify, self.session.driver, self.session.traffic.desk.cases
        )

    def _has_withheld_a_write(self) -> bool:
        return any(case.write.state is WriteState.DRY_RUN for case in self.session.traffic.desk.cases)

    def _load_client(self) -> Any:
        import orchestrator.agent.loop
        import orchestrator.browser.toolset  # noqa: F401

        return self._client or agent.make_client()
