"""What a job's result must look like: a shorthand, or a full JSON Schema."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any

from orchestrator.errors import ActionError
from orchestrator.job.node import JobError, Node, quote, read_each
from orchestrator.job.values import PARSERS, Value, parse_shown
from orchestrator.text import shorten

type Schema = dict[str, Any]

WHOLE = "result"  # What steps call a result that is a list or one value, and so has no fields.
_MOST_PROBLEMS = 10
_DATE = {"type": "string", "format": "date"}
_KINDS_OF = {str: ["string"], bool: ["boolean"], int: ["integer", "number"], float: ["number"]}
_JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_TEXT_KEYWORDS = {"type", "required", "title", "description", "pattern", "format"}
_VALUE_KEYWORDS = {"enum", "const", "default", "examples"}
_SCALAR_KEYWORDS = {
    *("description", "title", "enum", "const", "format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}


@dataclass(frozen=True)
class Contract:
    schema: Schema | None = None
    full_schema_at: str | None = None  # Shorthand is valid by construction. A full schema needs a check.
    root: Schema | None = None  # For a part of a schema, the whole, into which its references point.

    @property
    def is_whole(self) -> bool:
        return self.schema is not None and self.schema.get("type", "object") != "object"

    @property
    def fields(self) -> dict[str, Any]:
        """The schema of each field that the result names."""
        fields = {WHOLE: self.schema} if self.is_whole else (self.schema or {}).get("properties")
        return fields if isinstance(fields, dict) else {}

    @property
    def required_fields(self) -> list[str]:
        required = [WHOLE] if self.is_whole else (self.schema or {}).get("required")
        return list(map(str, required)) if isinstance(required, list) else []

    def problems(self, value: Any) -> list[str]:
        """How `value` fails the contract, each with its place in the value."""
        if self.schema is None or _plainly_fits(value, self.schema):
            return []
        from jsonschema import Draft202012Validator, FormatChecker
        from jsonschema.validators import validator_for
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        # With a registry of its own, the validator fetches nothing.
        validator = validator_for(self.schema, Draft202012Validator)(
            self.schema, registry=Registry(), format_checker=FormatChecker(["date"])
        )
        try:
            errors = list(islice(validator.iter_errors(value), _MOST_PROBLEMS))
        except RecursionError:
            return ["result: it is nested too deep, or its schema refers to itself without end"]
        except Unresolvable as error:
            return [f"result: its schema refers to {quote(error.ref)}, which it does not hold"]
        return [shorten(f"result{error.json_path[1:]}: {error.message}", 300) for error in errors]

    def type_of(self, field: str) -> str | None:
        """The type that text is converted to for `field`, or None if it takes no single value."""
        if self._resolved(self.fields.get(field)).get("format") == "date":
            return "date"
        return next((kind for kind in PARSERS if kind in self._types(field)), None)

    def may_be_null(self, field: str) -> bool:
        return "null" in self._types(field)

    def item_of(self, field: str) -> "Contract | None":
        """The contract of each item, or None if `field` takes no list."""
        if self.schema is None:
            return self
        if "array" not in self._types(field):
            return None
        item = self._resolved(self._resolved(self.fields[field]).get("items"))
        return Contract(item or None, root=self.root or self.schema)

    def convert(self, field: str, text: str, locale: str | None = None) -> Value:
        """Text from a page as the type of `field`."""
        try:
            return parse_shown(self.type_of(field) or "string", text, locale)
        except ValueError as error:
            remedy = "Set `browser.locale`" if "ambiguous" in str(error) else "Narrow the text with `match`"
            raise ActionError(
                f"Can't read `{field}`: {error} {remedy}, or make the field a string."
            ) from None

    def assemble(self, captured: dict[str, Any]) -> Any:
        """The result that these fields make."""
        return captured.get(WHOLE) if self.is_whole else captured

    def _types(self, field: str) -> list[str]:
        declared = self._resolved(self.fields.get(field)).get("type", "string")
        return declared if isinstance(declared, list) else [declared]

    def _resolved(self, schema: object) -> Schema:
        if isinstance(schema, dict) and isinstance(schema.get("$ref"), str):
            schema = _follow(schema["$ref"], self.root or self.schema)
        return schema if isinstance(schema, dict) else {}

    def check_schema(self) -> None:
        """Raise `JobError` for a bad schema. Not part of loading, as jsonschema is slow to import."""
        if self.schema is None or self.full_schema_at is None:
            return
        from jsonschema import Draft202012Validator, SchemaError
        from jsonschema.validators import validator_for

        try:
            validator_for(self.schema, Draft202012Validator).check_schema(self.schema)
        except SchemaError as error:
            part = f"result{error.json_path[1:]}"
            raise JobError(
                f"{self.full_schema_at}: {part} is not valid JSON Schema: {error.message}."
            ) from None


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
        case _, str() if schema == _DATE:
            with suppress(ValueError):
                return date.fromisoformat(value).isoformat() == value
    return any(schema == {"type": kind} for kind in _KINDS_OF.get(type(value), ()))


def read_contract(node: Node) -> Contract:
    schema = _read_schema(node)
    _check_references(node, schema)
    return Contract(schema, node.where if _holds_full_schema(node) else None)


def _holds_full_schema(node: Node) -> bool:
    if isinstance(node.content, dict):
        return _is_full_schema(node.content) or any(map(_holds_full_schema, node.content.values()))
    return isinstance(node.content, list) and any(map(_holds_full_schema, node.content))


def _is_full_schema(keys: dict[str, Node]) -> bool:
    """`{type: string, id: integer}` is not: it is shorthand, for a result with a field called `type`."""
    if any(key.startswith("$") or key in {"anyOf", "oneOf", "allOf"} for key in keys):
        return True
    if "type" not in keys:
        fields = keys["properties"].content if "properties" in keys else None
        return isinstance(fields, dict) and all(field.is_mapping for field in fields.values())
    return keys["type"].content in ("object", "array") or all(
        key in _SCALAR_KEYWORDS and node.content not in list(PARSERS)
        for key, node in keys.items()
        if key != "type"
    )


def _read_schema(node: Node) -> Schema:
    """Shorthand, any part of which may be a full schema."""
    if isinstance(node.content, dict):
        if _is_full_schema(node.content):
            schema: Schema = _as_json(node)
            if isinstance(schema.get("type"), str):
                schema["type"] = node.content["type"].one_of([*PARSERS, "object", "array", "null"], "type")
            return schema | _DATE if schema.get("type") == "date" else schema
        fields = node.entries(_read_schema)
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }
    if isinstance(node.content, list):
        if len(node.content) != 1:
            raise node.problem(f"the list `{node.key}` must hold one type, such as [string].")
        return {"type": "array", "items": _read_schema(node.content[0])}
    kind = node.one_of(PARSERS, "type")
    return dict(_DATE) if kind == "date" else {"type": kind}


def _as_json(node: Node, keep_text: bool = False) -> Any:
    """A schema's numbers and booleans as such, except where only text makes sense."""
    if node.key == "$schema":
        return node.text()
    if isinstance(node.content, list):
        return [_as_json(item, keep_text) for item in node.content]
    if isinstance(node.content, dict):
        is_string = "type" in node.content and node.content["type"].content == "string"
        textual = _TEXT_KEYWORDS | _VALUE_KEYWORDS if is_string else _TEXT_KEYWORDS
        return node.entries(lambda child: _as_json(child, child.key in textual))
    if node.quoted or keep_text or not _JSON_LITERAL.fullmatch(node.content):
        return node.content
    return json.loads(node.content)


def _follow(reference: str, schema: object) -> object:
    """The part of `schema` that a reference such as `#/$defs/part` points at, if any."""
    start, *steps = reference.split("/")
    for step in steps:
        schema = schema.get(step) if isinstance(schema, dict) else None
    return schema if start == "#" else None


def _check_references(node: Node, schema: Schema) -> None:
    if not isinstance(node.content, str):
        children = node.content.values() if isinstance(node.content, dict) else node.content
        read_each(children, lambda child: _check_references(child, schema))
    elif node.key in _REFERENCES and not isinstance(_follow(node.content, schema), dict):
        raise node.problem(
            f"{quote(node.content)} is not in this schema, and nothing is fetched. "
            'Put the definition under `$defs`, and refer to it as "#/$defs/NAME".'
        )
