"""A request's fields, and the URL-encoded form that queries and most bodies use."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from urllib.parse import parse_qsl, quote_plus, unquote

from proxy_addons.policy.errors import Unreadable

MAX_FIELDS = 100_000
MAX_NAME_LENGTH = 1000
MAX_LENGTH_OF_ALL_NAMES = 5_000_000
# Decoding takes memory for each escape.
MAX_ESCAPES = 2_000_000

# Browsers fill Windows-1252's five gaps from Latin-1, so that every byte has a character of its own.
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)}
_NESTING = re.compile(r"[.\[]")
_AFTER_KEYS = re.compile(r"\A([^\[]*+(?:\[[^\]]*+\])++).*", re.DOTALL)
_BETWEEN_KEYS = re.compile(r"(?<=\])[^\[]+")
_PARENTS_READ = 16


@dataclass(frozen=True)
class Field:
    name: str
    value: str  # For a file, its name.
    filename: str | None = None
    size: int | None = None
    sha256: str | None = None
    # False when the bytes were not UTF-8. The text is then their Windows-1252 reading: lossless, but a guess.
    is_utf8: bool = True

    @property
    def is_nameless(self) -> bool:
        """True also for a bare number, which is how pages defeat caches: `?1767225600000`."""
        return not self.name or (not self.value and self.name.isascii() and self.name.isdigit())


def decode_field(name: bytes, value: bytes) -> Field:
    check_name_length(len(name))
    try:
        return Field(name.decode(), value.decode())
    except UnicodeDecodeError:
        name_text, value_text = (part.decode("latin-1").translate(_WINDOWS_1252) for part in (name, value))
        return Field(name_text, value_text, is_utf8=False)


def check_field_count(count: int) -> None:
    if count > MAX_FIELDS:
        raise Unreadable(f"it has more than {MAX_FIELDS:,} fields")


def check_name_length(length: int) -> None:
    if length > MAX_NAME_LENGTH:
        raise Unreadable(f"a field's name is longer than {MAX_NAME_LENGTH:,} characters")


def check_names(fields: Iterable[Field]) -> None:
    """Each name is compared with each rule, in several spellings."""
    if sum(len(field.name) for field in fields) > MAX_LENGTH_OF_ALL_NAMES:
        raise Unreadable(f"its fields' names have more than {MAX_LENGTH_OF_ALL_NAMES:,} characters in all")


def parse_form(form: bytes) -> tuple[Field, ...]:
    check_field_count(form.count(b"&") + 1)
    if form.count(b"%") > MAX_ESCAPES:
        raise Unreadable(f"it has more than {MAX_ESCAPES:,} percent-escapes")
    # Latin-1 carries the bytes through unchanged.
    pairs = parse_qsl(form.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    return tuple(decode_field(name.encode("latin-1"), value.encode("latin-1")) for name, value in pairs)


def fields_behind_semicolons(form: bytes) -> tuple[Field, ...]:
    """The further fields that a server sees if it splits on `;` as well as `&`."""
    if b";" not in form:
        return ()
    return parse_form(b"&".join(pair for pair in form.split(b"&") if b";" in pair).replace(b";", b"&"))


def replace_in_form(form: bytes, index: int, value: str) -> bytes:
    pairs = form.split(b"&")
    position = [position for position, pair in enumerate(pairs) if pair][index]
    pairs[position] = pairs[position].partition(b"=")[0] + b"=" + quote_plus(value).encode()
    return b"&".join(pairs)


def loose_name(name: str) -> str:
    """One spelling for the names that some server takes for the same: `a.b`, `A b`, `a_b` and `a[b]`."""
    return "_".join(_parts(_tidied(name)))


def loose_readings(field: Field) -> Iterator[tuple[str, str]]:
    """The loose names and values that `field` may stand for. To PHP, `do[revert]=x` can be `do=revert`."""
    for parts in map(_parts, _spellings(field.name)):
        yield "_".join(parts), field.value
        for depth in range(1, len(parts))[:_PARENTS_READ]:
            parent = "_".join(parts[:depth])
            yield parent, field.value
            yield parent, parts[depth]


def loose_family(name: str) -> tuple[set[str], set[str]]:
    """The loose names that a field may have, and those of the fields that hold it: `a` holds `a[b]`."""
    spellings = _spellings(name)
    holders = (
        text[: bracket.start()]
        for text in spellings
        for bracket in islice(re.finditer(r"\[", text), _PARENTS_READ)
    )
    return {"_".join(_parts(text)) for text in spellings}, {"_".join(_parts(text)) for text in holders}


def _spellings(name: str) -> set[str]:
    """Servers drop text around brackets. `a[b]x[c]` is `a[b]` to PHP, and `[a]x[b]` is `a[b]` to qs."""
    name = _tidied(name)
    if "[" not in name:
        return {name}
    return {name, _AFTER_KEYS.sub(r"\1", name), _BETWEEN_KEYS.sub("", name).lstrip("[]")}


def _tidied(name: str) -> str:
    return unquote(name).partition("\0")[0].strip().casefold()


def _parts(name: str) -> list[str]:
    return _NESTING.split(name.replace("]", "").replace("\\", "").replace(" ", "_"))
