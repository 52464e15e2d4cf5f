"""An exchange as an OCSF HTTP Activity event, with the Security Control profile."""

from datetime import datetime
from typing import Any

from orchestrator.audit.exchanges import Exchange
from orchestrator.audit.export.common import particulars, without_gaps
from orchestrator.audit.log import product_version

OCSF_VERSION = "1.5.0"

_CATEGORY, _CLASS, _OTHER = 4, 4002, 99
_ACTIVITIES = {"CONNECT": 1, "DELETE": 2, "GET": 3, "HEAD": 4, "OPTIONS": 5, "POST": 6, "PUT": 7, "TRACE": 8}
_ALLOWED, _DENIED = (1, "Allowed"), (2, "Denied")
_APPROVED, _BLOCKED, _REJECTED = (8, "Approved"), (2, "Blocked"), (25, "Rejected")
_UNKNOWN, _SUCCESS, _FAILURE = (0, "Unknown"), (1, "Success"), (2, "Failure")
_INFORMATIONAL, _LOW = (1, "Informational"), (2, "Low")


def as_ocsf(exchange: Exchange) -> dict[str, Any]:
    url, passed = exchange.parts, exchange.was_let_through
    activity = _ACTIVITIES.get(exchange.method, _OTHER)
    if exchange.approval:
        disposition = _APPROVED if passed else _REJECTED
    else:
        disposition = _ALLOWED if passed else _BLOCKED
    named = {
        "activity": (activity, exchange.method if activity == _OTHER else exchange.method.title()),
        "action": _ALLOWED if passed else _DENIED,
        "disposition": disposition,
        "status": {True: _SUCCESS, False: _FAILURE, None: _UNKNOWN}[exchange.succeeded],
        "severity": _INFORMATIONAL if passed else _LOW,
    }
    response = {
        "code": exchange.status,
        "content_type": exchange.content_type,
        "body_length": exchange.response_size,
    }
    event = {
        "time": int(datetime.fromisoformat(exchange.time).timestamp() * 1000),
        "category_uid": _CATEGORY,
        "category_name": "Network Activity",
        "class_uid": _CLASS,
        "class_name": "HTTP Activity",
        "type_uid": _CLASS * 100 + activity,
        **{f"{name}_id": number for name, (number, _) in named.items()},
        **{"activity_name" if name == "activity" else name: caption for name, (_, caption) in named.items()},
        "message": exchange.reason,
        "status_detail": exchange.error,
        "duration": None if exchange.milliseconds is None else round(exchange.milliseconds),
        "metadata": {
            "version": OCSF_VERSION,
            "product": {"name": "Cordon", "vendor_name": "Cordon", "version": product_version()},
            "profiles": ["security_control"],
            "uid": exchange.id,
            "correlation_uid": exchange.run_id,
            "sequence": exchange.seq,
        },
        "http_request": {
            "uid": exchange.request_id,
            "http_method": None if activity == _OTHER else exchange.method,
            "body_length": exchange.request_size,
            "url": {
                "url_string": exchange.url,
                "scheme": url.scheme,
                "hostname": url.host,
                "port": url.port or None,
                "path": url.path,
                "query_string": url.query,
            },
        },
        "http_response": response if exchange.status else None,
        "src_endpoint": {"name": exchange.job or exchange.run_id, "uid": exchange.run_id},
        "dst_endpoint": {"hostname": url.host, "port": url.port or None, "ip": exchange.address},
        "policy": {"name": exchange.rule},
        "unmapped": particulars(exchange),
    }
    return without_gaps(event)
