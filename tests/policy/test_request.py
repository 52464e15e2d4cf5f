import hashlib
import json
import pickle
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.policy import Field, PolicyError, replace_field
from tests.support.policies import (
    BODY_ENCODINGS,
    ENCODINGS,
    FORM,
    JSON,
    MULTIPART,
    as_form,
    as_multipart,
    get,
    multipart,
    part,
    post,
)

names = st.text("abc_[]é ", min_size=1, max_size=5)
values = st.text() | st.text('&+=%é" \\\r\n-;{}[],:')
ONE_PART = multipart(part("a", "1"))


def pairs_of(request):
    return [(field.name, field.value) for field in request.fields]


def test_fields_are_the_query_then_the_body_with_duplicates():
    request = post("/?do=search&1767225600", "do=save&text=a+b%0D%0Ac&do=&=x")
    assert pairs_of(request) == [
        *(("do", "search"), ("1767225600", "")),
        *(("do", "save"), ("text", "a b\r\nc"), ("do", ""), ("", "x")),
    ]
    assert request.body_fields == request.fields[2:]
    assert pickle.loads(pickle.dumps(request)).fields == request.fields


@pytest.mark.parametrize("content_type", [JSON, "text/plain;charset=UTF-8", "application/vnd.api+json", None])
def test_json_is_read_by_dotted_path(content_type):
    body = '{"a": 1.10, "a": 1e2, "b": {"c": [true, null, {}]}, "b.c": [], "": {"a": -0}}'
    assert pairs_of(post("/", body, content_type)) == [
        *(("a", "1.10"), ("a", "1e2"), ("b.c.0", "true"), ("b.c.1", "null"), ("b.c.2", "{}")),
        *(("b\\.c", "[]"), (".a", "-0")),
    ]


def test_a_file_is_its_name_size_and_hash():
    body = multipart(part("f", b"-\0\xff", "é.pdf", "Content-Type: application/pdf\r\n"), part("g", "", ""))
    assert post("/", body, MULTIPART).fields == (
        Field("f", "é.pdf", "é.pdf", 3, hashlib.sha256(b"-\0\xff").hexdigest()),
        Field("g", "", "", 0, hashlib.sha256(b"").hexdigest()),
    )


def test_a_large_upload_is_not_copied():
    assert post("/", ONE_PART, MULTIPART).fields  # Imports the parser.
    request = post("/", multipart(part("f", bytes(120_000_000), "big.bin")), MULTIPART)
    tracemalloc.start()
    try:
        assert request.fields[0].size == 120_000_000
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_a_windows_1252_form_is_readable_and_unlike_its_utf8_twin():
    legacy, modern = post("/", "a=K%F6ln%80%81"), as_form("/", [("a", "Köln€\x81")])
    assert pairs_of(legacy) == pairs_of(modern)
    assert legacy.fields != modern.fields
    assert legacy.fingerprint != modern.fingerprint


AMBIGUOUS = {
    "compressed": post("/", "a=1", FORM, ("Content-Encoding", "gzip")),
    "two types": post("/", "a=1", FORM, ("content-type", JSON)),
    "type list": post("/", "a=1", f"{FORM}, {JSON}"),
    "other charset": post("/", "a=1", f"{FORM}; charset=ibm037"),
    "mislabelled UTF-8": post("/", "a=%C3%A9", f"{FORM}; charset=iso-8859-1"),
    "many fields": post("/", "a=1&" * 100_001),
    "many escapes": post("/", "a=" + "%41" * 2_000_001),
    "long name": post("/", "a" * 1001 + "=1"),
    "fragment": post("/?a=1#&a=2"),
    "broken JSON": post("/", '{"a": 1}x', JSON),
    "NaN": post("/", '{"a": NaN}', JSON),
    "UTF-16 JSON": post("/", '{"a": 1}'.encode("utf-16"), JSON),
    "surrogate": post("/", '{"a": "\\ud800"}', JSON),
    "deep": post("/", "[" * 70 + "]" * 70, JSON),
    "very deep": post("/", "[" * 200_000, JSON),
    "many leaves": post("/", json.dumps([0] * 100_001), JSON),
    "repeated object": post("/", '{"a": {"b": 1}, "a": {"c": 1}}', JSON),
    "untyped override": post("/", "a=1&%5Fmethod=DELETE", None),
    "no boundary": post("/", ONE_PART, "multipart/form-data"),
    "two boundaries": post("/", ONE_PART, f"{MULTIPART}; boundary=x"),
    "decoy boundary": post("/", ONE_PART, MULTIPART.replace(";", "; xboundary=y;")),
    **{
        name: post("/", body, MULTIPART)
        for name, body in {
            "truncated": ONE_PART[:-8],
            "preamble": b"x\r\n" + ONE_PART,
            "epilogue": ONE_PART + ONE_PART,
            "bare LF": multipart(part("a", b"1\n------Boundary7\n" + part("a", "2"))),
            "no headers": multipart(b"\r\n1"),
            "transfer encoding": multipart(
                part("a", "MQ==", headers="Content-Transfer-Encoding: base64\r\n")
            ),
            "two names": multipart(part('a"; name="b', "1")),
            "two dispositions": multipart(
                part("a", "1", headers='Content-Disposition: form-data; name="b"\r\n')
            ),
            "filename*": multipart(part("a", "1", "x\"; filename*=\"UTF-8''y")),
            "escaped quote": multipart(part("a", "1", "x\\")),
            "nameless file": multipart(part("a", "1", "")),
            "part charset": multipart(part("a", "1", headers="Content-Type: text/plain; charset=utf-16\r\n")),
        }.items()
    },
}
OPAQUE = {
    "XML": post("/", "<a/>", "text/xml"),
    "text": post("/", "a=1", "text/plain"),
    "untyped": post("/", b"\x08\x01", None),
    "JSON as a form": post("/", '{"a": "&b=2&"}'),
}


@pytest.mark.parametrize("name", AMBIGUOUS | OPAQUE)
def test_what_cannot_be_read_says_why(name):
    request = (AMBIGUOUS | OPAQUE)[name]
    assert "cannot be read as fields: " in request.unparsed
    assert request.fields == ()
    assert request.is_ambiguous == (name in AMBIGUOUS)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([("Sec-Fetch-Mode", "navigate")], True),
        ([("Sec-Fetch-Mode", "cors"), ("Upgrade-Insecure-Requests", "1")], False),
        ([("Upgrade-Insecure-Requests", "1")], True),
        ([("accept", "text/html,application/xhtml+xml,application/xml;q=0.9")], True),
        ([("Accept", "text/html, */*; q=0.01")], False),
        ([], False),
    ],
)
def test_navigations_are_known_with_and_without_fetch_metadata(headers, expected):
    assert get("/", *headers).is_navigation == expected


def test_the_fingerprint_sees_the_write_and_not_the_boundary():
    def upload(content, boundary="x", target="/", method="POST"):
        body = multipart(part("f", content, "a.txt"), boundary=boundary.encode())
        return post(target, body, f"multipart/form-data; boundary={boundary}", method=method).fingerprint

    assert upload("1") == upload("1", "y")
    others = [upload("2"), upload("1", target="/?a"), upload("1", method="PUT")]
    opaque = [post("/", body, "text/xml").fingerprint for body in ("<a/>", "<b/>")]
    assert len({upload("1"), *others, *opaque}) == 6


@given(st.sampled_from(ENCODINGS), st.lists(st.tuples(names, values), max_size=5))
def test_every_encoding_gives_back_what_was_sent(encode, pairs):
    request = encode("/", pairs)
    assert (pairs_of(request), request.unparsed) == (pairs, None)


@given(
    st.sampled_from([FORM, JSON, MULTIPART, "text/plain", None]) | st.text(),
    st.sampled_from(
        [b"", ONE_PART, multipart(part("a", "1", "f"), part("b", "")), b'{"a": [1, {"b": "c"}]}']
    ),
    st.integers(0, 160),
    st.integers(0, 4),
    st.binary(max_size=8) | st.sampled_from([b"\r\n", b"\r\n\r\n", b"--", b":", b"%ff", b"\\udc00"]),
)
def test_a_damaged_body_never_raises_and_its_fields_can_be_logged(content_type, body, at, cut, noise):
    request = post("/", body[:at] + noise + body[at + cut :], content_type)
    logged = json.dumps(pairs_of(request), ensure_ascii=False).encode()
    assert [tuple(pair) for pair in json.loads(logged)] == pairs_of(request)
    assert not (request.unparsed and request.fields)


@given(st.sampled_from(BODY_ENCODINGS), values, values, values)
def test_replacing_a_field_changes_that_field_alone(encode, before, secret, after):
    def login(password):
        return encode("/", [("user", before), ("password", password), ("next", after)])

    assert replace_field(login("placeholder"), "password", secret) == login(secret).body


@pytest.mark.parametrize(
    ("request_", "name", "expected"),
    [
        (post("/?p=x", "a=%7e&&%70=x&b=%FF&p=x"), "p", b"a=%7e&&%70=%26%22&b=%FF&p=%26%22"),
        (
            post("/", '{"x" : [ ],"u":{"p" :"x"},"n":1.0}', JSON),
            "u.p",
            b'{"x" : [ ],"u":{"p" :"&\\""},"n":1.0}',
        ),
    ],
)
def test_replacing_keeps_the_other_bytes(request_, name, expected):
    assert replace_field(request_, name, '&"') == expected


@pytest.mark.parametrize(
    "request_",
    [
        post("/?p=x"),
        post("/", "p=x&p=y"),
        post("/", "<p>x</p>", "text/xml"),
        post("/", multipart(part("p", "x", "x")), MULTIPART),
        as_multipart("/", [("p", "x")]),
    ],
)
def test_a_replacement_that_could_land_elsewhere_is_refused(request_):
    with pytest.raises(PolicyError) as raised:
        replace_field(request_, "p", "hunter2\r\n------Boundary7")
    assert "hunter2" not in str(raised.value)
