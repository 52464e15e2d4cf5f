"""Checks a value against a JSON Schema, in bounded time. jsonschema loads only when it is needed."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import count, islice
from typing import Any

from orchestrator.errors import ActionError
from orchestrator.job.matching import find_all
from orchestrator.job.node import quote
from orchestrator.text import shorten

type Schema = dict[str, Any]

DATE = {"type": "string", "format": "date"}

_MOST_PROBLEMS = 10
_SPARE_REFERENCES = 10_000  # Beyond one for each character of the value.
_KINDS_OF = {str: ["string"], bool: ["boolean"], int: ["integer", "number"], float: ["number"]}


def problems_with(value: Any, schema: Schema) -> list[str]:
    if _plainly_fits(value, schema):
        return []
    from referencing.exceptions import Unresolvable

    try:
        errors = list(islice(_validator(schema, len(repr(value))).iter_errors(value), _MOST_PROBLEMS))
    except RecursionError:
        return ["result: it is nested too deep, or its schema refers to itself without end"]
    except Unresolvable as error:
        return [f"result: its schema refers to {quote(error.ref)}, which it does not hold"]
    except ActionError as error:
        return [f"result: {error}"]
    return [shorten(f"result{error.json_path[1:]}: {error.message}", 300) for error in errors]


def fault_in(schema: Schema) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"result{error.json_path[1:]} is not valid JSON Schema: {error.message}."
    return None


def _validator(schema: Schema, value_size: int) -> Any:
    from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
    from referencing import Registry

    draft, followed = validators.validator_for(schema, Draft202012Validator), count()

    def pattern(_validator: object, wanted: str, text: object, _schema: object) -> Iterator[ValidationError]:
        if isinstance(text, str) and not find_all(wanted, text):
            yield ValidationError(f"{text!r} does not match {wanted!r}")

    def reference(*arguments: Any) -> Any:
        if next(followed) > value_size + _SPARE_REFERENCES:
            raise ActionError("its schema's references multiply. Write them out, or use fewer.")
        return draft.VALIDATORS["$ref"](*arguments)

    bounded = validators.extend(draft, {"pattern": pattern, "$ref": reference})  # type: ignore[no-untyped-call]
    # `$schema` would bring the plain draft back. With a registry of its own, the validator fetches nothing.
    body = {keyword: part for keyword, part in schema.items() if keyword != "$schema"}
    return bounded(body, registry=Registry(), format_checker=FormatChecker(["date"]))


def _plainly_fits(value: object, schema: object) -> bool:
    """Passes a good result of a shorthand without jsonschema, which takes 50 ms to import."""
    match schema, value:
        case {"type": "object", "properties": dict(fields), "required": required, **others}, dict():
            return (
                others == {"additionalProperties": False}
                and list(fields) == required
                and value.keys() == fields.keys()
                and all(_plainly_fits(value[name], field) for name, field in fields.items())
            )
        case {"type": "array", "items": item, **others}, list():
            return not others and all(_plainly_fits(each, item) for each in value)
        case _, str() if schema == DATE:
            with suppress(ValueError):
                return date.fromisoformat(value).isoformat() == value
    return any(schema == {"type": kind} for kind in _KINDS_OF.get(type(value), ()))
