"""The application: its routes, and its answers to what goes wrong."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from orchestrator.audit.log import product_version
from orchestrator.console import api, monitoring, pages, stream
from orchestrator.console.access import Guard, Refused, is_page
from orchestrator.console.backend import Backend
from orchestrator.console.rendering import render
from orchestrator.errors import CordonError
from orchestrator.session.person.helm import NotYours


def make_app(backend: Backend) -> Guard:
    app = FastAPI(
        title="Cordon",
        version=product_version(),
        description='Every error is `{"detail": "its cause and remedy"}`.',
        openapi_url="/api/openapi.json",
        docs_url=None,  # These two load their scripts from a CDN.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"description": "Refused. `detail` says why."}},
    )
    app.state.backend = backend
    for part in (api, stream, monitoring, pages):
        app.include_router(part.router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    for kind in (Refused, CordonError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return Guard(app, backend.access)


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case Refused():
            status, detail = int(error.status), error.detail
        case HTTPException():
            status, detail = error.status_code, error.detail
        case RequestValidationError() if is_page(request):
            status = HTTPStatus.UNPROCESSABLE_ENTITY
            detail = f"This page does not know the value of `{error.errors()[0]['loc'][1]}` in its address."
        case RequestValidationError():
            problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors()[:5])
            status, detail = HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(problems)
        case _:
            status = HTTPStatus.CONFLICT if isinstance(error, NotYours) else HTTPStatus.SERVICE_UNAVAILABLE
            detail = str(error)
    if is_page(request):
        detail = "There is no such page." if isinstance(error, HTTPException) else detail
        title = "Not found" if status == HTTPStatus.NOT_FOUND else "This page can't be shown"
        return render(request, "error", status, title=title, detail=detail)
    return JSONResponse({"detail": detail}, status)
