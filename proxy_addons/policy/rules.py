"""A rule, and its two ways of matching.

As a restriction (`block`, `confirm`) it *catches* whatever might match.
As a permission (`reads`, `sign_in`, `allow`) it *permits* only what surely does.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Final, Self
from urllib.parse import quote, unquote_plus

from proxy_addons.policy.errors import PolicyError, quoted
from proxy_addons.policy.fields import Field, loose_family, loose_name, loose_readings
from proxy_addons.policy.matchers import Matcher
from proxy_addons.policy.paths import PathPattern, glob_matches
from proxy_addons.policy.request import READ_METHODS, Request

ANY_METHOD = "*"

_WEBDAV = ("COPY", "LOCK", "MERGE", "MKCOL", "MOVE", "PROPFIND", "PROPPATCH", "REPORT", "SEARCH", "UNLOCK")
_METHODS = frozenset({ANY_METHOD, *READ_METHODS, "POST", "PUT", "PATCH", "DELETE", "QUERY", *_WEBDAV})
_RULE = re.compile(r"(?:(?P<method>[A-Za-z]+|\*)\s+)?(?P<path>[/*][^?]*)\??(?P<query>.*)")
_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")


class AnyFields(Enum):
    ANY = auto()


ANY_FIELDS: Final = AnyFields.ANY


@dataclass(frozen=True)
class Rule:
    method: str
    path: PathPattern
    fields: tuple[tuple[str, Matcher], ...] | AnyFields | None = None
    ignore: tuple[str, ...] = ()
    times: int = 1
    source: str = ""

    @classmethod
    def parse(
        cls,
        text: str,
        fields: Mapping[str, Matcher] | AnyFields | None = None,
        ignore: Iterable[str] = (),
        times: int = 1,
        source: str = "",
        values: Mapping[str, str] | None = None,
    ) -> Self:
        """`[METHOD] /path[?query]`, where `{{ name }}` is `values[name]`, taken literally."""
        parts = _RULE.fullmatch(_fill(text.strip(), values or {}))
        if not parts:
            raise PolicyError(f"{quoted(text)} is not a rule: write a method and a path, as in POST /orders")
        method = (parts["method"] or ANY_METHOD).upper()
        if method not in _METHODS:
            raise PolicyError(f"{quoted(text)} has an unknown method: use GET, POST, PUT, PATCH or DELETE")
        if times < 1:
            raise PolicyError(f"`times` is {times} for {quoted(text)}: it must be at least 1")

        path, ignore = PathPattern.parse(parts["path"]), tuple(ignore)
        listed = tuple(_query_matchers(parts["query"]))
        if isinstance(fields, AnyFields):
            return cls(method, path, listed or fields, ("*",) if listed else (), times, source)
        if fields is None and not listed and not ignore:
            return cls(method, path, None, (), times, source)
        return cls(method, path, listed + tuple((fields or {}).items()), ignore, times, source)

    def __str__(self) -> str:
        request = str(self.path) if self.method == ANY_METHOD else f"{self.method} {self.path}"
        return f"{request} ({self.source})" if self.source else request

    def catches(self, request: Request) -> bool:
        if not (self.path.catches(request.path) and self._catches_method(request)):
            return False
        if not self._listed or request.unparsed:
            return True
        fields = request.fields + request.shadow_fields + request.override_headers
        return all(_might_hold(fields, name, matcher) for name, matcher in self._listed)

    def permits(self, request: Request) -> bool:
        return self.is_about(request) and next(self.objections(request), None) is None

    def is_about(self, request: Request) -> bool:
        return request.method == self.method and self.path.permits(request.path)

    def objections(self, request: Request) -> Iterator[str]:
        """What keeps this rule from permitting a request that it is about. Names fields, never values."""
        if request.unparsed and (request.is_ambiguous or isinstance(self.fields, tuple)):
            yield request.unparsed
            return
        for override in request.overrides:
            if override.value not in (self.method, *READ_METHODS) and not self._pins(override.name):
                yield f"{quoted(override.name)} overrides the method"
        if isinstance(self.fields, tuple):
            yield from self._field_objections(request)

    def _field_objections(self, request: Request) -> Iterator[str]:
        fields = request.fields + request.override_headers
        sent = {field.name for field in fields}
        yield from (f"{quoted(name)} is missing" for name in self._matchers if name not in sent)
        for field in fields:
            if objection := self._objection(field):
                yield f"{quoted(field.name)} {objection}"
        # The name of such a field is part of another's value, so it is not repeated here.
        if any(field.value and self._objection(field) for field in request.shadow_fields):
            yield "a `;` in a value could start another field"

    def _objection(self, field: Field) -> str | None:
        if matchers := self._matchers.get(field.name):
            return next(filter(None, (matcher.objection(field) for matcher in matchers)), None)
        if field.name in self.ignore or (field.is_nameless and "" in self.ignore):
            return None
        if not any(glob_matches(pattern.split("*"), field.name) for pattern in self.ignore):
            return "is neither in `fields` nor in `ignore`"
        # A wildcard must not let `Quantity` or `quantity[]` overrule the `quantity` that was checked.
        (names, holders), (listed, holders_of_listed) = loose_family(field.name), self._family
        if names & listed or holders & listed or names & holders_of_listed:
            return "could be taken for a listed field"
        return None

    def _catches_method(self, request: Request) -> bool:
        caught = ("GET", "HEAD") if self.method == "GET" else (self.method,)
        if self.method == ANY_METHOD or request.method.upper() in caught:
            return True
        if request.is_plain_read and self.method not in READ_METHODS:
            return False
        return request.is_ambiguous or any(
            one.value in caught or "," in one.value for one in request.overrides
        )

    def _pins(self, name: str) -> bool:
        return any(matcher.one_of for matcher in self._matchers.get(name, ()))

    @property
    def _listed(self) -> tuple[tuple[str, Matcher], ...]:
        return self.fields if isinstance(self.fields, tuple) else ()

    @cached_property
    def _matchers(self) -> dict[str, list[Matcher]]:
        matchers: dict[str, list[Matcher]] = {}
        for name, matcher in self._listed:
            matchers.setdefault(name, []).append(matcher)
        return matchers

    @cached_property
    def _family(self) -> tuple[set[str], set[str]]:
        families = list(map(loose_family, self._matchers))
        return {name for names, _ in families for name in names}, {
            name for _, holders in families for name in holders
        }


def _might_hold(fields: tuple[Field, ...], name: str, matcher: Matcher) -> bool:
    wanted = loose_name(name)
    # The other way round, a rule for the button `do[save]` catches `do=save`.
    parent, _, key = name.removesuffix("]").partition("[")
    as_value = (loose_name(parent), key.casefold()) if key else None
    for field in fields:
        # Neither a file's content nor text in an unknown charset can be ruled out.
        unknown = field.filename is not None or not field.is_utf8
        for sent_name, value in loose_readings(field):
            if sent_name == wanted and (unknown or matcher.catches(value)):
                return True
            if as_value and (sent_name, value.casefold()) == as_value:
                return True
    return False


def _fill(text: str, values: Mapping[str, str]) -> str:
    def encoded(placeholder: re.Match[str]) -> str:
        if placeholder[1] not in values:
            raise PolicyError(f"{quoted(text)} uses {quoted(placeholder[1])}: declare it under `inputs`")
        return quote(values[placeholder[1]], safe="", errors="surrogatepass")

    return _PLACEHOLDER.sub(encoded, text)


def _query_matchers(query: str) -> Iterator[tuple[str, Matcher]]:
    for pair in filter(None, query.split("&")):
        name, equals, value = pair.partition("=")
        if "*" in name or ("*" in value and value != "*"):
            raise PolicyError(
                f"{quoted(pair)} has a `*` that would not be a wildcard: in a rule's query, "
                "write name=* for any value, or %2A for a star"
            )
        yield unquote_plus(name), Matcher((unquote_plus(value),)) if equals and value != "*" else Matcher()
