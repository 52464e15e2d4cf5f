import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.job.values import parse_shown

LOCALES = st.sampled_from(
    ["en-US", "en-GB", "de-DE", "de-CH", "fr-FR", "es-ES", "pt-BR", "en-IN", "sv-SE", "nl"]
)


@given(LOCALES, st.decimals(-(10**9), 10**9, places=3))
def test_a_number_reads_as_its_locale_writes_it(locale, number):
    assert parse_shown("number", format_decimal(number, locale=locale.replace("-", "_")), locale) == float(
        number
    )


@given(LOCALES, st.dates().filter(lambda day: day.year >= 1000), st.sampled_from(["medium", "long"]))
def test_a_date_reads_as_its_locale_writes_it(locale, day, width):
    assert (
        parse_shown("date", format_date(day, width, locale=locale.replace("-", "_")), locale)
        == day.isoformat()
    )


@pytest.mark.parametrize(
    ("kind", "text", "locale", "value"),
    [
        ("number", "1.234", "de-DE", 1234),
        ("number", "1.234", "en-US", 1.234),
        ("number", "-$1,234.50", None, -1234.5),
        ("integer", "12 €", None, 12),
        ("date", "01/02/2027", "en-US", "2027-01-02"),
        ("date", "01/02/2027", "en-GB", "2027-02-01"),
        ("date", "2027年1月2日", "ja-JP", "2027-01-02"),
    ],
)
def test_the_locale_settles_what_would_be_ambiguous(kind, text, locale, value):
    assert parse_shown(kind, text, locale) == value


@pytest.mark.parametrize(
    ("kind", "text", "locale", "words"),
    [
        ("number", "1.234", None, "ambiguous"),
        ("date", "01/02/2027", None, "ambiguous"),
        ("number", "12.5", "de-DE", "not a number in de-DE"),
        ("date", "31/01/2027", "en-US", "not a date in en-US"),
        ("date", "01.02.27", "de-DE", "not a date"),
        ("number", "12 kg", None, "not a number"),
        ("number", "1", "xx-YY", "Change `browser.locale`"),
    ],
)
def test_nothing_is_guessed(kind, text, locale, words):
    with pytest.raises(ValueError, match=words):
        parse_shown(kind, text, locale)
