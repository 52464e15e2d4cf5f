"""A held write in the form in which it can be approved late, and compared with a rerun's. No I/O."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from orchestrator.approval.case import Case
from orchestrator.audit import Redactor
from orchestrator.audit.names import is_secret_name
from orchestrator.store.approvals import Field
from orchestrator.text import byte_size, shorten

_LONGEST_VALUE = 2000

type Digest = Callable[[str], str]


def target_of(case: Case) -> str:
    """All that a field does not cover. The query is among the fields."""
    return _plain_digest(ascii((case.held.method, case.address, case.held.unseen, case.dialog)))


def fields_of(case: Case, redactor: Redactor, keyed_digest: Digest) -> list[Field]:
    """Only a token may differ: a field that is masked for its name, and that the agent did not enter."""
    entries = case.gesture.entries if case.gesture else []
    entered = {text for entry in entries for text in (entry.name, entry.value) if text}
    redacted = redactor.fields((name, value) for name, value, _ in case.held.fields)
    fields = []
    for (name, value, size), (shown_name, shown) in zip(case.held.fields, redacted, strict=True):
        # A plain digest would let a short secret be guessed.
        digest = _plain_digest if (shown_name, shown) == (name, value) else keyed_digest
        is_token = shown != value and is_secret_name(name) and size is None
        fields.append(
            Field(
                name=shorten(shown_name, _LONGEST_VALUE),
                value=shorten(shown, _LONGEST_VALUE)
                + ("" if size is None else f" (a file of {byte_size(size)})"),
                name_digest=(_plain_digest if shown_name == name else keyed_digest)(name),
                value_digest=digest(ascii((value, size))),
                may_differ=is_token and not entered & {name, name.rpartition(".")[2], value},
            )
        )
    return fields


def differences(approved: Sequence[Field], sent: Sequence[Field]) -> Iterator[str]:
    """Order and number count too: a site may heed the first of two fields, or the last."""
    for before, now in zip_longest(approved, sent):
        if not before or not now or before.name_digest != now.name_digest:
            yield f"the fields are not the same, from '{(now or before).name}' on"
            return
        if not before.may_differ and before.value_digest != now.value_digest:
            yield f"'{before.name}' has another value"


def _plain_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
