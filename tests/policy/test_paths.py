from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import PathPattern, PolicyError
from proxy_addons.policy.paths import SentPath, glob_matches

SURELY, MAYBE, NO = (True, True), (False, True), (False, False)
DISGUISES = [
    *("/orders/7/cancel/", "/Orders/7/CANCEL", "//orders//7/cancel", "/x/../orders/7/./cancel"),
    *("/x/%2e%2E/orders/7/cancel", "/x/%252e%252e/orders/7/cancel", "/x/..;/orders/7/cancel"),
    *(
        "/orders%2F7%2fcancel",
        "/orders\\7\\cancel",
        "/orders%5C7%5Ccancel",
        "/orders;a=b/7/cancel;jsessionid=1",
    ),
    *("/orders/7/cancel%00.png", "/orders/7/cancel%3Fx", "/orders/7/cancel#x", "/orders/7/cancel%20"),
    *("/orders/7/8/cancel", "/orders/7%2F8/cancel", "/orders/7/%2563ancel", "/orders/7/cancel/x/.."),
]


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("/orders/*/cancel", "/orders/7/cancel", SURELY),
        ("/orders/*/cancel", "/%6Frders/a%20b/cancel", SURELY),
        *(("/orders/*/cancel", path, MAYBE) for path in DISGUISES),
        ("/orders/*/cancel", "/orders/7/cancelled", NO),
        ("/orders/*/cancel", "/old/orders/7/cancel", NO),
        ("/bucket/*", "/bucket/", SURELY),
        ("/bucket/*", "/bucket/2026/a%2Fb;v=1//100%25.pdf", SURELY),
        ("/bucket/*", "/bucket", MAYBE),
        ("/bucket/*", "/bucket/../theirs/x", MAYBE),
        ("/bucket/*", "/bucket/..%2Ftheirs/x", MAYBE),
        ("/bucket/*", "/bucket/%252E%252E%255Ctheirs", MAYBE),
        ("/bucket/*", "/bucket/.%09./theirs", MAYBE),
        ("/bucket/*", "/theirs/../bucket/x", MAYBE),
        ("/bucket/*", "/bucket-2/x", NO),
        ("/files/*.pdf", "/files/a.pdf", SURELY),
        ("/files/*.pdf", "/files/a.exe;.pdf", MAYBE),
        ("/größe", "/gr%C3%B6%C3%9Fe", SURELY),
        ("/a%2Fb", "/a%2fb", SURELY),
        ("/a%2Fb", "/a/b", MAYBE),
        ("/a%2Ab", "/axb", NO),
        ("/doku.php", "/doku.php/start", MAYBE),
        ("/", "/index.php", MAYBE),
        ("/index.php", "/", MAYBE),
        ("/", "/orders", NO),
        ("/orders/", "/orders", MAYBE),
        ("*", "/anything/at/all", SURELY),
        pytest.param("/a/*", "/a/%" + "25" * 200, MAYBE, id="too many readings"),
        pytest.param("/a/*", "/b/" + "%20" * 5000, MAYBE, id="too long to read"),
    ],
)
def test_a_permission_needs_every_reading_and_a_restriction_any(pattern, path, expected):
    parsed, sent = PathPattern.parse(pattern), SentPath(path)
    assert (parsed.permits(sent), parsed.catches(sent)) == expected


@pytest.mark.parametrize("text", ["", "orders", "https://a.example/x", "/a?b=c", "/a/../b", "/a/%2e"])
def test_a_bad_pattern_is_an_error(text):
    with pytest.raises(PolicyError):
        PathPattern.parse(text)


@given(st.text("ab*", max_size=7), st.text("ab", max_size=8))
def test_globs_agree_with_fnmatch(pattern, text):
    assert glob_matches(pattern.split("*"), text) == fnmatchcase(text, pattern)


@given(
    st.lists(st.sampled_from(["/", "a", "A", "b", ".", "%2e", "%2F", "%25", ";", "\\", "#"]), max_size=9),
    st.sampled_from(["/a", "/a/", "/a/*", "/*/b", "/*", "/a*b", "/a.", "/*."]),
)
def test_whatever_a_pattern_permits_it_also_catches(pieces, pattern):
    parsed, sent = PathPattern.parse(pattern), SentPath("/" + "".join(pieces))
    assert parsed.catches(sent) or not parsed.permits(sent)
