"""The JSON API. The pages change nothing except through it."""

import asyncio
import time
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from orchestrator.audit.archive import screenshots
from orchestrator.console.access import Refused
from orchestrator.console.backend import Back, Backend, Caller, RunName
from orchestrator.console.inbox import Decision, Waiting
from orchestrator.console.jobs import JobSummary
from orchestrator.console.live import LiveRun
from orchestrator.console.runs import RunDetails, RunSummary
from orchestrator.console.search import Filters, Found, search
from orchestrator.errors import RunEnded, SetupError, Status

_LOOK_AGAIN = 0.1  # Seconds

# The scheme is here for OpenAPI to name. It is `Guard` that checks the token.
BEARER = Depends(HTTPBearer(auto_error=False))
router = APIRouter(prefix="/api", dependencies=[BEARER])

type Limit = Annotated[int, Query(ge=1, le=500)]


class Start(BaseModel, extra="forbid"):
    job: str = Field(description="Its file's name, or its `name`.")
    inputs: dict[str, str | bool | int | float] = {}
    dry_run: bool = False
    take_over: bool = Field(default=False, description="You get the start page first, to sign in by hand.")


class Started(BaseModel):
    id: str = Field(description="Stands for the run in any route, also before it has started.")


@router.get("/jobs")
def list_jobs(backend: Back) -> list[JobSummary]:
    return backend.jobs.all()


@router.post("/runs", status_code=HTTPStatus.ACCEPTED)
async def start_run(start: Start, backend: Back, caller: Caller, response: Response) -> Started:
    """Checks the job and its inputs, and queues a run in this process."""
    if not (requests := backend.requests):
        raise Refused(HTTPStatus.NOT_FOUND, "This console is for one run. Use `cordon serve` to start more.")
    try:
        job = (await run_in_threadpool(backend.jobs.find, start.job)).with_inputs(start.inputs)
        work = await run_in_threadpool(requests.prepare, job, dry_run=start.dry_run)
    except SetupError as error:
        raise Refused(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
    requests.start(work, job)
    if start.take_over:
        backend.live.first_holders[work.id] = caller.name
    response.headers["Location"] = f"/api/runs/{work.id}"
    return Started(id=work.id)


@router.get("/runs")
def list_runs(
    backend: Back,
    limit: Limit = 50,
    before: Annotated[str | None, Query(description="The last run of the page before.")] = None,
    job: Annotated[str | None, Query(description="A part of its name.")] = None,
    status: Status | None = None,
) -> list[RunSummary]:
    """Newest first."""
    return backend.runs.recent(limit, before, job, status)


@router.get("/runs/{run}")
async def get_run(
    run: RunName,
    backend: Back,
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait for it to end.")] = 0,
) -> RunDetails:
    deadline = time.monotonic() + wait
    while (
        details := await run_in_threadpool(backend.runs.find, run)
    ).is_open and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK_AGAIN)
    return details


@router.post("/runs/{run}/cancel", status_code=HTTPStatus.NO_CONTENT)
async def cancel_run(run: RunName, backend: Back, caller: Caller) -> None:
    """Works for a run on any worker."""
    if live := backend.live.find(run):
        live.session.ending.end(RunEnded(f"The run was cancelled by {caller.name}.", Status.CANCELLED))
    elif pending := backend.requests and backend.requests.pending.get(run):
        _, task = pending
        if not task.cancelling():  # A second time would cut short the closing of its browser and record.
            task.cancel()
    else:
        details = await run_in_threadpool(backend.runs.find, run)
        if not details.is_open:
            raise Refused(HTTPStatus.CONFLICT, "The run has already ended.")
        await run_in_threadpool(backend.store.cancel_run, str(details.run_id), by=caller.name)


@router.post("/runs/{run}/take-over", status_code=HTTPStatus.NO_CONTENT)
async def take_over(run: RunName, backend: Back, caller: Caller) -> None:
    """The page is yours, as the run's `holder`, once the agent's action under way has ended."""
    _live(run, backend).helm.take_over(caller.name)


@router.post("/runs/{run}/hand-back", status_code=HTTPStatus.NO_CONTENT)
async def hand_back(run: RunName, backend: Back, caller: Caller) -> None:
    await _live(run, backend).helm.hand_back(caller.name)


@router.get("/runs/{run}/downloads/{index}", response_class=FileResponse)
def get_download(run: str, index: int, backend: Back) -> FileResponse:
    """A file of the outcome's `downloads`, counted from 0."""
    downloads = (backend.runs.find(run).outcome or {}).get("downloads", [])
    if not (0 <= index < len(downloads) and (path := Path(downloads[index]["path"])).is_file()):
        raise Refused(HTTPStatus.NOT_FOUND, "The run has no such download, or the file was moved.")
    return FileResponse(path, media_type="application/octet-stream", filename=path.name)


@router.get("/runs/{run}/pictures/{name}", include_in_schema=False)
def get_picture(run: str, name: str, backend: Back) -> FileResponse:
    folder = backend.runs.folder(backend.runs.stored(run).id)
    if not (
        path := next((path for path in (screenshots(folder) if folder else []) if path.name == name), None)
    ):
        raise Refused(HTTPStatus.NOT_FOUND, "The run has no such picture.")
    return FileResponse(path, media_type="image/png" if path.suffix == ".png" else "image/jpeg")


@router.get("/approvals")
def list_approvals(backend: Back, limit: Limit = 50) -> list[Waiting]:
    return backend.inbox.waiting(limit)


@router.post("/approvals/{approval}", status_code=HTTPStatus.NO_CONTENT)
async def answer_approval(approval: str, decision: Decision, backend: Back, caller: Caller) -> None:
    """The first answer counts, under the token's name. A later one gets 409."""
    await backend.inbox.answer(approval, decision, caller.name)


@router.get("/approvals/{approval}/screenshot", response_class=Response)
async def get_screenshot(approval: str, backend: Back) -> Response:
    """The page at the moment of asking, as a JPEG."""
    if not ((question := backend.inbox.question(approval)) and question.screenshot):
        raise Refused(HTTPStatus.NOT_FOUND, "This has no screenshot, or is no longer waiting.")
    return Response(question.screenshot, media_type="image/jpeg")


@router.get("/audit")
def search_audit(filters: Annotated[Filters, Query()], backend: Back) -> Found:
    """Requests in the logs on this machine, newest first."""
    return search(filters, backend.store, backend.runs)


def _live(run: str, backend: Backend) -> LiveRun:
    if not (live := backend.live.find(run)):
        raise Refused(HTTPStatus.CONFLICT, "The run has ended, has not started, or is on another worker.")
    return live
