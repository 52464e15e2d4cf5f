"""The Content-Type header, read strictly: servers disagree about any that is not plainly written."""

import re
from dataclasses import dataclass
from typing import Self

from proxy_addons.policy.errors import Unreadable
from proxy_addons.policy.fields import Field

_TOKEN = r"[\w!#$%&'+.^`|~-]+"
_PARAMETER = re.compile(rf'[ \t]*;[ \t]*({_TOKEN})=(?:({_TOKEN})|"([^"\\;]*)")', re.ASCII)
_HEADER = re.compile(rf"({_TOKEN}/{_TOKEN})(?:{_PARAMETER.pattern})*[ \t;]*", re.ASCII)
_ASCII_SUPERSETS = frozenset({"us-ascii", "iso-8859-1", "iso-8859-15", "windows-1252"})


@dataclass(frozen=True)
class MediaType:
    name: str = ""
    charset: str = "utf-8"
    boundary: bytes = b""

    @classmethod
    def parse(cls, header: str) -> Self:
        if not header:
            return cls()
        match = _HEADER.fullmatch(header)
        if not match:
            raise Unreadable("its Content-Type is malformed")
        pairs = [(key.lower(), token or text) for key, token, text in _PARAMETER.findall(header)]
        parameters = dict(pairs)
        # PHP takes the first "boundary" that it finds, even inside another parameter.
        if len(parameters) < len(pairs) or any(
            "boundary" in (key + value).lower() for key, value in pairs if key != "boundary"
        ):
            raise Unreadable("its Content-Type repeats a parameter")
        charset = parameters.get("charset", "utf-8").lower()
        return cls(match[1].lower(), charset, parameters.get("boundary", "").encode(errors="replace"))

    def check_charset(self, fields: tuple[Field, ...]) -> None:
        """Raise unless a server that obeys the declared charset reads these same fields."""
        if self.charset in ("utf-8", "utf8"):
            return
        if self.charset not in _ASCII_SUPERSETS or any(
            field.is_utf8 and not (field.name + field.value).isascii() for field in fields
        ):
            raise Unreadable("it declares a charset other than UTF-8")
