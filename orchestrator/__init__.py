"""Cordon runs Claude browser jobs on portals that have no API, inside limits that hold."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.approval.approval import Approval
    from orchestrator.errors import ActionError, CordonError, RunEnded, SetupError, Status
    from orchestrator.job import Job
    from orchestrator.outcome import Outcome
    from orchestrator.session.api import open_session, run_job
    from orchestrator.session.session import Session
    from orchestrator.settings import Settings, load_settings

__all__ = [
    "ActionError",
    "Approval",
    "CordonError",
    "Job",
    "Outcome",
    "RunEnded",
    "Session",
    "Settings",
    "SetupError",
    "Status",
    "load_settings",
    "open_session",
    "run_job",
]

# Lightest first: a name loads no more than it needs, and `cordon --help` loads none of them.
_MODULES = ("errors", "outcome", "job", "settings", "approval.approval", "session.api")


def __getattr__(name: str) -> object:
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
