"""Which kinds of action a job allows, denies or wants confirmed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, cast, get_args

from orchestrator.job.node import Node

type ActionRule = Literal["allow", "confirm", "deny"]

CATEGORIES = ("navigate", "read", "click", "type", "drag", "download", "upload", "script")
LOOSE_TO_STRICT: tuple[ActionRule, ...] = get_args(ActionRule.__value__)


@dataclass(frozen=True)
class Actions:
    default: ActionRule | None = None
    listed: Mapping[str, ActionRule] = field(default_factory=dict)


def rule_for(category: str, job: Actions, site: Actions) -> ActionRule:
    by_job = job.listed.get(category)
    if by_job == "deny":
        return "deny"
    if category in site.listed:
        return site.listed[category]
    if by_job:
        # A site's default may tighten what the job names, but to loosen it the site must name it too.
        return max(by_job, site.default or by_job, key=LOOSE_TO_STRICT.index)
    return "deny" if category == "script" else site.default or job.default or "allow"


def read_actions(node: Node) -> Actions:
    listed: dict[str, ActionRule] = {}

    def add(item: Node) -> None:
        category = item.one_of(CATEGORIES, "action")
        if listed.setdefault(category, cast(ActionRule, item.key)) != item.key:
            raise item.problem(f"'{category}' is under both `{listed[category]}` and `{item.key}`. Keep one.")

    found = node.fields(
        default=lambda child: child.one_of(LOOSE_TO_STRICT, "default"),
        **dict.fromkeys(LOOSE_TO_STRICT, lambda child: child.items(add)),
    )
    return Actions(found.get("default"), listed)
