"""Steps as the YAML that a person would write."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields

from orchestrator.job import Target, steps
from orchestrator.job.contract import WHOLE
from orchestrator.job.step_reader import FIELD_OF_KEY
from orchestrator.job.steps import Step
from orchestrator.job.url_pattern import UrlPattern

_KEY_OF_FIELD = {field: key for key, field in FIELD_OF_KEY.items()}
_PLAIN = re.compile(r"[\w/](?:[\w ./()&'+*=-]*[\w./)*'])?")


def step_lines(written: Sequence[Step]) -> Iterator[str]:
    for step in written:
        (subject, *options) = sorted(fields(step), key=lambda field: (field.name == "do", field.kw_only))
        yield f"- {step.verb}: {_flow(getattr(step, subject.name))}"
        for option in options:
            value = getattr(step, option.name)
            is_default = option.default is not MISSING and value == option.default and option.name != "max"
            if option.name != "where" and not is_default:
                yield from (f"  {line}" for line in _option_lines(step, option.name, value))


def _option_lines(step: Step, name: str, value: object) -> Iterator[str]:
    if isinstance(step, steps.Each | steps.Pages) and name == "do":
        yield "do:"
        yield from (f"  {line}" for line in step_lines(step.do))
    elif isinstance(step, steps.Table) and name == "columns" and step.columns[0].field != WHOLE:
        yield "columns:"
        yield from (f"  {_flow(column.field)}: {_flow(column)}" for column in step.columns)
    elif name == "until_disabled":
        yield "until: disabled"
    else:
        key = name if isinstance(step, steps.Download) and name == "name" else _KEY_OF_FIELD.get(name, name)
        yield f"{key}: {_flow(value)}"


def _flow(value: object) -> str:
    match value:
        case Target():
            return _flow(((value.kind, value.value),))
        case UrlPattern():
            return _flow((("url", value.text),))
        case steps.Column():
            return _flow((("column", value.header), ("match", value.match)) if value.match else value.header)
        case tuple() if isinstance(value[0], tuple):
            return "{" + ", ".join(f"{_flow(key)}: {_flow(text)}" for key, text in value) + "}"
        case tuple():
            return _flow(value[0]) if len(value) == 1 else f"[{', '.join(map(_flow, value))}]"
        case str() if _PLAIN.fullmatch(value):
            return str(value)
        case str() if "\\" in value and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
