"""What the formats share."""

from typing import Any

from orchestrator.audit.exchanges import Exchange

_PARTICULARS = ("run_id", "job", "decision", "outcome", "cause", "call", "approval", "approver", "proxy")


def particulars(exchange: Exchange) -> dict[str, Any]:
    """Cordon's own fields. A form's names stay values, or each would become a column of the index."""
    fields = [{"name": name, "value": value} for name, value in exchange.fields]
    return {name: getattr(exchange, name) for name in _PARTICULARS} | {"fields": fields}


def without_gaps(document: dict[str, Any]) -> dict[str, Any]:
    """These schemas leave out what is unknown."""
    filled = {name: without_gaps(v) if isinstance(v, dict) else v for name, v in document.items()}
    return {name: value for name, value in filled.items() if value not in (None, "", {}, [])}
