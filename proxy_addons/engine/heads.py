"""The head of an HTTP/1 response, tidied as a browser reads it. mitmproxy refuses what browsers forgive."""

import re

_FOLD = re.compile(rb"\n[ \t]+")
_HEADER = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.DOTALL)
_INTERIM = re.compile(rb"HTTP/\d\.\d +1(?!01)\d\d\b")  # 101 is final: it opens a WebSocket.
_MAY_BE_CHUNKED = re.compile(rb"HTTP/1\.1 +(?!101|204|304)")
_LEADING_ZEROS = re.compile(rb"^0+(?=\d)")
_LENGTH, _CODING = b"content-length", b"transfer-encoding"


def is_interim(lines: list[bytes]) -> bool:
    """Whether the answer is still to come, as after `100 Continue`, `103 Early Hints` or a blank line."""
    return not lines or bool(_INTERIM.match(lines[0]))


def tidied(lines: list[bytes]) -> list[bytes]:
    """Without what is no header, and with the body's length said once. An unclear length stays an error."""
    status, *rest = _FOLD.sub(b" ", b"\n".join(lines)).split(b"\n")
    headers = [(found[1], found[2].strip()) for found in map(_HEADER.fullmatch, rest) if found]

    def values(wanted: bytes) -> list[bytes]:
        listed = (value for name, value in headers if name.lower() == wanted)
        return [item.strip().lower() for value in listed for item in value.split(b",")]

    if b"chunked" in values(_CODING) and _MAY_BE_CHUNKED.match(status):
        framing = [(_CODING, b"chunked")]
    else:
        lengths = dict.fromkeys(_LEADING_ZEROS.sub(b"", length) for length in values(_LENGTH))
        framing = [(_LENGTH, length) for length in lengths]
    others = [(name, value) for name, value in headers if name.lower() not in {_LENGTH, _CODING}]
    return [status, *map(b": ".join, others + framing)]
