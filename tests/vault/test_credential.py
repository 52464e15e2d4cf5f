import time

import pyotp
import pytest
from cryptography.hazmat.primitives import serialization as pem
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import SetupError
from orchestrator.vault import Credential
from tests.support.tls import Authority

TOTP = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"


def credential(**changes):
    return Credential(**{"name": "a", "url": "https://portal.test/login", "password": "hunter-22"} | changes)


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("HTTPS://Portal.Test:443/login?next=a@b", "https://portal.test"),
        (" portal.test:8443/login ", "https://portal.test:8443"),
        ("http://bücher.test", "http://xn--bcher-kva.test"),
    ],
)
def test_origin(url, origin):
    assert credential(url=url).origin == origin


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "two words"}, "can't name"),
        ({"url": "ftp://portal.test"}, "not the URL"),
        ({"url": "*.portal.test"}, "not the URL"),
        ({"url": ""}, "not the URL"),
        ({"url": "https://me:hunter-22@portal.test"}, "username or password in it"),
        ({"password": None}, "empty"),
        ({"password": "hunter-22\nurl: x"}, "line break"),
        ({"password": "x" * 5000}, "over 4096"),
        ({"mode": "paste"}, "not a mode"),
        ({"mode": "basic", "username": "a:b"}, "colon"),
        ({"keep_login": 0}, "some time"),
        ({"username": "\udcff"}, "not UTF-8"),
        ({"totp_secret": "234567"}, "not a TOTP secret"),
        ({"totp_secret": "hunter-22" * 3 + "!"}, "not a TOTP secret"),
        ({"totp_secret": f"otpauth://hotp/a?secret={TOTP}&counter=1"}, "not a TOTP secret"),
        ({"totp_secret": f"otpauth://totp/a?secret={TOTP}&period=0"}, "not a TOTP secret"),
        (
            {"totp_secret": f"otpauth://totp/a?secret={TOTP}&encoder=steam&algorithm=SHA1"},
            "not a TOTP secret",
        ),
        ({"client_certificate": "hunter-22"}, "one PEM file"),
    ],
)
def test_a_bad_credential_is_explained_without_its_secret(changes, message):
    with pytest.raises(SetupError, match=message) as caught:
        credential(**changes)
    assert "hunter-22" not in str(caught.value)


@pytest.mark.parametrize(
    ("secret", "expected"),
    [
        (TOTP, pyotp.TOTP(TOTP)),
        (f"otpauth://totp/Acme%20Ltd:me?secret={TOTP}&issuer=Acme", pyotp.TOTP(TOTP)),
        ("gezd gnbv gy3t qojq-gezd gnbv gy3t qojq\n", pyotp.TOTP(TOTP)),
        (f"otpauth://totp/Acme:me?secret={TOTP}&digits=8&period=60", pyotp.TOTP(TOTP, digits=8, interval=60)),
    ],
)
def test_totp(secret, expected):
    before = int(time.time())
    code = credential(totp_secret=secret).totp.now()
    assert code in {expected.at(before), expected.now()}


@given(
    st.sampled_from(["", "otpauth://totp/a?secret=", f"otpauth://totp/a?secret={TOTP}&digits="]), st.text()
)
def test_any_totp_secret_gives_a_code_or_a_clear_error(start, rest):
    try:
        assert credential(totp_secret=start + rest).totp.now().isdigit()
    except SetupError as error:
        assert "not a TOTP secret" in str(error)


def test_a_certificate_needs_its_own_unencrypted_key(tmp_path):
    authority, marker = Authority(tmp_path), "-----BEGIN PRIVATE"
    certificate, _, key = authority.client_certificate().partition(marker)
    other_key = authority.client_certificate().partition(marker)[2]
    locked = pem.load_pem_private_key((marker + key).encode(), None).private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.BestAvailableEncryption(b"x")
    )
    assert credential(password=None, client_certificate=marker + key + certificate).password is None
    for ending, message in (
        ("", "one PEM"),
        (marker + other_key, "not that of"),
        (locked.decode(), "passphrase"),
    ):
        with pytest.raises(SetupError, match=message):
            credential(client_certificate=certificate + ending)


def test_no_secret_is_in_the_repr(tmp_path):
    certificate = Authority(tmp_path).client_certificate()
    shown = repr(credential(totp_secret=TOTP, code_command="fetch-code", client_certificate=certificate))
    assert "portal.test" in shown
    assert not any(secret in shown for secret in ("hunter-22", TOTP, "fetch-code", "BEGIN"))
