"""The JSON Schema of a line of `audit.jsonl`."""

from typing import Any

from orchestrator.audit.log import AUDIT_FORMAT
from orchestrator.errors import Status
from orchestrator.outcome import WriteState
from proxy_addons.policy import Cause, Verdict

type Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_MAYBE_TEXT: Schema = {"type": ["string", "null"]}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_NUMBER: Schema = {"type": "number"}
_FLAG: Schema = {"type": "boolean"}
_OBJECT: Schema = {"type": "object"}
_TEXTS: Schema = {"type": "array", "items": _TEXT}
_OBJECTS: Schema = {"type": "array", "items": _OBJECT}
_SHA256: Schema = {"type": "string", "pattern": "^[0-9a-f]{64}$"}
_RULINGS = ["approved", "denied", "unanswered", "abandoned", "dry_run", "read"]


def _said(schema: Schema, description: str) -> Schema:
    return {**schema, "description": description}


def _event(description: str, optional: Schema | None = None, /, **required: Schema) -> Schema:
    return {"description": description, "required": list(required), "properties": required | (optional or {})}


_EVENTS = {
    "run_started": _event(
        "What the run was, and what it was allowed to do.",
        job=_said(_TEXT, "The job's name, else its file's path."),
        key=_MAYBE_TEXT,
        inputs=_OBJECT,
        dry_run=_FLAG,
        work=_said(_MAYBE_TEXT, "The batch row or scheduled time that the run is an attempt at."),
        image=_TEXT,
        cordon=_said(_TEXT, "Cordon's version."),
        host=_said(_TEXT, "The machine."),
        task=_MAYBE_TEXT,
        model=_MAYBE_TEXT,
        job_file=_TEXT,
        job_sha256=_SHA256,
        job_lines=_said(_TEXTS, "The job file, redacted."),
        sites=_TEXTS,
        policy=_said(_OBJECTS, "Each site with its access and rules, the inputs filled in."),
        credentials=_said(_TEXTS, "Their names in the vault."),
        limits=_OBJECT,
        ceilings=_said(_OBJECTS, "The `path` and `sha256` of each ceiling that applied."),
        resolve=_TEXTS,
        local={"type": "array", "items": _COUNT},
        upstream_proxy=_MAYBE_TEXT,
        omitted=_TEXTS,
    ),
    "browser_started": _event("The browser is up.", chromium=_TEXT),
    "request": _event(
        "The gate's decision. It is written before the request can leave.",
        {
            "rule": _said(_TEXT, "The rule that decided, else the site's access and name."),
            "call": _said(_COUNT, "The `seq` of the latest `tool_call`, `step` or `taken_over`."),
            "destination": _said(_TEXT, "Sec-Fetch-Dest: document, script, image, ..."),
            "size": _said(_COUNT, "Bytes in the body. Absent if there is none."),
            "suggested_read": _said(_TEXT, "An entry for `reads` that would pass it."),
        },
        request_id=_TEXT,
        method=_TEXT,
        url=_TEXT,
        decision={"enum": list(Verdict)},
        reason=_TEXT,
        cause=_said({"enum": [*Cause, "host"]}, "`host`: refused before the gate saw it."),
    ),
    "response": _event(
        "The site's answer began, or the request failed.",
        {
            "status": _COUNT,
            "error": _TEXT,
            "proxy": _said(_TEXT, "The upstream proxy that it went through."),
            "content_type": _TEXT,
            "size": _said(_COUNT, "Bytes in the body, as declared. If absent, a `transfer` follows."),
        },
        request_id=_TEXT,
        address=_said(_MAYBE_TEXT, "The IP address that was dialled."),
    ),
    "transfer": _event("A body of undeclared size ended.", request_id=_TEXT, size=_COUNT),
    "approval": _event(
        "The ruling on a held request.",
        request_id=_TEXT,
        decision={"enum": _RULINGS},
        approver=_MAYBE_TEXT,
        rule=_MAYBE_TEXT,
        reason=_MAYBE_TEXT,
        method=_TEXT,
        url=_TEXT,
        fields=_said({"type": "array", "items": _TEXTS}, "Pairs of a name and a value."),
    ),
    "write": _event(
        "A write is about to leave (`sending`), or has come to its end.",
        {
            **dict.fromkeys(["method", "url", "approver", "reason"], _MAYBE_TEXT),
            "status": {"type": ["integer", "null"]},
        },
        request_id=_TEXT,
        state={"enum": list(WriteState)},
    ),
    "download": _event("A file was kept.", url=_TEXT, path=_TEXT, sha256=_SHA256, size=_COUNT),
    "navigation": _event("A tab showed another page.", url=_TEXT, tab=_TEXT),
    "console": _event("A page's console message.", tab=_TEXT, level=_TEXT, text=_TEXT),
    "masked": _event("A site sent a password back, and the gate masked it.", url=_TEXT),
    "tool_call": _event("A tool call began.", tool=_TEXT, input={}),
    "tool_error": _event("The latest tool call failed.", tool=_TEXT, error=_TEXT),
    "step": _event("A step began.", where=_TEXT, action=_TEXT),
    "step_failed": _event("A step failed.", where=_TEXT, optional=_FLAG, error=_TEXT),
    "action": _event(
        "The job's `actions` denied an action, or had a person confirm it.",
        {"approver": _MAYBE_TEXT},
        decision={"enum": _RULINGS[:3]},
        category=_TEXT,
        action=_TEXT,
        url=_TEXT,
    ),
    "sign_in": _event(
        "A sign-in ended.",
        {"rejected": _FLAG},
        name=_TEXT,
        username=_MAYBE_TEXT,
        origin=_TEXT,
        tries=_COUNT,
        error=_MAYBE_TEXT,
    ),
    "hand_over": _event("Claude asked a person for help.", reason=_TEXT, person=_TEXT),
    "taken_over": _event("A person took the browser.", person=_TEXT, to_sign_in=_FLAG),
    "handed_back": _event("The person gave it back.", person=_TEXT),
    "routine": _event("News of the job's learned routine.", text=_TEXT),
    "routine_learned": _event("A routine was learned, or could not be.", path=_MAYBE_TEXT, text=_MAYBE_TEXT),
    "model_turn": _event(
        "Claude answered.",
        dict.fromkeys(["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"], _COUNT),
        turn=_COUNT,
        stop_reason=_MAYBE_TEXT,
        text=_MAYBE_TEXT,
        cost=_said(_NUMBER, "US dollars."),
    ),
    "model_retry": _event("The model's API is tried again.", attempt=_COUNT, wait=_NUMBER, reason=_TEXT),
    "run_ended": _event("The outcome.", status={"enum": list(Status)}, reason=_MAYBE_TEXT, usage=_OBJECT),
}


def event_schema() -> Schema:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A line of Cordon's audit.jsonl",
        "description": "Events and fields may be added within a format. Skip those that you don't know.",
        "type": "object",
        "required": ["time", "run_id", "seq", "event", "hash"],
        "properties": {
            "time": {"type": "string", "format": "date-time"},
            "run_id": _TEXT,
            "seq": _said(_COUNT, "The line's number, from 1."),
            "event": _TEXT,
            "format": _said({"const": AUDIT_FORMAT}, "On the first line."),
            "hash": _said(
                _SHA256,
                "Always last. SHA-256 of the previous line's hash (for the first, the run's id) "
                'and this line up to `,"hash":`.',
            ),
        },
        "allOf": [
            {"if": {"properties": {"event": {"const": name}}}, "then": {"$ref": f"#/$defs/{name}"}}
            for name in _EVENTS
        ],
        "$defs": _EVENTS,
    }
