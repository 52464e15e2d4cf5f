import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.audit import Redactor

SECRET = 'p&ss "wörd"#1'
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
SECRET_NAMES = """
    password password1 user[password] newPassword _pass passwd pwd csrfmiddlewaretoken _token sectok
    _xsrf __RequestVerificationToken client_secret PHPSESSID session session_id sid X-Amz-Signature sig
    key code apiKey apikey X-API-Key auth Authorization Set-Cookie otp 2fa_code verification_code
    SAMLResponse
"""
ORDINARY_NAMES = """
    postcode part_code partCode zip-code keyword sort_key monkey author authority passenger compass
    input_tokens secretary design shipping session_title username status_code credential
"""


@pytest.fixture(scope="module")
def redactor():
    redactor = Redactor()
    redactor.add_secret(SECRET)
    return redactor


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_secret_names(redactor, name):
    assert redactor.fields([(name, "v")]) == [(name, "[masked]")]


@pytest.mark.parametrize("name", ORDINARY_NAMES.split())
def test_ordinary_names(redactor, name):
    assert redactor.fields([(name, "v")]) == [(name, "v")]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a.test/p?q=a%20b+c&&x&postcode=N1#top", "https://a.test/p?q=a%20b+c&&x&postcode=N1#top"),
        ("https://a.test/@me?to=a@b.test", "https://a.test/@me?to=a@b.test"),
        ("https://me:p@ss@a.test/", "https://[masked]@a.test/"),
        (
            "https://a.test/?token=1;2&a=2&token=3&code=",
            "https://a.test/?token=[masked]&a=2&token=[masked]&code=",
        ),
        ("https://a.test/?user%5Bpassword%5D=x", "https://a.test/?user%5Bpassword%5D=[masked]"),
        ("https://a.test/cb#access_token=x&state=1", "https://a.test/cb#access_token=[masked]&state=1"),
        ("https://a.test/#/reset?key=x", "https://a.test/#/reset?key=[masked]"),
        ("https://a.test/a;jsessionid=x/b?c=1", "https://a.test/a;jsessionid=[masked]/b?c=1"),
        ("https://a.test/?next=%2Fr%3Ftoken%3Dx", "https://a.test/?next=/r%3Ftoken%3D[masked]"),
        ("https://a.test/?q=p%26ss+%22w%C3%B6rd%22%231", "https://a.test/?q=[masked]"),
        (f"https://a.test/verify/{JWT}", "https://a.test/verify/[masked]"),
    ],
)
def test_urls_alone_and_in_text(redactor, url, expected):
    assert redactor.url(url) == expected
    assert redactor.text(f"Failed to load {url} today") == f"Failed to load {expected} today"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Wrong password {SECRET}!", "Wrong password [masked]!"),
        ("sent Bearer abcdef0123456789 twice", "sent Bearer [masked] twice"),
        ("Cookie: a=1; b=2\nnext", "Cookie: [masked]\nnext"),
        ("bad key sk-ant-api03-a_b-c.", "bad key [masked]."),
        ('{"token": "a \\" b", "part": "X"}', '{"token": "[masked]", "part": "X"}'),
        ('{"token": "https://a.test/x y"}', '{"token": "[masked]"}'),
        ('"{\\"secret\\":\\"a b\\"}"', '"{\\"secret\\":\\"[masked]\\"}"'),
        ("user=a&password=b&c=d", "user=a&password=[masked]&c=d"),
        ("GET /reset?token=abc failed", "GET /reset?token=[masked] failed"),
        ("status code: 500, unknown key: Enter", "status code: 500, unknown key: Enter"),
        ("the bearer of bad news", "the bearer of bad news"),
    ],
)
def test_free_text(redactor, text, expected):
    assert redactor.text(text) == expected


@pytest.mark.parametrize("unit", ["(/", "'/", "://", "eyJ", ";a", "a"])
def test_a_page_cannot_stall_the_redactor_with_repeats(redactor, unit):
    # Quadratic time would outlast the suite's timeout.
    assert redactor.text(unit * 200_000 + " token=hush").endswith("[masked]")


def test_json(redactor):
    value = {
        "auth": {"a": 1},
        "pin": 1234,
        "token": None,
        "rows": [{"note": SECRET}, ("csrf", "x")],
        SECRET: 2,
    }
    assert redactor.value(value) == {
        "auth": "[masked]",
        "pin": "[masked]",
        "token": None,
        "rows": [{"note": "[masked]"}, ["csrf", "[masked]"]],
        "[masked]": 2,
    }


def test_scrub_hides_only_known_secrets(redactor):
    assert redactor.scrub(f"token=abc {SECRET}") == "token=abc [masked]"


def test_a_weak_secret_goes_as_a_whole_value_only():
    redactor = Redactor()
    redactor.add_secret("admin")
    assert redactor.url("https://a.test/admin/?p=admin") == "https://a.test/admin/?p=[masked]"
    assert redactor.fields([("p", "admin"), ("q", "an admin")]) == [("p", "[masked]"), ("q", "an admin")]


PIECES = [
    "https://",
    "a",
    "/",
    "?",
    "&",
    "#",
    ";",
    "=",
    "@",
    ":",
    " ",
    '"',
    "\\",
    "%",
    "%3D",
    "token",
    "\ud800",
]
noise = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(noise, noise)
def test_no_surroundings_let_a_secret_through(redactor, before, after):
    for redact in redactor.text, redactor.url:
        assert "wörd" not in redact(before + SECRET + after)
    assert "hush" not in redactor.url(f"{before}&token=hush{after}")
