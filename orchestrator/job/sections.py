"""The small sections of a job, with their defaults."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.job import quantities
from orchestrator.job.node import Node
from orchestrator.job.template import PathTemplate, Scope, SourcePathTemplate, Template, Values

DEFAULT_MODEL = "claude-opus-5-5"


@dataclass(frozen=True)
class Limits:
    turns: int = 40
    actions: int = 200
    pages: int = 100
    time: float = 600.0  # Seconds
    action_time: float = 30.0  # Seconds
    cost: float = 1.0  # US dollars
    output: int = 50_000


@dataclass(frozen=True)
class ApprovalTimes:
    wait: float = 120.0  # Seconds
    valid: float = 86_400.0  # Seconds


@dataclass(frozen=True)
class Browser:
    locale: str | None = None
    timezone: str | None = None
    width: int = 1280
    height: int = 720


@dataclass(frozen=True)
class Downloads:
    types: tuple[str, ...] = ()  # Extensions in lower case, with no dot. Empty: any.
    max_size: int = 50_000_000
    to: Path | None = None


@dataclass(frozen=True)
class DownloadsTemplate:
    types: tuple[str, ...] = Downloads.types
    max_size: int = Downloads.max_size
    to: PathTemplate | None = None

    def filled(self, values: Values, folder: Path) -> Downloads:
        return Downloads(self.types, self.max_size, locate(self.to.fill(values), folder) if self.to else None)


@dataclass(frozen=True)
class Uploads:
    folder: Path


def locate(path: str, folder: Path) -> Path:
    """A path from a job file in `folder`."""
    return folder / (Path(path).expanduser() if path.startswith("~/") else path)


def read_count(node: Node) -> int:
    return node.parse(quantities.parse_count)


def read_word(node: Node) -> str:
    return node.parse(quantities.parse_word)


def read_limits(node: Node) -> Limits:
    return Limits(
        **node.fields(
            turns=read_count,
            actions=read_count,
            pages=read_count,
            time=_read_duration,
            action_time=_read_duration,
            cost=lambda child: child.parse(quantities.parse_dollars),
            output=read_count,
        )
    )


def read_approval(node: Node) -> ApprovalTimes:
    return ApprovalTimes(**node.fields(wait=_read_duration, valid=_read_duration))


def read_browser(node: Node) -> Browser:
    found = node.fields(
        locale=lambda child: child.parse(quantities.parse_locale),
        timezone=lambda child: child.parse(quantities.parse_timezone),
        viewport=lambda child: child.parse(quantities.parse_viewport),
    )
    return Browser(found.get("locale"), found.get("timezone"), *found.get("viewport", ()))


def read_downloads(node: Node, scope: Scope) -> DownloadsTemplate:
    return DownloadsTemplate(
        **node.fields(
            types=lambda child: child.some(lambda item: item.parse(quantities.parse_file_type)),
            max_size=lambda child: child.parse(quantities.parse_size),
            to=lambda child: scope.template(child, PathTemplate),
        )
    )


def read_uploads(node: Node, scope: Scope) -> Template:
    readers = {"from": lambda child: scope.template(child, SourcePathTemplate)}
    folder: Template = node.fields("from", **readers)["from"]
    return folder


def _read_duration(node: Node) -> float:
    return node.parse(quantities.parse_duration)
