"""Each limit of a request takes what is just below it, and makes what is above ambiguous."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import PolicyError, Rule, SitePattern
from proxy_addons.policy.graphql_reads import is_graphql_read
from tests.support.policies import FORM, JSON, MULTIPART, get, multipart, part, post


@pytest.mark.parametrize(
    ("body", "media", "below", "above", "words"),
    [
        (lambda count: "&".join("a" * count), FORM, 100_000, 10**6, "100,000 fields"),
        (lambda length: "a" * length, FORM, 1000, 10**7, "longer than 1,000"),
        (lambda count: "&".join(["a" * 1000] * count), FORM, 5000, 20_000, "5,000,000 characters in all"),
        (lambda count: "a=" + "%41" * count, FORM, 2_000_000, 10**7, "2,000,000 percent-escapes"),
        (lambda depth: "[" * depth + "]" * depth, JSON, 64, 500_000, "more than 64 deep"),
        (lambda count: f'"{"," * count}"', JSON, 1_000_000, 10**7, "1,000,000 commas"),
    ],
)
def test_a_body(body, media, below, above, words):
    assert post("/", body(below), media).unparsed is None
    request = post("/", body(above), media)
    assert words in request.unparsed
    assert not Rule.parse("POST /").permits(request) and Rule.parse("POST /?do=x").catches(request)


@pytest.mark.parametrize(("length", "is_read"), [(499_990, True), (10**7, False)])
def test_a_graphql_document(length, is_read):
    assert is_graphql_read(post("/", f'{{"query": "{{{"a" * length}}}"}}', JSON)) == is_read


@pytest.mark.parametrize(("length", "is_clear"), [(8180, True), (10**6, False)])
def test_a_path_with_escapes(length, is_clear):
    request = get("/a/%41" + "b" * length)
    assert Rule.parse("GET /a/*").permits(request) == is_clear
    assert Rule.parse("GET /other").catches(request) != is_clear


def pieces(*choices):
    return st.lists(st.sampled_from(choices), max_size=8).map("".join)


ODD = pieces(*'/*?&=;.[]:@%\\"{}, \0a', "%2F", "%2e", "\r\n", "--", "_method", "http://", "é")


@given(ODD, ODD)
def test_a_rule_catches_whatever_it_permits(text, target):
    with suppress(PolicyError):
        rule = Rule.parse(f"POST /{text}")
        for request in (post(f"/{target}"), post(f"/{text}"), post(f"/{text}", target)):
            assert rule.catches(request) or not rule.permits(request)


@given(ODD)
def test_any_text_is_a_site_with_one_spelling_or_a_clear_error(text):
    with suppress(PolicyError):
        site = SitePattern.parse(f"a{text}")
        assert SitePattern.parse(str(site)) == site


@given(ODD, st.integers(0, 90), st.integers(0, 3))
def test_a_damaged_multipart_body_is_read_or_ambiguous(text, at, cut):
    body = multipart(part("a", "b"))
    request = post("/", body[:at] + text.encode() + body[at + cut :], MULTIPART)
    assert bool(request.fields) != request.is_ambiguous
