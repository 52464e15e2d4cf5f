"""`reads` rules drawn from a request. Many applications serve reads and writes from one path."""

import json
import re

from proxy_addons.policy.fields import Field, loose_name
from proxy_addons.policy.matchers import Matcher
from proxy_addons.policy.paths import PathPattern
from proxy_addons.policy.request import Request
from proxy_addons.policy.rules import Rule

# Names of fields that choose what the server does, and of those that change from one read to the next.
_SELECTOR = re.compile(
    r"(?:^|_)(?:act|call|cmd|do|fn|func|mode|op|task)$|(?:action|command|eventtarget|method|operation(?:name)?)$"
)
_VOLATILE = re.compile(
    r"(?:^|_)(?:q|s|query|search|term|keywords?|filter|page|offset|start|limit|sort)$"
    r"|csrf|xsrf|token|nonce|sectok|viewstate|eventvalidation"
)
_WORD = re.compile(r"[A-Za-z][\w.-]{0,39}", re.ASCII)
_PLAIN_YAML = re.compile(r"[A-Za-z_/][\w ./*%-]*(?<! )", re.ASCII)


def literal_path(request: Request) -> str:
    return request.path.raw.partition("#")[0].replace("*", "%2A")


def learned_read(request: Request) -> Rule:
    """A rule for the same path and field names, in which only what looks like data may differ."""
    values: dict[str, list[str]] = {}
    pinned: set[str] = set()
    for field in request.fields + request.override_headers:
        if not field.is_nameless:
            values.setdefault(field.name, []).append(field.value)
            if not _is_data(field):
                pinned.add(field.name)
    fields = tuple((name, Matcher(tuple(sent) if name in pinned else None)) for name, sent in values.items())
    ignore = ("",) if any(field.is_nameless for field in request.fields) else ()
    return Rule(request.method, PathPattern(literal_path(request)), fields, ignore, source="marked as a read")


def suggested_read(request: Request) -> str:
    """An entry for `reads`, as YAML. It shows no value but the words that choose an action."""
    target = yaml_text(f"{request.method} {literal_path(request)}")
    fields = request.fields + request.override_headers
    selectors = {field.name: field.value for field in fields if _is_selector(field)}
    for field in fields:
        if selectors.get(field.name, field.value) != field.value or not _WORD.fullmatch(field.value):
            selectors.pop(field.name, None)
    if not selectors or request.unparsed or len(selectors) > 5:
        return target
    others = dict.fromkeys("" if f.is_nameless else f.name for f in fields if f.name not in selectors)
    listed = ", ".join(f"{yaml_text(name)}: {yaml_text(value)}" for name, value in selectors.items())
    ignored = ", ".join(map(yaml_text, others if len(others) <= 5 else ["*"]))
    return f"{{request: {target}, fields: {{{listed}}}" + (f", ignore: [{ignored}]}}" if others else "}")


def yaml_text(text: str) -> str:
    if len(text) > 200:
        text = text[:197] + "..."
    return text if _PLAIN_YAML.fullmatch(text) else json.dumps(text)


def _is_selector(field: Field) -> bool:
    return bool(_SELECTOR.search(loose_name(field.name)))


def _is_data(field: Field) -> bool:
    # A brace may open a GraphQL document or nested JSON, either of which can name another action.
    if _is_selector(field) or "{" in field.value or "<" in field.value:
        return False
    # Actions are named by words and switched by one-character flags. Part numbers and dates have digits.
    has_digits = len(field.value) > 1 and bool(re.search(r"[0-9]", field.value))
    return has_digits or bool(_VOLATILE.search(loose_name(field.name)))
