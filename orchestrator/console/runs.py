"""Runs as the console shows them: from the store, from their folders, and from this process."""

from datetime import datetime
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from orchestrator.audit.archive import read_result
from orchestrator.console.access import Refused
from orchestrator.console.live import LiveRun, LiveRuns
from orchestrator.errors import SetupError, Status
from orchestrator.outcome import Write
from orchestrator.store import Run, Store
from orchestrator.store.reruns import is_in_doubt
from orchestrator.text import shorten

if TYPE_CHECKING:
    from orchestrator.fleet.requests import Requests

type State = Status | Literal["queued", "running", "no_ending"]


class RunSummary(BaseModel):
    run_id: str | None = Field(description="Null while it is queued.")
    job: str
    key: str | None = None
    inputs: dict[str, Any]
    dry_run: bool = False
    status: State = Field(description="`no_ending`: its process was lost, and nothing is in doubt.")
    reason: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    cost: float = Field(default=0, description="US dollars.")

    @property
    def is_open(self) -> bool:
        return self.status in {"queued", "running"}


class RunDetails(RunSummary):
    host: str | None = None
    is_live: bool = Field(default=False, description="It runs in this process, so it can be watched.")
    holder: str | None = Field(default=None, description="The person who has taken over.")
    writes: list[Write] = []
    outcome: dict[str, Any] | None = Field(
        default=None,
        description="As `cordon run --json` prints it. Null if its folder is on another machine.",
    )


class Runs:
    """Its methods block."""

    def __init__(self, store: Store, home: Path, live: LiveRuns, requests: "Requests | None") -> None:
        self._store = store
        self._folders = home / "runs"
        self._live = live
        self._requests = requests

    def recent(
        self, limit: int, before: str | None, job: str | None, status: Status | None
    ) -> list[RunSummary]:
        since = self.stored(before).started_at if before else None
        found = self._store.recent_runs(limit, before=since, job=job, status=status)
        return [RunSummary(**self._summary(run)) for run in found]

    def find(self, name: str) -> RunDetails:
        """By its id, or by what starting it gave: then it is the latest attempt."""
        pending = self._requests and self._requests.pending.get(name)
        if live := self._live.find(name):
            return _details_of_live(live)
        run = next(iter(self._store.runs_of_work(name)), None)
        if pending and not run:
            return RunDetails(
                run_id=None, job=pending[0].identity, inputs=dict(pending[0].given), status="queued"
            )
        run = run or self.stored(name)
        details = RunDetails(**self._summary(run), host=run.host, writes=run.writes)
        if pending:  # Another attempt may follow.
            details.status = "running"
        elif run.status:
            details.outcome = read_result(self._folders / run.id)
        return details

    def full_name(self, name: str) -> str:
        """`last` or the start of an id as that id, which no later run can come to match."""
        is_work = (self._requests and name in self._requests.pending) or self._store.runs_of_work(name)
        return name if self._live.find(name) or is_work else self.stored(name).id

    def stored(self, run_id: str) -> Run:
        try:
            return self._store.find_run(run_id)
        except SetupError as error:
            if error.__cause__:  # The database failed.
                raise
            raise Refused(HTTPStatus.NOT_FOUND, f"There is no run '{shorten(run_id, 100)}'.") from None

    def folder(self, run_id: str | None) -> Path | None:
        """None if it is on another machine, or was pruned."""
        return self._folders / run_id if run_id and (self._folders / run_id).is_dir() else None

    def _summary(self, run: Run) -> dict[str, Any]:
        named = {name: getattr(run, name) for name in RunSummary.model_fields if hasattr(run, name)}
        live = self._live.find(run.id)
        cost = live.session.usage.cost if live else run.cost
        return named | {"run_id": run.id, "status": self._state(run), "cost": cost}

    def _state(self, run: Run) -> State:
        if run.status:
            return run.status
        if run.alive or not self.folder(run.id):  # Only its own machine can tell that it has died.
            return "running"
        return Status.UNCERTAIN if is_in_doubt(run) else "no_ending"


def _details_of_live(live: LiveRun) -> RunDetails:
    session = live.session
    return RunDetails(
        run_id=session.run_id,
        job=session.plan.name,
        key=session.plan.key,
        inputs=dict(session.plan.inputs),
        dry_run=session.options.dry_run,
        status="running",
        started_at=live.started_at,
        cost=session.usage.cost,
        is_live=True,
        holder=live.helm.holder,
        writes=[case.write for case in list(session.traffic.desk.cases)],
    )
