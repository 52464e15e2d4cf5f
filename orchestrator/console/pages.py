"""The pages, rendered on the server."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from orchestrator.console.access import SIGN_IN, SIGN_OUT, Refused
from orchestrator.console.backend import Back
from orchestrator.console.rendering import render, status_name
from orchestrator.console.search import Filters, Found, search
from orchestrator.console.story import pictures_of, story_of
from orchestrator.errors import Status

PAGE = 50

router = APIRouter(include_in_schema=False)


@router.get(SIGN_IN)
def sign_in_by_link(request: Request, backend: Back, token: str | None = None) -> Response:
    return render(request, "sign_in") if token is None else sign_in(request, backend, token)


@router.post(SIGN_IN)
def sign_in(request: Request, backend: Back, token: Annotated[str, Form()] = "") -> Response:
    if not (person := backend.access.holder_of(token)):
        return render(request, "sign_in", HTTPStatus.UNAUTHORIZED, was_refused=True)
    response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
    cookie = backend.access.cookie_for(person)
    response.set_cookie(backend.access.cookie_name, cookie, httponly=True, secure=backend.access.is_https)
    return response


@router.post(SIGN_OUT)
def sign_out(backend: Back) -> Response:
    response = Response(status_code=HTTPStatus.NO_CONTENT)
    response.delete_cookie(backend.access.cookie_name)
    return response


@router.get("/")
def home(backend: Back) -> Response:
    if backend.requests:
        return RedirectResponse("/jobs", HTTPStatus.SEE_OTHER)
    watched = "".join(f"/{run.session.run_id}" for run in backend.live.all()[:1])
    return RedirectResponse(f"/runs{watched}", HTTPStatus.SEE_OTHER)


@router.get("/jobs")
def jobs(request: Request, backend: Back) -> Response:
    return render(request, "jobs", jobs=backend.jobs.all(), folder=backend.jobs.path)


@router.get("/runs")
def runs(
    request: Request, backend: Back, job: str = "", status: Status | Literal[""] = "", before: str = ""
) -> Response:
    found = backend.runs.recent(PAGE + 1, before, job.strip(), status or None)
    return render(
        request,
        "runs",
        runs=found[:PAGE],
        older=found[PAGE - 1].run_id if len(found) > PAGE else None,
        filters={"job": job, "status": status},
        statuses=[(status, status_name(status)) for status in Status],
        is_filtered=bool(job or status or before),
    )


@router.get("/runs/{name}")
def run(name: str, request: Request, backend: Back) -> Response:
    if (full_name := backend.runs.full_name(name)) != name:  # Its buttons must keep meaning this run.
        return RedirectResponse(f"/runs/{full_name}", HTTPStatus.SEE_OTHER)
    details, live = backend.runs.find(name), backend.live.find(name)
    folder = backend.runs.folder(details.run_id)
    story = story_of(folder)
    return render(
        request,
        "run",
        name=name,
        run=details,
        live=live,
        story=story,
        has_folder=bool(folder),
        is_elsewhere=bool(details.run_id) and not backend.live.has_attended(details.run_id),
        pictures=pictures_of(story, folder) if folder and not details.is_open else {},
        waiting=backend.inbox.waiting(PAGE, details.run_id) if details.run_id else [],
    )


@router.get("/approvals")
def approvals(request: Request, backend: Back) -> Response:
    return render(request, "approvals", waiting=backend.inbox.waiting(PAGE))


@router.get("/audit")
def audit(request: Request, backend: Back, filters: Annotated[Filters, Query()]) -> Response:
    try:
        found, problem = search(filters, backend.store, backend.runs), None
    except Refused as refusal:
        found, problem = Found(requests=[]), refusal.detail
    given = filters.model_dump(exclude_defaults=True)
    return render(request, "audit", found=found, problem=problem, filters=filters, given=given)
