import re
from pathlib import PurePosixPath
from urllib.parse import parse_qs, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.job.template import (
    CssTemplate,
    PathTemplate,
    RegexTemplate,
    SourcePathTemplate,
    Template,
    UrlTemplate,
    fill,
)
from proxy_addons.policy import parse_url

AWKWARD = st.sampled_from([*"/\\.*?#&=%@:\"'[](){}|~ \n1a", "..", "{{ x }}", "%2e", "\\1"])
VALUES = st.lists(AWKWARD, min_size=1).map("".join) | st.text(min_size=1)


@given(VALUES)
def test_a_value_is_never_expanded_again(value):
    once = fill((Template("<{{ x }}>"),), {"x": value})
    assert fill(once, {"x": "again"}) == (f"<{value}>",)


@given(VALUES.filter(lambda value: value not in {".", ".."}))
def test_a_value_is_one_part_of_a_url(value):
    url = parse_url(UrlTemplate("https://a.test/p/{{ x }}/view?q={{x}}").fill({"x": value}))
    assert [unquote(part) for part in url.path.split("/")] == ["", "p", value, "view"]
    assert parse_qs(url.query) == {"q": [value]}


def test_a_value_cannot_climb_a_urls_path():
    assert UrlTemplate("/p?q={{ x }}").fill({"x": ".."}) == "/p?q=.."
    with pytest.raises(ValueError, match="part of the path"):
        UrlTemplate("/p/{{ x }}/delete").fill({"x": ".."})


def test_one_placeholder_may_be_a_whole_url():
    assert UrlTemplate("{{ x }}").fill({"x": "https://a.test/?q=1"}) == "https://a.test/?q=1"


@given(VALUES)
def test_a_value_is_literal_in_a_regex(value):
    pattern = RegexTemplate(r"{{ x }}=(\d+)").fill({"x": value})
    assert re.fullmatch(pattern, f"{value}=12").groups() == ("12",)
    assert not re.fullmatch(pattern, f"{value}{value}=12")


@given(VALUES)
def test_a_value_is_literal_in_a_selector(value):
    escaped = CssTemplate("{{ x }}").fill({"x": value})
    assert re.fullmatch(r"(?!\d)(\w|\\[0-9a-f]+ )+", escaped)
    assert re.sub(r"\\([0-9a-f]+) ", lambda code: chr(int(code[1], 16)), escaped) == value


def test_a_number_can_count_in_a_selector():
    assert CssTemplate("#{{ n }} tr:nth-child({{ n }})").fill({"n": "3"}) == "#\\33  tr:nth-child(3)"


@given(VALUES)
def test_a_value_is_one_segment_of_a_path(value):
    path = PurePosixPath(PathTemplate("{{ x }}/out").fill({"x": value}))
    assert len(path.parts) == 2
    assert not path.parts[0].startswith(("/", ".", "~"))


@pytest.mark.parametrize("value", ["../a.pdf", "a/b.pdf", "..", "/etc/passwd", "~"])
def test_the_name_of_an_upload_is_kept_or_refused(value):
    assert SourcePathTemplate("out/{{ x }}").fill({"x": "Q1: what?.pdf"}) == "out/Q1: what?.pdf"
    with pytest.raises(ValueError, match="plain file name"):
        SourcePathTemplate("out/{{ x }}").fill({"x": value})
