"""All that the pages and the API work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from orchestrator.console.access import Access
from orchestrator.console.tokens import Person

if TYPE_CHECKING:
    from orchestrator.console.inbox import Inbox
    from orchestrator.console.jobs import Jobs
    from orchestrator.console.live import LiveRuns
    from orchestrator.console.runs import Runs
    from orchestrator.fleet.requests import Requests
    from orchestrator.store import Store


@dataclass(frozen=True)
class Backend:
    access: Access
    store: "Store"
    live: "LiveRuns"
    runs: "Runs"
    inbox: "Inbox"
    jobs: "Jobs"
    requests: "Requests | None"  # Only `serve` starts runs.


async def backend_of(request: HTTPConnection) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


async def _person_of(request: HTTPConnection) -> Person:
    person: Person = request.state.person
    return person


type Back = Annotated[Backend, Depends(backend_of)]


def _full_name(run: str, backend: Back) -> str:
    return backend.runs.full_name(run)


type RunName = Annotated[str, Depends(_full_name)]
type Caller = Annotated[Person, Depends(_person_of)]
