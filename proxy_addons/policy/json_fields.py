"""A JSON body as fields: each leaf under its dotted path, such as `lines.0.quantity`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NoReturn

from proxy_addons.policy.errors import Unreadable
from proxy_addons.policy.fields import MAX_FIELDS, Field, check_field_count, check_name_length

MAX_DEPTH = 64
# Counted before parsing, inside strings too, since parsing takes memory for each.
MAX_PUNCTUATION = 1_000_000

# An object is a tuple of pairs, which keeps duplicate keys. A number is the text it was written as.
type _Node = tuple[tuple[str, _Node], ...] | list[_Node] | str | bool | None

_SURROGATE = re.compile("[\ud800-\udfff]")
_KEY_OR_LEAF = re.compile(rb'"(?:[^"\\]++|\\.)*+"(?P<key>\s*:)?|\{\s*\}|\[\s*\]|[^\s,\[\]{}"]+')


def parse_json(body: bytes) -> tuple[Field, ...] | None:
    """The fields of `body`, or None if it is not JSON."""
    if sum(map(body.count, b",[{")) > MAX_PUNCTUATION:
        raise Unreadable(f"it has more than {MAX_PUNCTUATION:,} commas and brackets")
    try:
        root = json.loads(
            body.decode(), object_pairs_hook=tuple, parse_int=str, parse_float=str, parse_constant=_refuse
        )
    except ValueError:
        return None
    except RecursionError:
        raise _too_deep() from None
    fields = () if root == () else tuple(islice(_leaves(root, "", 0), MAX_FIELDS + 1))
    check_field_count(len(fields))
    return fields


def replace_in_json(body: bytes, index: int, value: str) -> bytes:
    leaves = (token for token in _KEY_OR_LEAF.finditer(body) if not token["key"])
    leaf = next(islice(leaves, index, None))
    return body[: leaf.start()] + json.dumps(value).encode() + body[leaf.end() :]


def _leaves(node: _Node, path: str, depth: int) -> Iterator[Field]:
    if depth > MAX_DEPTH:
        raise _too_deep()
    check_name_length(len(path))
    if isinstance(node, tuple | list) and node:
        for key, child in _children(node):
            yield from _leaves(child, f"{path}.{key}" if depth else key, depth + 1)
        return
    value = node if isinstance(node, str) else "{}" if node == () else json.dumps(node)
    if _SURROGATE.search(path) or (not value.isascii() and _SURROGATE.search(value)):
        raise Unreadable("its JSON holds half of a surrogate pair")
    yield Field(path, value)


def _children(node: tuple[tuple[str, _Node], ...] | list[_Node]) -> Iterator[tuple[str, _Node]]:
    if isinstance(node, list):
        yield from ((str(index), child) for index, child in enumerate(node))
        return
    counts = Counter(key for key, _ in node)
    for key, child in node:
        # A server keeps one of the two, so fields that a rule saw in the other would never arrive.
        if counts[key] > 1 and isinstance(child, tuple | list):
            raise Unreadable("its JSON repeats a key that holds an object or an array")
        yield key.replace("\\", "\\\\").replace(".", "\\."), child


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _too_deep() -> Unreadable:
    return Unreadable(f"its JSON is nested more than {MAX_DEPTH} deep")
