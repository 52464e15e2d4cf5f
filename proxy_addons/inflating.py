"""Undoes a response's compression as a browser would, so that its text can be searched. No I/O."""

import zlib
from collections.abc import Iterator

_PIECE = 2**20  # A chunk may inflate to a thousand times its size.
_GZIP_OR_ZLIB, _RAW = zlib.MAX_WBITS | 32, -zlib.MAX_WBITS
_READABLE = frozenset({"gzip", "x-gzip", "deflate"})
_KNOWN_TO_BROWSERS = _READABLE | {"br", "zstd"}


class UnreadableBody(Exception):
    """The browser might read it, and the gate can't."""


class Inflater:
    def __init__(self) -> None:
        self._start = b""
        self._zlib: zlib._Decompress | None = None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """What follows the end of the compressed data is dropped."""
        if not self._zlib:
            chunk = self._start = self._start + chunk
            if len(chunk) < 2:
                return
            self._zlib = zlib.decompressobj(_GZIP_OR_ZLIB if _has_header(chunk) else _RAW)
        try:
            while not self._zlib.eof and (piece := self._zlib.decompress(chunk, _PIECE)):
                chunk = self._zlib.unconsumed_tail
                yield piece
        except zlib.error:
            raise UnreadableBody from None


def inflater_for(content_encoding: str) -> Inflater | None:
    """None if the body is not compressed."""
    codings = [coding.strip() for coding in content_encoding.lower().split(",")]
    match [coding for coding in codings if coding in _KNOWN_TO_BROWSERS]:
        case []:
            return None
        case [coding] if coding in _READABLE:
            return Inflater()
    raise UnreadableBody


def _has_header(data: bytes) -> bool:
    """Some servers send `deflate` without zlib's."""
    is_zlib = data[0] & 0x8F == zlib.DEFLATED and int.from_bytes(data[:2]) % 31 == 0
    return is_zlib or data.startswith(b"\x1f\x8b")
