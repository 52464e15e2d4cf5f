import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addons.masking import MASK, Masker, is_weak

SECRET = "Tr0ub4 &<\"'>\\/+%ä€😀z"

ENCODERS = {
    "raw": str,
    "percent": lambda text: quote(text, safe=""),
    "form": quote_plus,
    "html": html.escape,
    "php html": lambda text: html.escape(text).replace("&#x27;", "&#039;"),
    "json": lambda text: json.dumps(text)[1:-1],
    "json, unescaped": lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    "php json": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
}
CHARACTER_ENCODERS = [
    *ENCODERS.values(),
    lambda char: f"&#{ord(char)};",
    lambda char: f"&#x{ord(char):X};",
    lambda char: "".join(f"%{byte:02x}" for byte in char.encode()),
    lambda char: "".join(f"%25{byte:02X}" for byte in char.encode()),
    lambda char: "".join(f"\\x{byte:02x}" for byte in char.encode()),
    lambda char: "\\u" + char.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u"),
]

secrets = st.text("aZ7 &<\"'\\/+%;#2ä€😀", min_size=8, max_size=14).filter(lambda text: not is_weak(text))


@st.composite
def spelled(draw, secret):
    return "".join(draw(st.sampled_from(CHARACTER_ENCODERS))(char) for char in secret)


def covered(length):
    return MASK.ljust(length, "*").encode()


def streamed(masker, chunks):
    stream = masker.stream()
    return b"".join([*map(stream.feed, chunks), stream.flush()]), stream.found


@pytest.mark.parametrize("inner", ENCODERS)
@pytest.mark.parametrize("outer", ENCODERS)
def test_one_or_two_layers_of_encoding(inner, outer):
    echo = ENCODERS[outer](ENCODERS[inner](SECRET))
    masker = Masker([SECRET])
    assert masker.text(f"<p>{echo}</p>") == f"<p>{MASK}</p>"
    assert masker.bytes(f"<p>{echo}</p>".encode()) == b"<p>%s</p>" % covered(len(echo.encode()))


@pytest.mark.parametrize(
    "echo", [b"p\xe4ss\x80word", b"p%E4ss%80word", b"p&auml;ss&euro;word", b"p\\xe4ss\\u20ACword"]
)
def test_legacy_encodings_and_named_entities(echo):
    assert Masker(["päss€word"]).bytes(echo) == covered(len(echo))


@given(st.data(), secrets)
def test_any_mix_of_spellings(data, secret):
    assert Masker([secret]).text(f"({data.draw(spelled(secret))})") == f"({MASK})"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("user", ["a", "ab", "abc"])
@pytest.mark.parametrize("wrap", [str, ENCODERS["percent"], ENCODERS["php json"]])
def test_base64_at_every_alignment(encode, user, wrap):
    secret = "???>>>???>>>9"
    echo = wrap(encode(f"{user}:{secret}!".encode()).decode())
    before, _, after = Masker([secret]).text(echo).partition(MASK)
    assert len(before) <= 6
    assert len(after.replace("%3D", "").rstrip("=")) <= 3


@given(st.data(), st.lists(secrets | st.just("admin"), min_size=1, max_size=2))
def test_a_stream_gives_the_same_bytes_however_it_is_cut(data, known):
    echoes = st.sampled_from(known).flatmap(lambda s: spelled(s) | st.sampled_from([s, s[:-1], s[1:]]))
    filler = st.sampled_from(['value="', '"', "\\", "&amp;", "%25", "\n", "a"])
    body = "".join(data.draw(st.lists(echoes | filler, max_size=6))).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(body)), max_size=8)))
    masker = Masker(known)
    whole = masker.bytes(body)
    assert len(whole) == len(body)
    chunks = [body[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert streamed(masker, chunks) == (whole, whole != body)
    assert streamed(masker, [bytes([byte]) for byte in body]) == (whole, whole != body)


def test_a_stream_holds_back_only_a_possible_start():
    stream = Masker([SECRET, "admin"]).stream()
    assert stream.feed(b"data: Tr0ub\n\n") == b"data: Tr0ub\n\n"
    assert stream.feed(b"data: Tr0ub") == b"data: "
    assert stream.feed(b"le.") == b"Tr0uble."
    assert not stream.found
    assert stream.feed(SECRET.encode()) == covered(len(SECRET.encode()))
    assert stream.found


def test_the_longer_of_two_secrets_wins():
    assert (
        Masker(["hunter-22", "hunter-22-and-more"]).text("hunter-22-and-more hunter-22") == f"{MASK} {MASK}"
    )


def test_a_near_miss_of_an_ambiguous_secret_does_not_backtrack():
    # Each backslash can be spelled with one, two or four: a backtracking search would try 3**40 ways.
    page = b"\\" * 200 + b"y"
    assert Masker(["\\" * 40 + "x"]).bytes(page) == page


@pytest.mark.parametrize("secrets", [[], [""], [SECRET]])
def test_other_text_is_untouched(secrets):
    text = "Tr0ub4 &amp; %41 \ud800 ä"
    assert Masker(secrets).text(text) == text
    assert Masker(secrets).bytes(bytes(range(256))) == bytes(range(256))


@pytest.mark.parametrize("secret", ["admin", "a1!b2?c", "password", "12345678901", "Geheimniß"])
def test_weak(secret):
    assert is_weak(secret)


@pytest.mark.parametrize("secret", ["passw0rd", "correcthorse", "123456789012", "two words"])
def test_not_weak(secret):
    assert not is_weak(secret)


def test_a_weak_secret_is_masked_in_a_page_only_as_a_whole_value():
    page = b"""<a href="/admin/">admin</a><input value="admin"><input value='admin'><input value="admins">"""
    assert Masker(["admin"]).bytes(page) == (
        b"""<a href="/admin/">admin</a>"""
        b"""<input value="[masked]"><input value='[masked]'><input value="admins">"""
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("admin", MASK),
        ("Wrong password 'admin'.", f"Wrong password '{MASK}'."),
        ('textbox value="admin"', f'textbox value="{MASK}"'),
        ("Site admin at /admin/", "Site admin at /admin/"),
        ("Password administration", "Password administration"),
    ],
)
def test_a_weak_secret_in_text(text, expected):
    assert Masker(["admin"]).text(text) == expected
