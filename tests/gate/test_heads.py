import pytest
from hypothesis import given
from hypothesis import strategies as st
from mitmproxy.net.http import http1, validate

from proxy_addons.engine.heads import is_interim, tidied

OK = b"HTTP/1.1 200 OK"
CHUNKED = b"transfer-encoding: chunked"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([OK, b"Pragma : no-cache", b"garbage", b": x", b"A B: c"], [b"Pragma: no-cache"]),
        ([OK, b"Link: a,", b"\t b"], [b"Link: a, b"]),
        ([OK, b"Content-Length: 05", b"content-length: 5, 5"], [b"content-length: 5"]),
        ([OK, b"Content-Length: 5", b"Content-Length: 0"], [b"content-length: 5", b"content-length: 0"]),
        ([OK, b"Content-Length: 5", b"Transfer-Encoding: Chunked", CHUNKED], [CHUNKED]),
        ([b"HTTP/1.1 204 No Content", CHUNKED], []),
        ([b"HTTP/1.0 200 OK", CHUNKED], []),
    ],
)
def test_a_head_is_read_as_a_browser_reads_it(lines, expected):
    assert tidied(lines) == [lines[0], *expected]


@pytest.mark.parametrize(("status", "expected"), [(100, True), (103, True), (101, False), (200, False)])
def test_what_is_not_yet_the_answer(status, expected):
    assert is_interim([b"HTTP/1.1 %d Words" % status]) is expected


PIECES = [
    b"Content-Length",
    b"Transfer-Encoding",
    b"chunked",
    b"gzip",
    b":",
    b" ",
    b"\t",
    b",",
    b"7",
    b"\xe9",
]
LINES = st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map(b"".join), max_size=6)


@given(LINES)
def test_mitmproxy_takes_any_tidied_head_that_gives_one_length(lines):
    head = tidied([OK, *lines])
    response = http1.read_response_head(head)
    if response.headers.get("content-length", "0").isdigit():
        validate.validate_headers(response)
    assert tidied(head) == head
