"""What a rule says of one field's value."""

import re
from dataclasses import dataclass
from decimal import Decimal

from proxy_addons.policy.errors import PolicyError
from proxy_addons.policy.fields import Field

# No leading zeros, since some servers read 0100 as octal.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
# Where the point groups thousands, 1.000 is not 1.
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_LOOSE_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]*)?")


@dataclass(frozen=True)
class Matcher:
    """Every condition that is given must hold. With none, any value matches."""

    one_of: tuple[str, ...] | None = None
    minimum: Decimal | None = None
    maximum: Decimal | None = None

    def __post_init__(self) -> None:
        if self.one_of == ():
            raise PolicyError("an empty list of values matches nothing: give at least one")
        if not all(Decimal(bound).is_finite() for bound in (self.minimum, self.maximum) if bound is not None):
            raise PolicyError("`min` and `max` must be finite numbers")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise PolicyError(f"`min` {self.minimum} is above `max` {self.maximum}, so nothing can match")

    def objection(self, field: Field) -> str | None:
        """Why `field` is not surely a match, without its value."""
        if self.one_of is not None:
            if not field.is_utf8:
                return "is not UTF-8, so it cannot be compared"
            if _unix_lines(field.value) not in map(_unix_lines, self.one_of):
                return "has another value"
        if self.minimum is None and self.maximum is None:
            return None
        if field.filename is not None or not _NUMBER.fullmatch(field.value):
            return "is not a plain decimal number"
        return next(filter(None, map(self._out_of_range, _numbers(field.value))), None)

    def catches(self, value: str) -> bool:
        """Whether some server might take `value` for a match."""
        if self.one_of is not None and _loose(value) not in map(_loose, self.one_of):
            return False
        return not _NUMBER.fullmatch(value) or not all(map(self._out_of_range, _numbers(value)))

    def _out_of_range(self, number: Decimal) -> str | None:
        if self.minimum is not None and number < self.minimum:
            return "is below its `min`"
        if self.maximum is not None and number > self.maximum:
            return "is above its `max`"
        return None


def _numbers(text: str) -> list[Decimal]:
    return [Decimal(text), Decimal(text.replace(".", ""))] if _GROUPED.fullmatch(text) else [Decimal(text)]


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n")


def _loose(text: str) -> str | Decimal:
    text = _unix_lines(text).partition("\0")[0].strip().casefold()
    return Decimal(text) if _LOOSE_NUMBER.fullmatch(text) else text
