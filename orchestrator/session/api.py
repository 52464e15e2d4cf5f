"""The Python API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from orchestrator.approval.hook import Confirm, HookApprover
from orchestrator.job import Job
from orchestrator.outcome import Outcome
from orchestrator.session.session import RunOptions, Session
from orchestrator.session.work.run import Run
from orchestrator.settings import Settings, load_settings


async def run_job(
    job: Job,
    *,
    confirm: Confirm | None = None,
    client: Any = None,
    settings: Settings | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Run a job to its end. Raises `SetupError` if nothing could run; every other ending is an outcome.

    `confirm` is asked about each write that no `allow` rule covers. `client` is an async client of the
    Anthropic SDK, for Bedrock or Google Cloud.
    """
    return await Run(job, _options(confirm, settings, dry_run), client).execute()


@asynccontextmanager
async def open_session(
    job: Job, *, confirm: Confirm | None = None, settings: Settings | None = None, dry_run: bool = False
) -> AsyncIterator[Session]:
    """The job's cordoned browser, at its `start` page, for a loop of your own.

    Raises a `CordonError` if it can't get there. Afterwards `session.outcome` says how the run went.
    """
    session = Session(job, _options(confirm, settings, dry_run))
    try:
        await session.ending.cutting_short(session.start())
        await session.ending.cutting_short(session.open_start_page())
        yield session
    except BaseException as error:
        await session.close(error)
        raise
    await session.close(None)


def _options(confirm: Confirm | None, settings: Settings | None, dry_run: bool) -> RunOptions:
    return RunOptions(
        settings or load_settings(), HookApprover(confirm) if confirm else None, dry_run=dry_run
    )
