"""The job file's JSON Schema, for editors. The reader is the judge: this only knows keys and shapes."""

from collections.abc import Iterable

from orchestrator.errors import Status
from orchestrator.job.actions import CATEGORIES, LOOSE_TO_STRICT
from orchestrator.job.contract import Contract
from orchestrator.job.sections import DEFAULT_MODEL, Limits
from orchestrator.job.step_reader import StepReader
from orchestrator.job.target import KINDS
from orchestrator.job.template import Scope
from orchestrator.job.validation import Schema
from orchestrator.job.values import PARSERS
from proxy_addons.policy import Access

# An editor's YAML takes `50` for a number and `no` for a flag. Cordon keeps both as typed.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_TEXT_OR_BLANK: Schema = {"type": [*_TEXT["type"], "null"]}
_COUNT: Schema = {"type": ["integer", "string"], "minimum": 1}
_DURATION: Schema = {"type": "string", "examples": ["90s", "10m", "1h30m", "7d"]}


def job_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",  # The newest that most editors know.
        "title": "A Cordon job",
        **_keys(
            "sites", **{key: {**shape, "description": text} for key, (text, shape) in _sections().items()}
        ),
        "anyOf": [{"required": ["task"]}, {"required": ["steps"]}],
        "definitions": _definitions(),
    }


def _sections() -> dict[str, tuple[str, Schema]]:
    typed_input = _keys(type=_choice(PARSERS), default=_TEXT)
    limits = {name: {**_COUNT, "default": value} for name, value in vars(Limits()).items()}
    check = _keys(text=_TEXT, url=_TEXT, sent=_ref("countedRule"), downloads=_COUNT)
    schedule = _keys("cron", cron=_TEXT, timezone=_TEXT, catch_up=_DURATION)
    return {
        "name": ("The job's identity. Without it, that is its file's path.", _TEXT),
        "task": ("What Claude is to do.", _TEXT),
        "steps": ("What to do, with no model.", _ref("steps")),
        "start": ("The first page.", _TEXT),
        "inputs": (
            "Values for {{ name }}: a default, or a type.",
            _map(_either(_TEXT_OR_BLANK, typed_input)),
        ),
        "key": ("A key whose write has left never runs again. It needs `name`.", _TEXT),
        "sites": ("All that the browser may reach.", _map(_either(_choice(Access), _ref("site")))),
        "credentials": ("Names in the vault.", _some(_TEXT)),
        "downloads": (
            "Without this, downloads are refused.",
            _keys(types=_some(_TEXT), max_size=_TEXT, to=_TEXT),
        ),
        "uploads": ("Without this, uploads are refused.", _keys("from", **{"from": _TEXT})),
        "actions": ("Which kinds of action are allowed, confirmed or denied.", _ref("actions")),
        "approval": ("How long to wait, and a late approval's life.", _keys(wait=_DURATION, valid=_DURATION)),
        "limits": (
            "Where a run stops.",
            _keys(**limits | {"time": _DURATION, "action_time": _DURATION, "cost": _TEXT}),
        ),
        "model": ("Which Claude.", {"type": "string", "default": DEFAULT_MODEL}),
        "browser": ("What sites see.", _keys(locale=_TEXT, timezone=_TEXT, viewport=_TEXT)),
        "result": ("Fields and their types, or a JSON Schema.", {"type": ["object", "array", "string"]}),
        "verify": ("What must hold for a run to succeed.", _some(check)),
        "output": ("Files to append each result to.", _keys(csv=_TEXT, jsonl=_TEXT, add=_map(_TEXT))),
        "schedule": ("When `cordon serve` runs it.", _either(_TEXT, schedule)),
        "notify": ("Who hears of an outcome.", _keys("to", to=_some(_TEXT), when=_some(_choice(Status)))),
    }


def _definitions() -> dict[str, Schema]:
    values = _some(_TEXT_OR_BLANK)
    fields = _either({"const": "any"}, _map(_either(values, _keys(equals=values, min=_TEXT, max=_TEXT))))
    rule = {"request": _TEXT, "fields": fields, "ignore": _some(_TEXT)}
    return {
        "site": _keys(
            "access",
            access=_choice(Access),
            **dict.fromkeys(("paths", "addresses", "graphql", "websockets"), _some(_TEXT)),
            **dict.fromkeys(("block", "confirm", "reads", "sign_in"), _some(_ref("rule"))),
            allow=_some(_ref("countedRule")),
            actions=_ref("actions"),
        ),
        "rule": _either(_TEXT, _keys("request", **rule)),
        "countedRule": _either(_TEXT, _keys("request", **rule, times=_COUNT)),
        "actions": _keys(
            default=_choice(LOOSE_TO_STRICT), **dict.fromkeys(LOOSE_TO_STRICT, _some(_choice(CATEGORIES)))
        ),
        "target": _keys(**dict.fromkeys(sorted(KINDS), _TEXT)) | {"minProperties": 1, "maxProperties": 1},
        "steps": {"type": "array", "items": _either(*_steps())},
    }


def _steps() -> Iterable[Schema]:
    target = _ref("target")
    subjects = {
        "goto": _TEXT,
        "press": _TEXT,
        "sign_in": _TEXT,
        "expect": _either(target, _keys("url", url=_TEXT)),
    }
    options = {"do": _ref("steps"), "on": target, "in": target, "max": _COUNT}
    for verb, (keys, required) in StepReader(Scope({}), Contract(), (), ()).grammar().items():
        shapes = {key: options.get(key, {}) for key in keys}
        yield _keys(verb, *required, **{verb: subjects.get(verb, target)}, **shapes, optional=_TEXT)


def _keys(*required: str, **properties: Schema) -> Schema:
    shape = {"type": "object", "properties": properties, "additionalProperties": False}
    return shape | ({"required": list(required)} if required else {})


def _map(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _some(item: Schema) -> Schema:
    """A lone value counts as a list of one."""
    return _either({"type": "array", "items": item}, item)


def _either(*shapes: Schema) -> Schema:
    return {"anyOf": list(shapes)}


def _choice(words: Iterable[str]) -> Schema:
    return {"enum": list(words)}


def _ref(name: str) -> Schema:
    # In this draft, a $ref hides what stands beside it.
    return {"allOf": [{"$ref": f"#/definitions/{name}"}]}
