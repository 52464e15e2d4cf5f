"""An exchange as an event of the Elastic Common Schema. What that has no field for is under `cordon`."""

from typing import Any

from orchestrator.audit.exchanges import Exchange
from orchestrator.audit.export.common import particulars, without_gaps
from orchestrator.audit.log import product_version

ECS_VERSION = "8.11.0"


def as_ecs(exchange: Exchange) -> dict[str, Any]:
    url, took = exchange.parts, exchange.milliseconds
    event = {
        "@timestamp": exchange.time,
        "message": f"{exchange.outcome} {exchange.method} {exchange.url}",
        "ecs": {"version": ECS_VERSION},
        "event": {
            "id": exchange.id,
            "kind": "event",
            "category": ["network"],
            "type": ["connection", "allowed" if exchange.was_let_through else "denied"],
            "action": exchange.outcome,
            "outcome": {True: "success", False: "failure", None: "unknown"}[exchange.succeeded],
            "reason": exchange.reason,
            "dataset": "cordon.audit",
            "sequence": exchange.seq,
            "duration": None if took is None else round(took * 1_000_000),
        },
        "observer": {"type": "proxy", "product": "Cordon", "version": product_version()},
        "url": {
            "full": exchange.url,
            "scheme": url.scheme,
            "domain": url.host,
            "port": url.port or None,
            "path": url.path,
            "query": url.query,
        },
        "http": {
            "request": {
                "id": exchange.request_id,
                "method": exchange.method,
                "body": {"bytes": exchange.request_size},
            },
            "response": {"status_code": exchange.status, "body": {"bytes": exchange.response_size}},
        },
        "destination": {"domain": url.host, "port": url.port or None, "ip": exchange.address},
        "rule": {"name": exchange.rule},
        "error": {"message": exchange.error},
        "cordon": particulars(exchange),
    }
    return without_gaps(event)
