"""What a job's result must look like: a shorthand, or a full JSON Schema."""

from dataclasses import dataclass
from typing import Any

from orchestrator.errors import ActionError
from orchestrator.job.node import JobError
from orchestrator.job.validation import Schema, fault_in, problems_with
from orchestrator.job.values import PARSERS, Value, parse_shown

WHOLE = "result"  # What steps call a result that is a list or one value, and so has no fields.


@dataclass(frozen=True)
class Contract:
    schema: Schema | None = None
    full_schema_at: str | None = None  # Shorthand is valid by construction. A full schema needs a check.
    root: Schema | None = None  # For a part of a schema, the whole, into which its references point.

    @property
    def is_whole(self) -> bool:
        return self.schema is not None and self.schema.get("type", "object") != "object"

    @property
    def fields(self) -> dict[str, Any]:
        """The schema of each field that the result names."""
        fields = {WHOLE: self.schema} if self.is_whole else (self.schema or {}).get("properties")
        return fields if isinstance(fields, dict) else {}

    @property
    def required_fields(self) -> list[str]:
        required = [WHOLE] if self.is_whole else (self.schema or {}).get("required")
        return list(map(str, required)) if isinstance(required, list) else []

    def problems(self, value: Any) -> list[str]:
        """How `value` fails the contract, each with its place in the value."""
        return [] if self.schema is None else problems_with(value, self.schema)

    def type_of(self, field: str) -> str | None:
        """The type that text is converted to for `field`, or None if it takes no single value."""
        if self._resolved(self.fields.get(field)).get("format") == "date":
            return "date"
        return next((kind for kind in PARSERS if kind in self._types(field)), None)

    def may_be_null(self, field: str) -> bool:
        return "null" in self._types(field)

    def item_of(self, field: str) -> "Contract | None":
        """The contract of each item, or None if `field` takes no list."""
        if self.schema is None:
            return self
        if "array" not in self._types(field):
            return None
        item = self._resolved(self._resolved(self.fields[field]).get("items"))
        return Contract(item or None, root=self.root or self.schema)

    def convert(self, field: str, text: str, locale: str | None = None) -> Value:
        """Text from a page as the type of `field`."""
        try:
            return parse_shown(self.type_of(field) or "string", text, locale)
        except ValueError as error:
            remedy = "Set `browser.locale`" if "ambiguous" in str(error) else "Narrow the text with `match`"
            raise ActionError(
                f"Can't read `{field}`: {error} {remedy}, or make the field a string."
            ) from None

    def assemble(self, captured: dict[str, Any]) -> Any:
        """The result that these fields make."""
        return captured.get(WHOLE) if self.is_whole else captured

    def _types(self, field: str) -> list[str]:
        declared = self._resolved(self.fields.get(field)).get("type", "string")
        return declared if isinstance(declared, list) else [declared]

    def _resolved(self, schema: object) -> Schema:
        if isinstance(schema, dict) and isinstance(schema.get("$ref"), str):
            schema = follow(schema["$ref"], self.root or self.schema)
        return schema if isinstance(schema, dict) else {}

    def check_schema(self) -> None:
        """Raise `JobError` for a bad schema. Not part of loading, as jsonschema is slow to import."""
        if self.schema and self.full_schema_at and (fault := fault_in(self.schema)):
            raise JobError(f"{self.full_schema_at}: {fault}")


def follow(reference: str, schema: object) -> object:
    """The part of `schema` that a reference such as `#/$defs/part` points at, if any."""
    start, *steps = reference.split("/")
    for step in steps:
        schema = schema.get(step) if isinstance(schema, dict) else None
    return schema if start == "#" else None
