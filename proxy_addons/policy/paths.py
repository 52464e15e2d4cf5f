"""Path patterns, and the ways in which servers read a path.

Servers disagree about `%2F`, `..`, `//`, `;` and `\\`, and the gate cannot know which kind it faces.
So a restriction applies if any reading matches, and a permission only if every reading does.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import unquote

from proxy_addons.policy.errors import PolicyError, quoted

MAX_READINGS = 128
MAX_AMBIGUOUS_LENGTH = 8192

_AMBIGUOUS = re.compile(r"[%\\;#\x00-\x20]|//|/\.\.?(?:/|$)")
_DOT_SEGMENT = re.compile(r"/\.\.?(?:/|$)")
_PATH_INFO = re.compile(r"\.(?:php\d?|aspx?|ashx|jsp|cgi|cfm|pl)(?=/)")
_STATIC = re.compile(r"\.(?:avif|css|eot|gif|ico|jpe?g|m?js|otf|png|svg|ttf|webp|woff2?)\Z")


def glob_matches(literals: Sequence[str], text: str) -> bool:
    """Whether `text` is `literals` with anything in between. It never backtracks."""
    if len(literals) == 1:
        return text == literals[0]
    first, *middle, last = literals
    position = len(first)
    for literal in middle:
        position = text.find(literal, position)
        if position < 0:
            return False
        position += len(literal)
    return text.startswith(first) and text.endswith(last, position)


def _decoded(path: str) -> str:
    return unquote(path, errors="surrogateescape")


def _spelled(path: str) -> str:
    """One spelling for a path: decoded, but for the `%` and `/` inside a segment."""
    if "%" not in path:
        return path
    return "/".join(_decoded(part).replace("%", "%25").replace("/", "%2F") for part in path.split("/"))


def _folded(spelled: str) -> str:
    return spelled.replace("%2F", "/").casefold()


def _trimmed(folded: str) -> str:
    """Without the endings that seldom change which page answers."""
    return folded.rstrip("/. ").removesuffix("/index.php")


def _resolve_dots(path: str) -> str:
    kept: list[str] = []
    parts = path.split("/")[1:]
    for part in parts:
        if part == "..":
            del kept[-1:]
        elif part != ".":
            kept.append(part)
    return "/" + "/".join([*kept, ""] if parts[-1] in (".", "..") else kept)


# What some server, or a proxy before it, does to a path. They can come in any order.
_REWRITES: tuple[Callable[[str], str], ...] = (
    _decoded,
    _resolve_dots,
    lambda path: path.replace("\\", "/"),
    lambda path: re.sub(r"//+", "/", path),
    lambda path: re.sub(r";[^/]*", "", path),
    lambda path: re.sub(r"[\t\r\n]", "", path),
    lambda path: re.split(r"[?#\x00]", path, maxsplit=1)[0],
)


@dataclass(frozen=True)
class SentPath:
    """A path as it is on the wire. It starts with `/`."""

    raw: str

    @cached_property
    def readings(self) -> frozenset[str] | None:
        """Every path that a server might take this for, or None if there are too many to tell."""
        if not _AMBIGUOUS.search(self.raw):
            return frozenset({self.raw})
        if len(self.raw) > MAX_AMBIGUOUS_LENGTH:
            return None
        found, fresh = {self.raw}, {self.raw}
        while fresh:
            fresh = {rewrite(path) for path in fresh for rewrite in _REWRITES} - found
            found |= fresh
            if len(found) > MAX_READINGS:
                return None
        return frozenset(map(_spelled, found))

    @cached_property
    def loose_readings(self) -> frozenset[str] | None:
        """The readings without case or trailing slash, and the script that `/doku.php/anything` runs."""
        if self.readings is None:
            return None
        paths = set(map(_folded, self.readings))
        scripts = {path[: script.end()] for path in paths if (script := _PATH_INFO.search(path))}
        return frozenset(paths | scripts | set(map(_trimmed, paths | scripts)))

    @property
    def is_static(self) -> bool:
        """Whether it plainly names an image, a style, a font or a script."""
        return self.loose_readings is not None and all(map(_STATIC.search, self.loose_readings))


@dataclass(frozen=True)
class PathPattern:
    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        path = text.strip()
        if path == "*":
            path = "/*"
        if not path.startswith("/"):
            raise PolicyError(f"the path {quoted(text)} must start with /, as in /orders/*/cancel")
        if "?" in path or "#" in path:
            raise PolicyError(f"the path {quoted(text)} has a query or fragment: give the path alone")
        if _DOT_SEGMENT.search(_decoded(path)):
            raise PolicyError(f"the path {quoted(text)} has a . or .. segment: write where it leads")
        return cls(path)

    def __str__(self) -> str:
        return self.text

    def permits(self, path: SentPath) -> bool:
        """Whether `path` surely matches. A `*` stays in its segment, unless it ends the pattern."""
        readings = path.readings
        if readings is None or any(map(_DOT_SEGMENT.search, readings)):
            return False
        if "*" not in self.text:
            # Whatever is odd about the path, the job spelled it out.
            return _spelled(path.raw) == _spelled(self.text)
        return all(map(self._matches_by_segment, readings))

    def catches(self, path: SentPath) -> bool:
        """Whether `path` might match. A `*` crosses segments, and case and a trailing slash don't count."""
        readings = path.loose_readings
        return readings is None or any(
            glob_matches(self._loose_literals, reading) or glob_matches(self._loose_literals, reading + "/")
            for reading in readings
        )

    def _matches_by_segment(self, reading: str) -> bool:
        parts = reading.split("/")
        if self.text.endswith("*"):
            del parts[len(self._segments) :]
        return len(parts) == len(self._segments) and all(map(glob_matches, self._segments, parts))

    @cached_property
    def _segments(self) -> list[list[str]]:
        return [[_spelled(literal) for literal in part.split("*")] for part in self.text.split("/")]

    @cached_property
    def _loose_literals(self) -> list[str]:
        *literals, last = (_folded(_spelled(literal)) for literal in self.text.split("*"))
        return [*literals, _trimmed(last)]
