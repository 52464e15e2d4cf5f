"""A step's `sends`: a method, a path and, as a query, fields that the write must have. No I/O."""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from proxy_addons.messages import Held
from proxy_addons.policy import parse_url
from proxy_addons.policy.paths import glob_matches

# Where one path takes every write, fields with these names say which it is. So does a button like `do[save]`.
_CHOOSER = re.compile(
    r"_*(?:act|action|call|cmd|command|do|draft|eventtarget|fn|func|method|mode|op|operation(?:name)?|task)"
    r"(?P<button>\[[a-z_]+\])?",
    re.IGNORECASE | re.ASCII,
)
_WORD = re.compile(r"[\w$.:/-]{0,80}", re.ASCII)


def address_of(write: Held, values: Iterable[str] = ()) -> str:
    """Its method and path, with `*` for each segment that looks like an id or is one of `values`."""
    variable = {value.casefold() for value in values}
    segments = parse_url(write.url).path.split("/")
    general = ("*" if re.search(r"\d", s) or unquote(s).casefold() in variable else s for s in segments)
    return f"{write.method} {'/'.join(general)}"


def pattern_of(write: Held, values: Iterable[str] = ()) -> str:
    """Its address, and the fields that choose what the site does."""
    variable = {value.casefold() for value in values}
    wanted: dict[str, str] = {}
    for name, value, _ in write.fields:
        if not (chooser := _CHOOSER.fullmatch(name)):
            continue
        if chooser["button"] or not _WORD.fullmatch(value):
            general = "*"
        elif len(value) > 1:  # One character is a switch, whatever an input may be.
            general = "*" if value.casefold() in variable else re.sub(r"\d+", "*", quote(value, safe="$:"))
        else:
            general = quote(value, safe="")
        wanted[name] = general if wanted.get(name, general) == general else "*"
    query = "&".join(f"{name}={value}" for name, value in wanted.items())
    return address_of(write, variable) + (query and f"?{query}")


def fits(write: Held, pattern: str) -> bool:
    address, _, query = pattern.partition("?")
    sent = f"{write.method} {parse_url(write.url).path}"
    if sent.count("/") != address.count("/") or not glob_matches(address.split("*"), sent):
        return False
    for name, equals, wanted in (pair.partition("=") for pair in query.split("&") if pair):
        literals = list(map(unquote, wanted.split("*"))) if equals else ["", ""]
        values = [value for other, value, _ in write.fields if other == unquote(name)]
        if not values or not all(glob_matches(literals, value) for value in values):
            return False
    return True
