"""What a client is offered. The browser's tools are read from the SDK's own input models."""

import ast
import inspect
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

from anthropic.types.beta import BetaBrowserMemberInput
from mcp.types import Tool
from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from orchestrator.agent.seams import HostTool, Json
from orchestrator.browser.toolset import optional_members
from orchestrator.job import Plan

MEMBERS: dict[str, type[BaseModel]] = {
    to_snake(model.__name__.removeprefix("BetaBrowser").removesuffix("Input")): model
    for model in get_args(BetaBrowserMemberInput)
}

# Every tool's schema is in every prompt, and these say nothing to a model.
_NOISE = {"$defs", "additionalProperties", "default", "description", "title"}


def offered_tools(plan: Plan, host_tools: Sequence[HostTool]) -> list[Tool]:
    optional = optional_members(plan)
    return [
        *(_member(name, model) for name, model in MEMBERS.items() if optional.get(name, True)),
        *(
            Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)
            for tool in host_tools
        ),
    ]


def _member(name: str, model: type[BaseModel]) -> Tool:
    generated = model.model_json_schema()
    schema = _plain(generated, generated.get("$defs", {}))
    for field, text in _field_descriptions(model).items():
        schema["properties"][model.model_fields[field].alias or field]["description"] = text
    return Tool(name=name, description=_one_line(generated["description"]), input_schema=schema)


def _plain(schema: Json, definitions: Json) -> Json:
    """With no `$ref` and no null for "left out", which several clients can't read."""
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    plain: dict[str, Any] = {key: value for key, value in schema.items() if key not in _NOISE}
    if "properties" in plain:
        plain["properties"] = {name: _plain(each, definitions) for name, each in plain["properties"].items()}
    if "anyOf" in plain:
        choices = [_plain(each, definitions) for each in plain["anyOf"] if each != {"type": "null"}]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    return plain


def _field_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """The SDK states each field's meaning and bounds in a string below it, which only the source has."""
    descriptions = {}
    for definition in ast.parse(inspect.getsource(model)).body:
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=field)), ast.Expr(value=ast.Constant(value=str(text))):
                    descriptions[field] = _one_line(text)
    return descriptions


def _one_line(text: str) -> str:
    return " ".join(text.split())
