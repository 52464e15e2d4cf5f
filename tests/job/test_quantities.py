import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.job import quantities as q


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (q.parse_duration, "1h 30m", 5400),
        (q.parse_duration, "0.5 s", 0.5),
        (q.parse_size, "1.5 gb", 1_500_000_000),
        (q.parse_size, "2MiB", 2 * 2**20),
        (q.parse_dollars, "$0.50", 0.5),
        (q.parse_viewport, "2000 × 720", (2000, 720)),
        (q.parse_locale, "zh_hant_tw", "zh-Hant-TW"),
        (q.parse_locale, "es-419", "es-419"),
        (q.parse_timezone, "america/new_york", "America/New_York"),
        (q.parse_file_type, "*.PDF", "pdf"),
    ],
)
def test_spellings(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "texts"),
    [
        (q.parse_duration, ["", "10", "0s", "-1m", "30m1h", "5ms", "1,5h"]),
        (q.parse_size, ["50", "0MB", "1,5MB", "5 MB each", "-1MB"]),
        (q.parse_dollars, ["0", "-1", "nan", "1,50"]),
        (q.parse_viewport, ["1280", "2001x720", "0x0", "1280x720x2"]),
        (q.parse_locale, ["german", "de --no-sandbox", "de,en"]),
        (q.parse_timezone, ["Berlin", "../../etc/passwd", "UTC --no-sandbox", "localtime"]),
        (q.parse_file_type, ["application/pdf", "pdf, csv", "*"]),
    ],
)
def test_a_refusal_names_the_value(parse, texts):
    for text in texts:
        with pytest.raises(ValueError) as caught:
            parse(text)
        assert f"'{text}'" in str(caught.value)


@given(st.integers(0, 99), st.integers(0, 99), st.integers(1, 10**6))
def test_a_duration_is_the_sum_of_its_parts(hours, minutes, seconds):
    assert q.parse_duration(f"{hours}h{minutes}m{seconds}s") == hours * 3600 + minutes * 60 + seconds


@given(st.integers(1, 10**5), st.sampled_from([("B", 1), ("kB", 10**3), ("MB", 10**6), ("GiB", 2**30)]))
def test_a_size_is_its_amount_times_its_unit(amount, unit):
    assert q.parse_size(f"{amount}{unit[0]}") == amount * unit[1]
