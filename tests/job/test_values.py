from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.job.values import PARSERS, parse_date, parse_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("12", "12"),
        ("−12,5", "-12.5"),
        ("+.5", "0.5"),
        ("0.125", "0.125"),
        ("1234.567", "1234.567"),
        ("1,234.50", "1234.5"),
        ("1.234,50", "1234.5"),
        ("1,234,567", "1234567"),
        ("1\u202f234", "1234"),
        ("1'234.5", "1234.5"),
    ],
)
def test_a_number_with_one_reading(text, number):
    assert parse_number(text) == Decimal(number)


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("integer", "1,234", r"ambiguous.*\(1234\).*\(1.2340\)"),
        ("number", "-1.234", r"ambiguous.*\(-1234\)"),
        *(
            ("number", text, "not a number")
            for text in ["", "-", ".", "1,23,4", "1 2", "1e3", "$5", "9" * 200]
        ),
        ("number", "0.12345678901234567890123", "more digits"),
        ("integer", "12.5", "whole"),
        ("boolean", "maybe", "neither"),
        ("date", "01/02/2027", "may be 2027-01-02 or 2027-02-01"),
        *(("date", text, "not a date") for text in ["2027-02-30", "13/13/2027", "31/01/27", "may may 2027"]),
    ],
)
def test_nothing_is_guessed(kind, text, words):
    with pytest.raises(ValueError, match=words):
        PARSERS[kind](text)


@given(st.integers(-(10**12), 10**12), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_is_right_or_ambiguous_in_any_convention(digits, places, marks):
    number = Decimal(digits).scaleb(-places)
    text = f"{number:,f}".translate(str.maketrans(",.", marks))
    try:
        assert parse_number(text) == number
    except ValueError as error:
        assert "ambiguous" in str(error)
        assert text[-4] in ",."


@given(
    st.dates(date(1000, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%Y"]),
)
def test_a_date_is_right_or_ambiguous_in_any_convention(day, layout):
    try:
        assert parse_date(day.strftime(layout)) == day
    except ValueError as error:
        assert "ambiguous" in str(error)
        assert day.day <= 12
        assert layout.endswith(("/%Y", ".%Y"))


@given(st.sampled_from(list(PARSERS)), st.text() | st.text("0123456789.,-/ ٣"))
def test_any_text_is_a_value_or_a_value_error(kind, text):
    with suppress(ValueError):
        assert isinstance(PARSERS[kind](text), str | int | float)
