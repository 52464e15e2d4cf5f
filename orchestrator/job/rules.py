"""Rules as a job writes them, which become the policy's rules once the inputs are known."""

from dataclasses import dataclass, replace
from decimal import Decimal

from orchestrator.job.node import JobError, Node, quote
from orchestrator.job.quantities import parse_decimal
from orchestrator.job.sections import read_count
from orchestrator.job.template import Scope, Template, Values, fill
from proxy_addons.policy import ANY_FIELDS, AnyFields, Matcher, Rule


@dataclass(frozen=True)
class MatcherTemplate:
    one_of: tuple[str, ...] | None = None
    minimum: str | None = None
    maximum: str | None = None

    @property
    def texts(self) -> tuple[str | None, ...]:
        return (*(self.one_of or ()), self.minimum, self.maximum)

    def build(self, values: Values) -> Matcher:
        filled = fill(self, values)
        return Matcher(filled.one_of, _bound(filled.minimum), _bound(filled.maximum))


@dataclass(frozen=True)
class RuleTemplate:
    request: str
    where: str
    fields: dict[str, MatcherTemplate] | AnyFields | None = None
    ignore: tuple[str, ...] = ()
    times: int = 1

    @property
    def names(self) -> set[str]:
        """Of the placeholders in it."""
        matchers = self.fields.values() if isinstance(self.fields, dict) else ()
        texts = (self.request, *(text for matcher in matchers for text in matcher.texts))
        return {name for text in texts if isinstance(text, Template) for name in text.names}

    def build(self, values: Values) -> Rule:
        try:
            fields = (
                {name: matcher.build(values) for name, matcher in self.fields.items()}
                if isinstance(self.fields, dict)
                else self.fields
            )
            return Rule.parse(str(self.request), fields, self.ignore, self.times, self.where, values)
        except ValueError as error:
            raise JobError(f"{self.where}: {error}") from None

    def outline(self) -> Rule:
        """As much of the rule as can be checked before the inputs are known."""
        if not self.names:
            return self.build({})
        bare = replace(self, fields={}) if isinstance(self.fields, dict) else self
        return bare.build(dict.fromkeys(self.names, "INPUT"))


def read_rule(node: Node, scope: Scope, *, counted: bool = False) -> RuleTemplate:
    """`POST /orders`, or a mapping around it. Only a `counted` rule takes `times`."""
    if not node.is_mapping:
        rule = RuleTemplate(scope.text(node), node.where)
    else:
        found = node.fields(
            "request",
            request=scope.text,
            fields=lambda child: _read_fields(child, scope),
            ignore=lambda child: child.items(read_literal),
            **({"times": read_count} if counted else {}),
        )
        rule = RuleTemplate(**found, where=node.where)
    rule.outline()
    return rule


def read_literal(node: Node) -> str:
    text = node.content if node.quoted and isinstance(node.content, str) else node.text()
    refuse_placeholder(text, node)
    return text


def refuse_placeholder(text: str, node: Node) -> None:
    if "{{" in text:
        raise node.problem(
            f"{quote(text)} can't hold a placeholder: an input is only ever a value, "
            "never the name of a site or field, or a pattern. Write it out."
        )


def _read_fields(node: Node, scope: Scope) -> dict[str, MatcherTemplate] | AnyFields:
    if node.content == "any":
        return ANY_FIELDS
    return node.entries(lambda field: _read_matcher(field, scope), "`any` or a mapping of fields")


def _read_matcher(node: Node, scope: Scope) -> MatcherTemplate:
    def read_values(child: Node) -> tuple[str, ...]:
        return child.some(scope.text_or_blank)

    def read_bound(child: Node) -> str:
        bound = scope.text(child)
        if not bound.names:
            child.parse(parse_decimal)
        return bound

    refuse_placeholder(node.key, node)
    if not node.is_mapping:
        return MatcherTemplate(read_values(node))
    found = node.fields(equals=read_values, min=read_bound, max=read_bound)
    return MatcherTemplate(found.get("equals"), found.get("min"), found.get("max"))


def _bound(text: str | None) -> Decimal | None:
    return None if text is None else parse_decimal(text.strip())
