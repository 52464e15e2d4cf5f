"""A request as it would leave. Nothing in it is parsed until something asks."""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import unquote

from proxy_addons.policy.bodies import Content, Format, read_body, read_query
from proxy_addons.policy.errors import PolicyError, quoted
from proxy_addons.policy.fields import Field, loose_name, loose_readings, replace_in_form
from proxy_addons.policy.json_fields import replace_in_json
from proxy_addons.policy.media import MediaType
from proxy_addons.policy.multipart import replace_in_multipart
from proxy_addons.policy.paths import SentPath

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})

_OVERRIDE_HEADERS = {
    name.lower(): name for name in ("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override")
}
_OVERRIDE_FIELDS = frozenset({"_method", "_httpmethod", "$httpmethod", *_OVERRIDE_HEADERS})
# A URL parser would tidy the path, but the server gets it as it is.
_TARGET = re.compile(r"[^:]*:[/\\]*[^/\\?#]*(?P<path>[^?]*)\??(?P<query>.*)", re.DOTALL)
_METHODS_TOLD_APART = 16  # In one override. The rest stay one value, which counts as every method.
_PAGE_ACCEPT = "text/html,application/xhtml+xml"


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    body: bytes = field(default=b"", repr=False)

    def header_values(self, name: str) -> list[str]:
        """Every value of the header with this lower-case name."""
        return self._headers.get(name, [])

    @property
    def is_navigation(self) -> bool:
        if modes := self.header_values("sec-fetch-mode"):
            return "navigate" in modes
        # Plain HTTP gets no Sec-Fetch-* headers.
        return "upgrade-insecure-requests" in self._headers or any(
            accept.startswith(_PAGE_ACCEPT) for accept in self.header_values("accept")
        )

    @property
    def is_websocket(self) -> bool:
        return (
            "sec-websocket-key" in self._headers
            or any("websocket" in value.lower() for value in self.header_values("upgrade"))
            or self.url[:4].lower().startswith(("ws:", "wss:"))
        )

    @cached_property
    def path(self) -> SentPath:
        path = self._target[0]
        return SentPath(path if path.startswith("/") else "/" + path)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return self.query_fields + self.body_fields

    @property
    def query_fields(self) -> tuple[Field, ...]:
        return self._query.fields

    @property
    def body_fields(self) -> tuple[Field, ...]:
        return self._body.fields

    @property
    def shadow_fields(self) -> tuple[Field, ...]:
        """The fields that only some servers see: those after a `;`."""
        return self._query.shadow_fields + self._body.shadow_fields

    @property
    def unparsed(self) -> str | None:
        """Why `fields` is not the whole of what is sent."""
        return self._query.problem or self._body.problem

    @property
    def is_ambiguous(self) -> bool:
        """Whether a server may find fields here that the policy cannot. An XML body, say, is only opaque."""
        return bool(self._query.problem or (self._body.problem and not self._body.is_opaque))

    @cached_property
    def override_headers(self) -> tuple[Field, ...]:
        """The headers that ask for another method. Rules treat them as fields."""
        return tuple(
            Field(name, value) for key, name in _OVERRIDE_HEADERS.items() for value in self.header_values(key)
        )

    @cached_property
    def overrides(self) -> tuple[Field, ...]:
        """Each header and field that may make a server act on another method, with that method as value."""
        found = list(self.override_headers)
        if self.body or self._query_mentions_method:
            found += (
                replace(field, value=value)
                for field in self.fields + self.shadow_fields
                if "method" in loose_name(field.name)
                for name, value in loose_readings(field)
                if name in _OVERRIDE_FIELDS
            )
        return tuple(
            replace(field, value=method.strip().upper())
            for field in found
            for method in field.value.split(",", _METHODS_TOLD_APART)
            if method.strip()
        )

    @property
    def is_plain_read(self) -> bool:
        """Whether it is a GET, HEAD or OPTIONS with no body, to every server."""
        return (
            self.method in READ_METHODS
            and not self.body
            and all(override.value in READ_METHODS for override in self.overrides)
            and not (self._query_mentions_method and self.is_ambiguous)
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for the same write sent again, whatever its multipart boundary."""
        fields = [
            (field.name, field.value, field.sha256, field.is_utf8)
            for field in self.override_headers + self.body_fields + self.shadow_fields
        ]
        digest = hashlib.sha256(json.dumps([self.method, self.url, fields]).encode())
        if self._body.problem:
            digest.update(self.body)
        return digest.hexdigest()

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        headers: dict[str, list[str]] = {}
        for name, value in self.headers:
            # CGI and its heirs cannot tell `_` from `-`.
            headers.setdefault(name.lower().replace("_", "-"), []).append(value.strip())
        return headers

    @cached_property
    def _target(self) -> tuple[str, str]:
        target = _TARGET.match(self.url)
        return (target["path"], target["query"]) if target else ("", "")

    @cached_property
    def _query_mentions_method(self) -> bool:
        return "method" in unquote(self._target[1]).lower()

    @cached_property
    def _query(self) -> Content:
        return read_query(self._target[1])

    @cached_property
    def _body(self) -> Content:
        return read_body(
            self.body, self.header_values("content-type"), self.header_values("content-encoding")
        )


def replace_field(request: Request, name: str, value: str) -> bytes:
    """The body with the whole value of the field `name` replaced, and every other byte as it was.

    A field that is sent twice with one value is replaced both times.
    """
    content, body = request._body, request.body
    found = {index: field for index, field in enumerate(content.fields) if field.name == name}
    if len(set(found.values())) != 1 or any(field.filename is not None for field in found.values()):
        raise PolicyError(content.problem or f"the body has no single text field named {quoted(name)}")
    for index in found:
        if content.format is Format.FORM:
            body = replace_in_form(body, index, value)
        elif content.format is Format.JSON:
            body = replace_in_json(body, index, value)
        else:
            boundary = MediaType.parse(request.header_values("content-type")[0]).boundary
            body = replace_in_multipart(body, boundary, index, value)
    return body
