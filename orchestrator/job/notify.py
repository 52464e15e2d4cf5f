"""Who hears of a job's outcome. A job names a destination, and only the operator says where that is."""

import re
from dataclasses import dataclass

from orchestrator.errors import Status
from orchestrator.job.node import Node, quote


@dataclass(frozen=True)
class Notify:
    to: tuple[str, ...]
    when: frozenset[Status] = frozenset({Status.FAILED, Status.NEEDS_HUMAN, Status.UNCERTAIN})


def read_notify(node: Node) -> Notify:
    return Notify(
        **node.fields(
            "to",
            to=lambda child: tuple(dict.fromkeys(child.some(lambda item: item.parse(_parse_destination)))),
            when=lambda child: frozenset(
                child.some(lambda item: Status(item.one_of(list(Status), "status")))
            ),
        )
    )


def _parse_destination(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", text):
        # Not quoted in full: a URL that was pasted here may hold a token.
        raise ValueError(
            f"{quote(re.split('[:@/]', text)[0])} must be a plain name, like purchasing. "
            "The operator gives its address, in CORDON_NOTIFY_PURCHASING."
        )
    return text.lower().replace("-", "_")
