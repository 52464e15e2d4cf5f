"""A run's audit log as the lines of its page, each with the picture that shows how it left the browser."""

import functools
from bisect import bisect_left
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from orchestrator.audit import AUDIT_FILE, read_audit_log
from orchestrator.audit.archive import screenshots
from orchestrator.errors import SetupError
from orchestrator.session.narration import Narrator

MAX_LINES = 1000
_ACTIONS = frozenset({"step", "tool", "error", "person"})


@dataclass(frozen=True)
class Line:
    number: int
    time: datetime
    word: str
    text: str
    colour: str


@dataclass(frozen=True)
class Story:
    task: str | None = None
    lines: list[Line] = field(default_factory=list)  # The last of them, if there are too many.
    blocked: list[Line] = field(default_factory=list)
    left_out: int = 0
    problem: str | None = None  # Why the log can't be read.


def story_of(folder: Path | None) -> Story:
    log = folder and folder / AUDIT_FILE
    try:
        return _story(log.parent, log.stat().st_size) if log and log.is_file() else Story()
    except SetupError as error:
        return Story(problem=str(error))


def pictures_of(story: Story, folder: Path) -> dict[int, str]:
    """By line, the name of the last picture that was taken before the next action began."""
    taken = sorted((path.stat().st_mtime, path.name) for path in screenshots(folder))
    pictures, limit = {}, float("inf")
    for line in reversed(story.lines):
        if place := bisect_left(taken, (limit, "")):
            pictures[line.number] = taken[place - 1][1]
        if line.word in _ACTIONS:
            limit = line.time.timestamp()
    return pictures


@functools.lru_cache(maxsize=16)
def _story(folder: Path, _size: int) -> Story:
    narrator, task, lines = Narrator(), None, []
    for event in read_audit_log(folder):
        if event["event"] == "run_started":
            task = event.get("task")
        elif told := narrator.line(event["event"], event):
            lines.append(Line(event["seq"], datetime.fromisoformat(event["time"]), *told))
    blocked = [line for line in lines if line.word == "blocked"][:MAX_LINES]
    return Story(task, lines[-MAX_LINES:], blocked, max(len(lines) - MAX_LINES, 0))
