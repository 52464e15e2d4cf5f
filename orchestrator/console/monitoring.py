"""Health, and figures for Prometheus."""

from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

import sqlalchemy as sa
from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge

from orchestrator.console.access import Refused
from orchestrator.console.api import BEARER
from orchestrator.console.backend import Back, Backend
from orchestrator.errors import SetupError, Status
from orchestrator.store.tables import runs

router = APIRouter()


@router.get("/healthz")
def health(backend: Back) -> dict[str, str]:
    """Needs no token. 503 until runs can start, and while the database is away."""
    if backend.requests and not backend.requests.is_open.is_set():
        raise Refused(HTTPStatus.SERVICE_UNAVAILABLE, "Starting.")
    try:
        backend.store.recent_runs(1)
    except SetupError:
        raise Refused(HTTPStatus.SERVICE_UNAVAILABLE, "The database does not answer.") from None
    return {"status": "ok"}


@router.get("/metrics", response_class=Response, dependencies=[BEARER])
def metrics(backend: Back) -> Response:
    return Response(generate_latest(_Figures(backend)), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True)
class _Figures:
    backend: Backend

    def collect(self) -> Iterable[Metric]:
        backend = self.backend
        totals = sa.select(runs.c.status, sa.func.count(), sa.func.sum(runs.c.cost)).group_by(runs.c.status)
        with backend.store.reading(SetupError) as db:
            rows = db.execute(totals).all()
        counts = dict.fromkeys(Status, 0) | {status or "unfinished": count for status, count, _ in rows}
        # Gauges, not counters: pruning lowers them.
        by_status = Gauge("cordon_runs", "Runs in the store, of every worker.", labels=["status"])
        for status, count in counts.items():
            by_status.add_metric([status], count)
        yield by_status
        yield Gauge(
            "cordon_cost_dollars", "What the runs in the store have cost.", sum(row[2] for row in rows)
        )
        yield Gauge("cordon_live_runs", "Runs going on in this process.", len(backend.live.all()))
        yield Gauge("cordon_approvals_waiting", "Writes and questions in the inbox.", backend.inbox.count())
