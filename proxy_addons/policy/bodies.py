"""Choosing how to read a body."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import NoReturn

from proxy_addons.policy.errors import Opaque, Unreadable
from proxy_addons.policy.fields import Field, check_names, fields_behind_semicolons, parse_form
from proxy_addons.policy.json_fields import parse_json
from proxy_addons.policy.media import MediaType
from proxy_addons.policy.multipart import parse_multipart

_STARTS_LIKE_JSON = re.compile(rb"\s*[\[{]")
# `_method` as a field's name, however a form or JSON might escape its letters.
_METHOD_FIELD = re.compile(
    rb'(?<![^&;"])' + b"".join(rb"(?:%c|(?:%%|\\u00)%02x)" % (char, char) for char in b"_method") + b'[="]',
    re.IGNORECASE,
)


class Format(Enum):
    FORM = auto()
    MULTIPART = auto()
    JSON = auto()


@dataclass(frozen=True)
class Content:
    """What a query or a body holds."""

    format: Format | None = None
    fields: tuple[Field, ...] = ()
    shadow_fields: tuple[Field, ...] = ()  # Those that only some servers see.
    problem: str | None = None
    is_opaque: bool = False  # The problem is only that this format has no fields.


def read_query(query: str) -> Content:
    try:
        if re.search(r"[#\t\r\n]", query):
            raise Unreadable("it holds a character that browsers do not send")
        return _read_form(query.encode(errors="surrogatepass"))
    except Unreadable as error:
        return Content(problem=f"the query cannot be read as fields: {error}")


def read_body(body: bytes, content_types: list[str], content_encodings: list[str]) -> Content:
    if not body:
        return Content()
    try:
        if any(encoding.lower() != "identity" for encoding in content_encodings):
            raise Unreadable("it is compressed")
        if len(content_types) > 1:
            raise Unreadable("it has more than one Content-Type")
        media = MediaType.parse("".join(content_types))
        content = _read_as(media, body)
        check_names(content.fields)
        media.check_charset(content.fields)
    except Unreadable as error:
        problem = f"the body cannot be read as fields: {error}"
        return Content(problem=problem, is_opaque=isinstance(error, Opaque))
    return content


def _read_as(media: MediaType, body: bytes) -> Content:
    if media.name == "multipart/form-data":
        return Content(Format.MULTIPART, parse_multipart(body, media.boundary))
    if media.name.endswith(("/json", "+json")):
        if (fields := parse_json(body)) is None:
            raise Unreadable("it is not the JSON that it claims to be")
        return Content(Format.JSON, fields)
    if media.name == "application/x-www-form-urlencoded":
        if _sniff_json(body) is not None:
            _give_up(body, "it is JSON sent as a form, and could be read as either")
        return _read_form(body)
    if media.name in ("", "text/plain"):
        if (fields := _sniff_json(body)) is not None:
            return Content(Format.JSON, fields)
        _give_up(body, "it is neither a form nor JSON")
    if media.name.startswith("multipart/"):
        _give_up(body, f"it is {media.name}")
    raise Opaque(f"it is {media.name}")


def _read_form(form: bytes) -> Content:
    return Content(Format.FORM, parse_form(form), fields_behind_semicolons(form))


def _sniff_json(body: bytes) -> tuple[Field, ...] | None:
    return parse_json(body) if _STARTS_LIKE_JSON.match(body) else None


def _give_up(body: bytes, why: str) -> NoReturn:
    """Some servers do find fields in these bodies, so they are opaque only if they hide no override."""
    if _METHOD_FIELD.search(body):
        raise Unreadable(f"{why}, and it may override the method")
    raise Opaque(why)
