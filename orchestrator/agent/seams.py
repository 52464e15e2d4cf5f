"""What a session and the loop hand to each other."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from orchestrator.errors import RunEnded

type Json = dict[str, Any]
type Verify = Callable[[], Awaitable[list[str]]]
type Redact = Callable[[Any], Any]


class Record(Protocol):
    def __call__(self, event: str, /, **fields: Any) -> object: ...


@dataclass(frozen=True)
class HostTool:
    """A tool that runs on the host.

    `run` gets only input that fits `input_schema`. It raises `ActionError` to fail the call, or `RunEnded` to
    end the run. What it returns or raises reaches the model as page content.
    """

    name: str
    description: str
    input_schema: Json
    run: Callable[[Json], Awaitable[str]]


@dataclass(frozen=True)
class Finished:
    result: Any
    summary: str


class AccountProblem(RunEnded):
    """The key, billing or a spend limit. Every other run would fail the same way, so a batch should stop."""


class GaveUp(RunEnded):
    """The model said that the task can't be done."""
