"""How a locale writes numbers and dates. Babel loads only for a job that names a locale."""

import re
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Conventions:
    name: str
    point: str
    date_order: str  # Such as "dmy".
    months: dict[str, int]


@cache
def conventions_of(name: str) -> Conventions:
    """Raises `ValueError` for a locale that the Unicode CLDR does not have."""
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol

    try:
        locale = Locale.parse(name, sep="-")
    except (UnknownLocaleError, ValueError):
        raise ValueError(f"Cordon can't tell how {name} writes values. Change `browser.locale`.") from None
    fields = re.findall("[dmy]", re.sub("'.*?'", "", locale.date_formats["short"].pattern).lower())
    months = {
        spelling.lower().rstrip("."): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, spelling in locale.months[context][width].items()
    }
    return Conventions(name, get_decimal_symbol(locale), "".join(dict.fromkeys(fields)), months)
