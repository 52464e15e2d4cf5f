import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import (
    Access,
    Cause,
    Policy,
    PolicyError,
    Site,
    SitePattern,
    canonical_host,
    parse_url,
)


@pytest.mark.parametrize(
    ("text", "host", "port", "origin"),
    [
        ("HTTPS://Example.COM.:443/", "example.com", 443, "https://example.com"),
        ("http://bücher.example:8080", "xn--bcher-kva.example", 8080, "http://xn--bcher-kva.example:8080"),
        ("https://example。com", "example.com", 443, "https://example.com"),
        ("https://a.example\\@b.example/", "a.example", 443, "https://a.example"),
        ("https://a.example@b.example/", "b.example", 443, "https://b.example"),
        ("http://0x7f.1/", "127.0.0.1", 80, "http://127.0.0.1"),
        ("http://[0:0::1]:81/", "::1", 81, "http://[::1]:81"),
        ("wss://example.com/live", "example.com", 443, "https://example.com"),
        ("about:blank", "", 0, "null"),
    ],
)
def test_a_url_has_one_spelling(text, host, port, origin):
    url = parse_url(text)
    assert (url.host, url.port, url.origin) == (host, port, origin)


def test_a_bad_url_is_named_without_its_password():
    with pytest.raises(PolicyError, match="bad host") as raised:
        parse_url("https://ann:hunter2@bad host/")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("host", ["", "a/b", "a@b", "a:80", "a\\b", "a b", "a\tb", "a#", "[a]", "::1]:80"])
def test_a_host_is_only_a_host(host):
    with pytest.raises(PolicyError):
        canonical_host(host)


@given(st.text(st.characters()), st.sampled_from(["", "https://", "http://[", "x:"]))
def test_any_text_gets_a_refusal_from_an_empty_policy(text, prefix):
    policy = Policy(())
    assert not policy.decide_navigation(prefix + text).allowed
    assert not policy.decide_connection(text, 443).allowed


@pytest.fixture(scope="module")
def wpt_cases():
    """The URL test set of web-platform-tests (its contributors, BSD 3-Clause)."""
    path = os.environ.get("WPT_URL_TEST_DATA")
    if not path:
        pytest.skip("WPT_URL_TEST_DATA does not name web-platform-tests' urltestdata.json")
    cases = [case for case in json.loads(Path(path).read_bytes()) if isinstance(case, dict)]
    assert len(cases) > 500
    return cases


def expected_host(case):
    return case["hostname"].removesuffix(".").strip("[]")


def test_parsing_agrees_with_web_platform_tests(wpt_cases):
    def parsed(case):
        try:
            url = parse_url(case["input"], case["base"])
        except PolicyError:
            return None
        return url.href, url.scheme, url.host, url.path, url.query

    def expected(case):
        if case.get("failure"):
            return None
        return case["href"], case["protocol"][:-1], expected_host(case), case["pathname"], case["search"][1:]

    assert [case["input"] for case in wpt_cases if parsed(case) != expected(case)] == []


def test_decisions_follow_the_host_that_web_platform_tests_expect(wpt_cases):
    def listing(*patterns):
        return Policy(tuple(Site(pattern, Access.READ) for pattern in patterns))

    def pattern_of(case):
        default = 443 if case["protocol"] == "https:" else 80
        return SitePattern(case["protocol"][:-1], expected_host(case), int(case["port"] or default))

    web = [case for case in wpt_cases if case.get("protocol") in ("http:", "https:")]
    every_site = {pattern_of(case) for case in web}
    everything = listing(*every_site)
    reserved = re.compile(r"localhost|(0|127|255)\.[\d.]+|(0?|1|2001):.*")
    passed = 0
    for case in wpt_cases:
        if case.get("failure"):
            assert case["base"] or not everything.decide_navigation(case["input"]).allowed, case
            continue
        url = parse_url(case["input"], case["base"]).href if case["base"] else case["input"]
        if case not in web:
            is_blank = (case["protocol"], case["pathname"]) == ("about:", "blank")
            assert everything.decide_navigation(url).allowed == is_blank, case
            continue
        own = pattern_of(case)
        assert not listing(*every_site - {own}).decide_navigation(url).allowed, case
        decision = listing(own).decide_navigation(url)
        if reserved.fullmatch(own.host):
            assert decision.cause is Cause.LOCAL, case
        elif case["username"] or case["password"] or "" in own.host.split("."):
            assert decision.cause is Cause.MALFORMED, case
        else:
            assert decision.allowed, case
            passed += 1
    assert passed > 150
