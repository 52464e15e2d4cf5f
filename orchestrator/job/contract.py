"""What a job's result must look like: a shorthand, or a full JSON Schema."""

import json
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from orchestrator.errors import ActionError
from orchestrator.job.node import JobError, Node, quote
from orchestrator.job.values import PARSERS, Value
from orchestrator.text import shorten

type Schema = dict[str, Any]

_MOST_PROBLEMS = 10
_JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_TEXT_KEYWORDS = {"type", "required", "title", "description", "pattern", "format"}
_VALUE_KEYWORDS = {"enum", "const", "default", "examples"}
_REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}


@dataclass(frozen=True)
class Contract:
    schema: Schema | None = None
    unchecked_at: str | None = None  # Where a schema stands that the user wrote out in full.

    @property
    def fields(self) -> dict[str, Any]:
        """The schema of each field that the result names."""
        fields = (self.schema or {}).get("properties")
        return fields if isinstance(fields, dict) else {}

    @property
    def required_fields(self) -> list[str]:
        required = (self.schema or {}).get("required")
        return list(map(str, required)) if isinstance(required, list) else []

    def problems(self, value: object) -> list[str]:
        """How `value` fails the contract, each with its place in the value."""
        if self.schema is None:
            return []
        from jsonschema import Draft202012Validator, FormatChecker
        from jsonschema.validators import validator_for
        from referencing import Registry

        # With a registry of its own, the validator fetches nothing.
        validator = validator_for(self.schema, Draft202012Validator)(
            self.schema, registry=Registry(), format_checker=FormatChecker(["date"])
        )
        return [
            shorten(f"result{error.json_path[1:]}: {error.message}", 300)
            for error in islice(validator.iter_errors(value), _MOST_PROBLEMS)
        ]

    def type_of(self, field: str) -> str | None:
        """The type that text is converted to for `field`, or None if it takes no single value."""
        schema = self.fields.get(field)
        if not isinstance(schema, dict):
            return "string"
        if schema.get("format") == "date":
            return "date"
        declared = schema.get("type", "string")
        types = declared if isinstance(declared, list) else [declared]
        return next((kind for kind in PARSERS if kind in types), None)

    def convert(self, field: str, text: str) -> Value:
        """Text from a page as the type of `field`."""
        try:
            return PARSERS[self.type_of(field) or "string"](text)
        except ValueError as error:
            raise ActionError(
                f"Can't read `{field}`: {error} Narrow the text with `match`, or make the field a string."
            ) from None

    def check_schema(self) -> None:
        """Raise `JobError` for a bad schema. Not part of loading, as jsonschema is slow to import."""
        if self.schema is None or self.unchecked_at is None:
            return
        from jsonschema import Draft202012Validator, SchemaError
        from jsonschema.validators import validator_for

        try:
            validator_for(self.schema, Draft202012Validator).check_schema(self.schema)
        except SchemaError as error:
            raise JobError(
                f"{self.unchecked_at}: result{error.json_path[1:]} is not valid JSON Schema: {error.message}."
            ) from None


def read_contract(node: Node) -> Contract:
    if not _is_full_schema(node):
        return Contract(_expand_shorthand(node))
    return Contract(_as_json(node, node), node.where)


def _is_full_schema(node: Node) -> bool:
    """`{type: string, id: integer}` is shorthand, for a result with a field called `type`."""
    if not isinstance(node.content, dict):
        return False
    kind = node.content.get("type")
    return (kind is not None and kind.content in ("object", "array")) or any(
        key.startswith("$") or key in {"anyOf", "oneOf", "allOf"} for key in node.content
    )


def _expand_shorthand(node: Node) -> Schema:
    if isinstance(node.content, dict):
        fields = node.entries(_expand_shorthand)
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }
    if isinstance(node.content, list):
        if len(node.content) != 1:
            raise node.problem(f"the list `{node.key}` must hold one type, such as [string].")
        return {"type": "array", "items": _expand_shorthand(node.content[0])}
    kind = node.one_of(PARSERS, "type")
    return {"type": "string", "format": "date"} if kind == "date" else {"type": kind}


def _as_json(node: Node, root: Node, keep_text: bool = False) -> Any:
    """A schema's numbers and booleans as such, except where only text makes sense."""
    if isinstance(node.content, list):
        return [_as_json(item, root, keep_text) for item in node.content]
    if isinstance(node.content, dict):
        is_string = "type" in node.content and node.content["type"].content == "string"
        textual = _TEXT_KEYWORDS | _VALUE_KEYWORDS if is_string else _TEXT_KEYWORDS
        return node.entries(lambda child: _as_json(child, root, child.key in textual))
    if node.key in _REFERENCES:
        _check_reference(node, root)
    if node.quoted or keep_text or not _JSON_LITERAL.fullmatch(node.content):
        return node.content
    return json.loads(node.content)


def _check_reference(node: Node, root: Node) -> None:
    start, *steps = node.text().split("/")
    target: Node | None = root if start == "#" else None
    for step in steps:
        target = target.mapping().get(step) if target and target.is_mapping else None
    if target is None:
        raise node.problem(
            f"{quote(node.text())} is not in this schema, and nothing is fetched. "
            'Put the definition under `$defs`, and refer to it as "#/$defs/NAME".'
        )
