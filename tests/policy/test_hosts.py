import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import Policy, PolicyError, SitePattern
from tests.support.policies import site


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        (" Example.COM./ ", "example.com"),
        ("HTTPS://example.com:443", "example.com"),
        ("wss://example.com", "example.com"),
        ("http://erp.internal:8080", "http://erp.internal:8080"),
        ("*.Bücher.example", "*.xn--bcher-kva.example"),
        ("*.corp.internal", "*.corp.internal"),
        ("*.ann.github.io", "*.ann.github.io"),
        ("github.io", "github.io"),
        ("[FD12::0:1]:8443", "[fd12::1]:8443"),
        ("intranet", "intranet"),
    ],
)
def test_a_site_has_one_spelling(text, spelling):
    assert str(SitePattern.parse(text)) == spelling


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"*.{suffix}", "public suffix") for suffix in ("com", "CO.UK.", "github.io", "test", "internal")),
        ("*.compute.amazonaws.com", "public suffix"),
        ("*.中国", "public suffix"),
        *((text, "misplaced") for text in ("*", "*example.com", "a.*.com", "*.*.example.com", "a.com:*")),
        ("*.10.0.0.1", "IP address"),
        ("example.com/orders", "`paths`"),
        ("ftp://example.com", "https or http"),
        ("ann:hunter2@example.com", "vault"),
        *((text, "not a site") for text in ("", "a b", "a.com:0", "a.com:99999", ".a.com", "a.com,b.com")),
    ],
)
def test_a_bad_site_names_its_cause(text, cause):
    with pytest.raises(PolicyError, match=cause) as raised:
        SitePattern.parse(text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "listed"),
    [
        ("https://example.com/", True),
        ("https://a.b.example.com/", True),
        ("https://notexample.com/", False),
        ("https://example.com.evil.test/", False),
        ("https://evil.test/.example.com", False),
        ("https://example.com:8443/", False),
        ("http://example.com/", False),
        ("http://example.com:443/", False),
        ("https://example.com../", False),
        ("https://a..example.com/", False),
        ("https://exаmple.com/", False),
    ],
)
def test_what_a_wildcard_covers(url, listed):
    assert Policy((site("*.example.com"),)).decide_navigation(url).allowed == listed


def test_the_most_specific_site_wins_in_any_order():
    sites = (site("*.example.com"), site("*.cdn.example.com"), site("cdn.example.com"))
    for policy in (Policy(sites), Policy(sites[::-1])):
        hosts = ("www.example.com", "a.cdn.example.com", "cdn.example.com")
        assert tuple(policy.site_for(f"https://{host}/") for host in hosts) == sites


def test_two_spellings_of_a_site_are_an_error():
    with pytest.raises(PolicyError, match="listed twice"):
        Policy((site("example.com"), site("https://EXAMPLE.com/", "read")))


def test_a_local_site_fails_the_check_unless_the_operator_opened_it():
    SitePattern.parse("http://localhost:5173").check_reachable(frozenset({5173}))
    with pytest.raises(PolicyError, match="--local 8000"):
        SitePattern.parse("http://localhost:8000").check_reachable(frozenset({5173}))
    with pytest.raises(PolicyError, match="no job can reach"):
        SitePattern.parse("http://169.254.169.254").check_reachable(frozenset({80}))


@given(st.data(), st.sampled_from(["portal.example.com", "other.example.com"]), st.sampled_from(["", "."]))
def test_no_spelling_of_a_host_changes_the_answer(data, host, dot):
    def spellings(char):
        return [char, char.upper(), f"%{ord(char):02x}", chr(ord(char) + 0xFEE0), char + "\u00ad"]

    spelled = "".join(data.draw(st.sampled_from(spellings(char))) for char in host) + dot
    policy = Policy((site("portal.example.com"),))
    assert policy.decide_navigation(f"https://{spelled}/") == policy.decide_navigation(f"https://{host}/")
    assert policy.decide_connection(spelled, 443).allowed == (host == "portal.example.com")
