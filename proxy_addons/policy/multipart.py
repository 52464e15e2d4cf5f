"""A multipart body as fields. Only the shape that browsers send is read: parsers differ on the rest."""

import hashlib
import logging
import re
from dataclasses import dataclass, field, replace

from proxy_addons.policy.errors import PolicyError, Unreadable
from proxy_addons.policy.fields import Field, check_field_count, decode_field
from proxy_addons.policy.media import MediaType

_DISPOSITION = re.compile(rb'form-data; name="([^"\\]*)"(?:; filename="([^"]*)(?<!\\)")?')
_HEADERS = ([b"content-disposition"], [b"content-disposition", b"content-type"])
_UNHEARD = logging.Logger("multipart", logging.CRITICAL)  # Or a page could write to the terminal.
_MALFORMED = "its multipart framing is malformed"


@dataclass
class _Part:
    """Where a part's content lies in the body, which is never copied."""

    header_names: list[bytes] = field(default_factory=list)
    headers: dict[bytes, bytes] = field(default_factory=dict)
    start: int = 0
    end: int = 0


def parse_multipart(body: bytes, boundary: bytes) -> tuple[Field, ...]:
    return tuple(_read_part(part, body) for part in _split(body, boundary))


def replace_in_multipart(body: bytes, boundary: bytes, index: int, value: str) -> bytes:
    content = value.encode()
    if b"--" + boundary in content:
        raise PolicyError("the new value holds the request's multipart boundary")
    part = _split(body, boundary)[index]
    return body[: part.start] + content + body[part.end :]


def _split(body: bytes, boundary: bytes) -> list[_Part]:
    delimiter = b"--" + boundary
    closings = (delimiter + b"--", delimiter + b"--\r\n")
    if not (boundary and body.startswith(delimiter) and body.endswith(closings)):
        raise Unreadable(_MALFORMED)
    expected = body.count(delimiter) - 1
    check_field_count(expected)
    parts = _scan(body, boundary)
    # A delimiter that this parser passed over could start a part for a laxer one.
    if len(parts) != expected or not all(body.startswith(b"\r\n" + delimiter, part.end) for part in parts):
        raise Unreadable(_MALFORMED)
    return parts


def _scan(body: bytes, boundary: bytes) -> list[_Part]:
    from python_multipart import MultipartParser
    from python_multipart.exceptions import FormParserError

    parts: list[_Part] = []

    def on_header_field(data: bytes, start: int, end: int) -> None:
        parts[-1].header_names.append(data[start:end].lower())

    def on_header_value(data: bytes, start: int, end: int) -> None:
        part = parts[-1]
        part.headers[part.header_names[-1]] = data[start:end]
        part.start = part.end = end + len(b"\r\n\r\n")

    def on_part_data(data: bytes, start: int, end: int) -> None:
        parts[-1].end += end - start

    try:
        parser = MultipartParser(
            boundary,
            {
                "on_part_begin": lambda: parts.append(_Part()),
                "on_header_field": on_header_field,
                "on_header_value": on_header_value,
                "on_part_data": on_part_data,
            },
        )
        parser.logger = _UNHEARD
        parser.write(body)
    except FormParserError:
        raise Unreadable(_MALFORMED) from None
    return parts


def _read_part(part: _Part, body: bytes) -> Field:
    if sorted(part.header_names) not in _HEADERS or len(part.headers) != len(part.header_names):
        raise Unreadable("a multipart part has headers that browsers do not send")
    disposition = _DISPOSITION.fullmatch(part.headers[b"content-disposition"])
    if not disposition:
        raise Unreadable("a multipart part is not named as browsers name one")
    name, filename = disposition.groups()
    content = memoryview(body)[part.start : part.end]
    if filename is None:
        media = MediaType.parse(part.headers.get(b"content-type", b"").decode("latin-1"))
        if media.name.startswith("multipart/"):
            raise Unreadable("its multipart parts are nested")
        text = decode_field(name, bytes(content))
        media.check_charset((text,))
        return text
    if content and not filename:
        raise Unreadable("a file has no name, so some servers take it for text")
    file = decode_field(name, filename)
    return replace(file, filename=file.value, size=len(content), sha256=hashlib.sha256(content).hexdigest())
