"""`transcript.jsonl`: the conversation, redacted, one entry a line, with its screenshots in files."""

import base64
import json
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from orchestrator.agent.seams import Json, Redact
from orchestrator.audit.archive import TRANSCRIPT_FILE
from orchestrator.audit.files import open_private
from orchestrator.errors import RunEnded

TRANSCRIPT_FORMAT = 1


class Transcript:
    def __init__(self, run_dir: Path, redact: Redact, omit: Collection[str] = ()) -> None:
        self._omit = omit
        self._run_dir, self._redact = run_dir, redact
        self._screenshots = 0

    def begin(self, model: str, system: str, tools: list[Any]) -> None:
        self.add("system", [], format=TRANSCRIPT_FORMAT, model=model, prompt=system, tools=tools)

    def add(self, role: str, content: list[Json], **fields: object) -> None:
        try:
            entry = self._redact({"role": role, **fields, "content": [self._stored(b) for b in content]})
            line = json.dumps({"time": datetime.now(UTC).isoformat(timespec="milliseconds"), **entry})
            if "transcript" not in self._omit:
                _append(self._run_dir / TRANSCRIPT_FILE, f"{line}\n".encode())
        except OSError as error:
            raise RunEnded(
                f"The transcript in {self._run_dir} could not be written: {error.strerror}. "
                "Check the disk's space and permissions."
            ) from error

    def _stored(self, block: Json) -> Json:
        match block:
            case {"type": "image", "source": source}:
                return {"type": "image", "file": None if "screenshots" in self._omit else self._save(source)}
            case {"type": "thinking", "thinking": thinking}:
                return {"type": "thinking", "thinking": thinking}  # Its signature is long and opaque.
            case {"type": "tool_result", "content": list(content)}:
                return {**block, "content": [self._stored(part) for part in content]}
        return block

    def _save(self, source: Json) -> str:
        self._screenshots += 1
        name = f"screenshots/{self._screenshots:04}.{source['media_type'].removeprefix('image/')}"
        path = self._run_dir / name
        path.parent.mkdir(mode=0o700, exist_ok=True)
        _append(path, base64.b64decode(source["data"]))
        return name


def _append(path: Path, data: bytes) -> None:
    with open(path, "ab", opener=open_private) as file:
        file.write(data)
