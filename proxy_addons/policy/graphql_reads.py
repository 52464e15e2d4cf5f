"""Telling GraphQL queries from everything else that a GraphQL endpoint can be sent."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

from proxy_addons.policy.errors import Unreadable
from proxy_addons.policy.fields import Field, loose_name
from proxy_addons.policy.json_fields import parse_json
from proxy_addons.policy.request import READ_METHODS, Request

MAX_DOCUMENT_LENGTH = 500_000

_PARAMETERS = frozenset({"query", "variables", "operationName", "extensions"})
# Other parameters in the URL are mostly labels for logs, but these could choose what runs.
_SUSPECT_ENDINGS = ("id", "hash", "query", "mutation", "operations", "extensions")


def is_graphql_read(request: Request) -> bool:
    """Whether every operation that a server could pick from `request` is a query whose text is here."""
    if request.method not in ("POST", *READ_METHODS) or request.is_ambiguous:
        return False
    if any(override.value not in READ_METHODS for override in request.overrides):
        return False
    operations = _operations(request)
    if operations is None:
        return False
    in_url = [
        field
        for field in request.query_fields + request.shadow_fields
        if _parameter(field) in _PARAMETERS or loose_name(_parameter(field)).endswith(_SUSPECT_ENDINGS)
    ]
    if not all(_parameter(field) in _PARAMETERS for fields in (in_url, *operations) for field in fields):
        return False
    # The URL's parameters are judged once, with the first operation, which may have no others.
    first, *others = operations or [[]]
    documents = {field.value for field in request.fields if field.name.endswith("query")}
    if sum(map(len, documents)) > MAX_DOCUMENT_LENGTH:
        return False
    return all(map(_is_query, [first + in_url, *others]))


def _operations(request: Request) -> list[list[Field]] | None:
    """The body's fields for each operation of a batch, or None if the body cannot be read."""
    if request.unparsed:
        media = "".join(request.header_values("content-type")).lower().replace(" ", "")
        is_document = media.removesuffix(";charset=utf-8") == "application/graphql"
        if not is_document or len(request.body) > MAX_DOCUMENT_LENGTH:
            return None
        return [[Field("query", request.body.decode(errors="replace"))]]
    batch: dict[str, list[Field]] = {}
    for field in request.body_fields:
        if field.filename is not None:
            return None
        index, _, name = field.name.partition(".")
        if index.isdigit():
            batch.setdefault(index, []).append(Field(name, field.value))
        else:
            batch.setdefault("", []).append(field)
    return list(batch.values())


def _parameter(field: Field) -> str:
    return field.name.partition(".")[0].partition("[")[0]


def _is_query(fields: list[Field]) -> bool:
    texts = [field for field in fields if _parameter(field) == "query"]
    if not texts or not all(field.name == "query" and _only_queries(field.value) for field in texts):
        return False
    # A server may run the stored operation that a hash names, so the hash must be this text's own.
    hashes = {hashlib.sha256(field.value.encode()).hexdigest() for field in texts}
    try:
        return all(stored in hashes for stored in _stored_operations(fields))
    except Unreadable:
        return False


def _stored_operations(fields: list[Field]) -> Iterable[str]:
    for field in fields:
        if _parameter(field) != "extensions":
            continue
        # In a URL or a form, the extensions are JSON inside one field.
        inner = parse_json(field.value.encode()) if field.name == "extensions" else None
        for extension in inner or (field,):
            if "persisted" in extension.name.lower() and not extension.name.endswith("version"):
                yield extension.value


@lru_cache(maxsize=64)
def _only_queries(document: str) -> bool:
    """`operationName` is not trusted to pick the query from a document that also holds a mutation."""
    if "{" not in document:
        return False
    from graphql import FragmentDefinitionNode, GraphQLError, OperationDefinitionNode, OperationType, parse

    try:
        definitions = parse(document, no_location=True).definitions
    except (GraphQLError, RecursionError):
        return False
    operations = [node for node in definitions if not isinstance(node, FragmentDefinitionNode)]
    return bool(operations) and all(
        isinstance(node, OperationDefinitionNode) and node.operation is OperationType.QUERY
        for node in operations
    )
