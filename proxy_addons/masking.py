"""Finds a secret in the spellings that a site may echo it in, and hides it.

A secret becomes a few patterns: itself, and its base64 at each alignment. A pattern is a row of steps,
one for each character, and a step lists that character's spellings. Matching follows every spelling at
once, so it never backtracks, and it knows when a chunk ends in the middle of a possible match.
"""

import base64
import builtins
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from html.entities import html5
from itertools import groupby
from operator import itemgetter

MASK = "[masked]"

type _Step = dict[int, list[bytes]]  # One character's spellings, by their first byte.
type _Span = tuple[int, int]

_ANCHOR_LENGTH = 8
_HEAD_STEPS = 5
_ORDINARY_WORD_LENGTH = 8
_ORDINARY_RUN_LENGTH = 12
_URL_SAFE_BASE64 = {"+": "-", "/": "_"}

# What a second layer of encoding does to the punctuation of the first: JSON in an attribute, HTML in a URL...
_OUTER_ENCODINGS = [
    str.maketrans(table)
    for table in (
        {char: f"%{ord(char):02X}" for char in "%&#;\\\"'/+"},
        {char: f"%{ord(char):02x}" for char in "%&#;\\\"'/+"},
        {"&": "&amp;", '"': "&quot;", "'": "&#39;", "+": "&#43;"},
        {"&": "&amp;", '"': "&#34;", "'": "&#x27;", "+": "&#x2B;"},
        {"'": "&#039;"},
        {"\\": "\\\\", '"': '\\"', "&": "\\u0026"},
        {"\\": "\\\\", "'": "\\'", "/": "\\/"},
        {"\\": "\\u005C", '"': "\\u0022", "'": "\\u0027", "&": "\\u0026", ";": "\\u003B"},
    )
]


def is_weak(secret: str) -> bool:
    """Whether `secret` could be ordinary page text, so that masking it everywhere would give it away."""
    if secret.isalpha() or secret.isdigit():
        return len(secret) < _ORDINARY_RUN_LENGTH
    return len(secret) < _ORDINARY_WORD_LENGTH


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        distinct = set(secrets) - {""}
        self._patterns = [pattern for secret in distinct for pattern in _kept_patterns(secret)]
        self._weak = sorted(filter(is_weak, distinct), key=len, reverse=True)
        self.keeps_length = all(len(secret) >= len(MASK) for secret in distinct)

    def text(self, text: str) -> str:
        """`text` with MASK for each secret. A weak one goes only where it is plainly given as a value."""
        if text in self._weak:
            return MASK
        if any(secret in text for secret in self._weak):
            text = self._called_a_password.sub(rf"\1{MASK}", text)
        data = text.encode(errors="surrogatepass")
        spans, _ = _find(self._patterns, data, more_to_come=False)
        return _cover(data, spans, padded=False).decode(errors="replace") if spans else text

    def bytes(self, data: builtins.bytes) -> builtins.bytes:
        """`data` with MASK for each secret, padded so that a Content-Length still holds if `keeps_length`."""
        spans, _ = _find(self._patterns, data, more_to_come=False)
        return _cover(data, spans, padded=True)

    def stream(self) -> "MaskedStream":
        return MaskedStream(self._patterns)

    @cached_property
    def _called_a_password(self) -> re.Pattern[str]:
        weak = "|".join(map(re.escape, self._weak))
        return re.compile(rf"((?i:pass(?:word|wd|code)(?: is| was)?)[ \"':=]{{1,5}})(?:{weak})(?!\w)")


class MaskedStream:
    """Masks a body as it arrives. However it is cut up, the output is `Masker.bytes` of the whole."""

    def __init__(self, patterns: Sequence["_Pattern"]) -> None:
        self._patterns = patterns
        self._held = b""
        self.found = False

    def feed(self, chunk: bytes) -> bytes:
        """What is safe to pass on. Only an ending that may be the start of a secret is held back."""
        return self._release(self._held + chunk, more_to_come=True)

    def flush(self) -> bytes:
        return self._release(self._held, more_to_come=False)

    def _release(self, data: bytes, *, more_to_come: bool) -> bytes:
        spans, settled = _find(self._patterns, data, more_to_come=more_to_come)
        self.found |= bool(spans)
        self._held = data[settled:]
        return _cover(data[:settled], spans, padded=True)


class _Pattern:
    """`text`, each character in any of its `spellings`. `before` and `after` are matched but not hidden."""

    def __init__(
        self, text: str, spellings: Sequence[frozenset[bytes]], before: bytes = b"", after: bytes = b""
    ) -> None:
        self._spellings = [*map(_only, before), *spellings, *map(_only, after)]
        self._steps = [_by_first_byte(step) for step in self._spellings]
        self._longest = sum(max(map(len, step)) for step in self._spellings)
        self.before, self.after = len(before), len(after)
        # A match holds this run of letters and digits as it is, or else one of them escaped.
        run = max(re.finditer("[A-Za-z0-9]*", text), key=lambda run: len(run[0]))
        anchor = run[0][:_ANCHOR_LENGTH]
        self._anchor = anchor.encode()
        escapes = {s for step in spellings[run.start() :][: len(anchor)] for s in step if len(s) > 1}
        # One search for each first byte: `re` is many times faster when a pattern starts with a literal.
        self._escapes = [re.compile(_any_of(group)) for group in _by_first_byte(frozenset(escapes)).values()]

    def starts(self, data: bytes, *, more_to_come: bool) -> Iterator[int]:
        """Every position at which a match, whole or cut short by the end of `data`, might start."""
        if self._anchor in data or (self._escapes and any(escape.search(data) for escape in self._escapes)):
            position = 0
            while head := self._head.search(data, position):
                yield head.start()
                position = head.start() + 1
        if more_to_come:
            for first_byte in self._steps[0]:
                position = max(0, len(data) - self._longest)
                while position := data.find(first_byte, position) + 1:
                    yield position - 1

    def match(self, data: bytes, start: int) -> tuple[int, bool]:
        """The end of the longest match at `start` (or 0), and whether more data could change that."""
        positions, undecided = {start}, False
        for step in self._steps:
            reached = set()
            for position in positions:
                if position == len(data):
                    undecided = True
                    continue
                for spelling in step.get(data[position], ()):
                    if data.startswith(spelling, position):
                        reached.add(position + len(spelling))
                    elif position + len(spelling) > len(data) and spelling.startswith(data[position:]):
                        undecided = True
            if not (positions := reached):
                return 0, undecided
        return max(positions), undecided

    @cached_property
    def _head(self) -> re.Pattern[bytes]:
        return re.compile(b"".join(map(_any_of, self._spellings[: self.before + _HEAD_STEPS])))


def _find(patterns: Sequence[_Pattern], data: bytes, *, more_to_come: bool) -> tuple[list[_Span], int]:
    """The spans to hide, leftmost and longest first, and how much of `data` no later byte can affect."""
    candidates = [(start, p) for p in patterns for start in p.starts(data, more_to_come=more_to_come)]
    candidates.sort(key=itemgetter(0))
    spans: list[_Span] = []
    covered = 0
    for start, here in groupby(candidates, itemgetter(0)):
        if start < covered:
            continue
        matches = []
        for _, pattern in here:
            end, undecided = pattern.match(data, start)
            if undecided and more_to_come:
                return spans, start
            matches.append((end, start + pattern.before, end - pattern.after))
        end, first, last = max(matches)
        if end:
            spans.append((first, last))
            covered = end
    return spans, len(data)


def _cover(data: bytes, spans: Iterable[_Span], *, padded: bool) -> bytes:
    pieces: list[bytes] = []
    mask, position = MASK.encode(), 0
    for start, end in spans:
        pieces += data[position:start], mask.ljust(end - start, b"*") if padded else mask
        position = end
    return b"".join([*pieces, data[position:]])


@lru_cache(maxsize=32)
def _kept_patterns(secret: str) -> tuple[_Pattern, ...]:
    """They are slow to build, and each run of a batch has the same password."""
    return tuple(_patterns(secret))


def _patterns(secret: str) -> Iterator[_Pattern]:
    spellings = [_spellings(char) for char in secret]
    if is_weak(secret):
        for quote in b'"', b"'":
            yield _Pattern(secret, spellings, before=b"value=" + quote, after=quote)
        return
    yield _Pattern(secret, spellings)
    for text in _base64_forms(secret):
        yield _Pattern(text, [_base64_spellings(char) for char in text])


def _base64_forms(secret: str) -> set[str]:
    """The base64 characters that depend on `secret` alone, wherever it lies in the encoded data."""
    forms = set()
    for data in _raw(secret) | {json.dumps(secret)[1:-1].encode()}:
        for offset in range(3):
            encoded = base64.b64encode(bytes(offset) + data).decode()
            forms.add(encoded[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6])
    return forms


def _base64_spellings(char: str) -> frozenset[bytes]:
    return _spellings(char) | _spellings(_URL_SAFE_BASE64[char]) if char in "+/" else _only(ord(char))


@cache
def _spellings(char: str) -> frozenset[bytes]:
    escapes = _escapes(char)
    escapes |= {escape.translate(outer) for escape in escapes for outer in _OUTER_ENCODINGS}
    misread_as_latin_1 = char.encode(errors="surrogatepass").decode("latin-1")
    return frozenset(_raw(char) | {text.encode() for text in (*escapes, misread_as_latin_1)})


def _raw(text: str) -> set[bytes]:
    # Browsers read a page labelled Latin-1 as Windows-1252.
    narrow = (text.encode(encoding, "ignore") for encoding in ("latin-1", "cp1252"))
    return {text.encode(errors="surrogatepass"), *(data for data in narrow if len(data) == len(text))}


def _escapes(char: str) -> set[str]:
    code = ord(char)
    utf_16 = char.encode("utf-16-be", "surrogatepass")
    units = [int.from_bytes(utf_16[index : index + 2]) for index in range(0, len(utf_16), 2)]
    escapes = {f"&#{code};", f"&#{code:03};", *_named_entities().get(char, ())}
    for case in "xX":
        escapes |= {f"&#x{code:{width}{case}};" for width in ("", "02", "04")}
        escapes |= {f"&#X{code:{case}};", f"\\u{{{code:{case}}}}"}
        escapes.add("".join(f"\\u{unit:04{case}}" for unit in units))
        for prefix in "%", "\\x":
            escapes |= {"".join(f"{prefix}{byte:02{case}}" for byte in data) for data in _raw(char)}
    escapes |= {json.dumps(char)[1:-1], ascii(char)[1:-1]}
    if char.isascii() and not char.isalnum():
        escapes.add("\\" + char)
    if char == " ":
        escapes.add("+")
    return escapes


@cache
def _named_entities() -> dict[str, list[str]]:
    entities = defaultdict(list)
    for name, char in html5.items():
        if name.endswith(";"):
            entities[char].append("&" + name)
    return entities


def _only(byte: int) -> frozenset[bytes]:
    return frozenset({bytes([byte])})


def _by_first_byte(spellings: Iterable[bytes]) -> _Step:
    return {first: list(group) for first, group in groupby(sorted(spellings), itemgetter(0))}


def _any_of(spellings: Iterable[bytes]) -> bytes:
    """A regular expression for `spellings`, shaped as a tree so that a mismatch costs one test."""
    endings = set(spellings)
    branches = [
        re.escape(bytes([first])) + _any_of(spelling[1:] for spelling in group)
        for first, group in _by_first_byte(endings - {b""}).items()
    ]
    if b"" in endings:
        branches.append(b"")
    return branches[0] if len(branches) == 1 else b"(?:%s)" % b"|".join(branches)
