"""Reads `audit.jsonl`. A log may be forged, so each event is held to the schema's types, once, here.

Values are not judged: redaction may have changed any text, and a later release may add words.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from types import NoneType

import orjson

from orchestrator.audit.fields import CUT
from orchestrator.audit.files import lines_of, open_plain
from orchestrator.audit.log import AUDIT_FILE, AUDIT_FORMAT, Event
from orchestrator.audit.schema import Schema, event_schema
from orchestrator.errors import SetupError

_TIME = re.compile(r"(19|20|21)[0-9-]{8}T[0-9:.]{8,15}\+00:00")
_TYPES: dict[str, list[type]] = {
    "string": [str],
    "integer": [int],
    "number": [int, float],
    "boolean": [bool],
    "null": [NoneType],
    "array": [list],
    "object": [dict],
}


class LogReader:
    """Reads a log that may still grow."""

    def __init__(self, run_dir: Path) -> None:
        self._path = run_dir / AUDIT_FILE
        self._offset = self._lines = 0

    def new_events(self) -> Iterator[Event]:
        """A last line with no newline was never acknowledged, and is left out."""
        try:
            with open_plain(self._path) as file:
                file.seek(self._offset)
                for line in lines_of(file):
                    if not line.endswith(b"\n"):
                        return
                    self._offset += len(line)
                    self._lines += 1
                    yield self._parse(line)
        except OSError as error:
            raise SetupError(f"Can't read the audit log {self._path}: {error.strerror}.") from error

    def _parse(self, line: bytes) -> Event:
        try:
            event = orjson.loads(line)
        except orjson.JSONDecodeError:
            event = None
        if not isinstance(event, dict):
            raise self._damaged("it is not a JSON object")
        if self._lines == 1 and (found := event.get("format")) != AUDIT_FORMAT:
            if not (type(found) is int and found > AUDIT_FORMAT):
                raise self._damaged("it names no format")
            raise SetupError(
                f"{self._path} is in format {found}, and this Cordon reads format {AUDIT_FORMAT}. "
                "Upgrade Cordon."
            )
        if field := _misfit(event):
            raise self._damaged(f"its `{field}` is missing or of the wrong kind")
        return event

    def _damaged(self, why: str) -> SetupError:
        return SetupError(f"{self._path}:{self._lines} is damaged: {why}.")


def read_audit_log(run_dir: Path) -> Iterator[Event]:
    """A run's events, in order."""
    return LogReader(run_dir).new_events()


class _Shape:
    """The fields that one kind of event has, and their types. A schema validator would slow searches."""

    def __init__(self, *schemas: Schema) -> None:
        self._required: set[str] = {name for schema in schemas for name in schema["required"]}
        self._types = {
            name: _types_of(field) for schema in schemas for name, field in schema["properties"].items()
        }

    def misfit(self, event: Event) -> str | None:
        if not event.keys() >= self._required:
            return min(self._required - event.keys())
        for name, value in event.items():
            if (types := self._types.get(name)) and type(value) not in types:
                return name
        return None


def _types_of(field: Schema) -> set[type]:
    """Empty if any will do."""
    named = "string" if "enum" in field else field.get("type", [])
    return {kind for name in ([named] if isinstance(named, str) else named) for kind in _TYPES[name]}


_SCHEMA = event_schema()
_ANY_EVENT = _Shape(_SCHEMA)
_SHAPES = {kind: _Shape(_SCHEMA, schema) for kind, schema in _SCHEMA["$defs"].items()}


def _misfit(event: Event) -> str | None:
    kind = str(event.get("event"))
    if field := _SHAPES.get(kind, _ANY_EVENT).misfit(event):
        return field
    if not _is_time(event["time"]):
        return "time"
    if kind == "approval" and not all(map(_is_form_field, event["fields"])):
        return "fields"
    return None


def _is_time(text: str) -> bool:
    try:
        return bool(_TIME.fullmatch(text) and datetime.fromisoformat(text))
    except ValueError:
        return False


def _is_form_field(field: object) -> bool:
    """A name and a value, or the mark where the log's bounds cut the list."""
    return field in (CUT, [CUT]) or (isinstance(field, list) and list(map(type, field)) == [str, str])
