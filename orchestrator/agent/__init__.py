"""The Claude loop. Importing the SDK takes over a second, so only `run_task` and `make_client()` do."""

from typing import TYPE_CHECKING

from orchestrator.agent.client import has_api_key, make_client
from orchestrator.agent.seams import AccountProblem, Finished, GaveUp, HostTool

if TYPE_CHECKING:
    from orchestrator.agent.loop import run_task

__all__ = ["AccountProblem", "Finished", "GaveUp", "HostTool", "has_api_key", "make_client", "run_task"]


def __getattr__(name: str) -> object:
    if name != "run_task":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from orchestrator.agent.loop import run_task

    return run_task
