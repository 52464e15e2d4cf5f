"""Reads `result`: a shorthand, any part of which may be a full JSON Schema."""

import json
import re
from typing import Any

from orchestrator.job.contract import Contract, follow
from orchestrator.job.node import Node, quote, read_each
from orchestrator.job.validation import DATE, Schema
from orchestrator.job.values import PARSERS

_JSON_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_TEXT_KEYWORDS = {"type", "required", "title", "description", "pattern", "format"}
_VALUE_KEYWORDS = {"enum", "const", "default", "examples"}
_SCALAR_KEYWORDS = {
    *("description", "title", "enum", "const", "format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_REFERENCES = {"$ref", "$dynamicRef", "$recursiveRef"}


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
    if isinstance(node.content, dict):
        if _is_full_schema(node.content):
            schema: Schema = _as_json(node)
            if isinstance(schema.get("type"), str):
                schema["type"] = node.content["type"].one_of([*PARSERS, "object", "array", "null"], "type")
            return schema | DATE if schema.get("type") == "date" else schema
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
    return dict(DATE) if kind == "date" else {"type": kind}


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


def _check_references(node: Node, schema: Schema) -> None:
    if not isinstance(node.content, str):
        children = node.content.values() if isinstance(node.content, dict) else node.content
        read_each(children, lambda child: _check_references(child, schema))
    elif node.key in _REFERENCES and not isinstance(follow(node.content, schema), dict):
        raise node.problem(
            f"{quote(node.content)} is not in this schema, and nothing is fetched. "
            'Put the definition under `$defs`, and refer to it as "#/$defs/NAME".'
        )
