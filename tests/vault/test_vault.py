import json
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pyotp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import ActionError, SetupError
from orchestrator.settings import load_settings
from orchestrator.vault import Credential, Vault

SUPPLIER = Credential(
    name="supplier",
    url="https://portal.test/login",
    username="buyer",
    password='hunter "22" ä',
    keep_login=60,
)
SITES = ["portal.test", "idp.test"]
STATE = {"cookies": [{"name": "sid", "value": "cookie-value"}]}


def vault_in(home, key=None):
    return Vault(load_settings(home=home, vault_key=key))


@pytest.fixture
def vault(tmp_path):
    vault = vault_in(tmp_path)
    vault.set(SUPPLIER)
    return vault


def files(home):
    return {path.name: path.read_bytes() for path in home.iterdir()}


def assert_refused_and_untouched(home, message, key=None):
    before = files(home)
    for use in lambda vault: vault.get("supplier"), lambda vault: vault.set(replace(SUPPLIER, name="b")):
        with pytest.raises(SetupError, match=message):
            use(vault_in(home, key))
    assert files(home) == before


def test_credentials_come_back_and_are_private_on_disk(vault, tmp_path):
    vault.set(other := replace(SUPPLIER, name="other"))
    assert vault_in(tmp_path).list() == [other, SUPPLIER]
    vault.remove("other")
    vault.save_login("supplier", SITES, STATE, is_new=True)
    assert vault_in(tmp_path).list() == [vault.get("supplier")] == [SUPPLIER]
    for path in tmp_path.iterdir():
        assert path.stat().st_mode & 0o777 == 0o600
        assert not any(text in path.read_text() for text in ("hunter", "buyer", "portal", "cookie-value"))


def test_reading_creates_nothing(tmp_path):
    assert vault_in(tmp_path / "home").list() == []
    assert files(tmp_path) == {}


def test_an_unknown_name_gets_near_names_and_the_command(vault):
    with pytest.raises(SetupError, match=r"Did you mean 'supplier'\? .*cordon vault set suplier --url"):
        vault.get("suplier")
    with pytest.raises(SetupError, match="no credential 'x'"):
        vault.remove("x")


def test_a_key_in_the_environment_makes_no_key_file(tmp_path):
    vault_in(tmp_path, "ab" * 32).set(SUPPLIER)
    assert vault_in(tmp_path, "AB" * 32).get("supplier") == SUPPLIER
    assert_refused_and_untouched(tmp_path, "has no key")
    assert_refused_and_untouched(tmp_path, "CORDON_VAULT_KEY is not the key", key="cd" * 32)


@pytest.mark.parametrize(("key", "message"), [("ab" * 32, "is not the key"), ("oops", "64 hex digits")])
def test_a_wrong_key_file(vault, tmp_path, key, message):
    (tmp_path / "vault.key").write_text(key)
    assert_refused_and_untouched(tmp_path, message)


def test_a_key_file_open_to_others(vault, tmp_path):
    (tmp_path / "vault.key").chmod(0o640)
    assert_refused_and_untouched(tmp_path, "chmod 600")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda sealed: "", "damaged"),
        (lambda sealed: "[]", "damaged"),
        (lambda sealed: json.dumps(sealed | {"data": sealed["data"].swapcase()}), "damaged"),
        (lambda sealed: json.dumps(sealed | {"data": ""}), "damaged"),
        (lambda sealed: json.dumps({"format": 2}), "newer Cordon"),
    ],
)
def test_a_damaged_or_newer_file(vault, tmp_path, spoil, message):
    path = tmp_path / "vault.json"
    path.write_text(spoil(json.loads(path.read_text())))
    assert_refused_and_untouched(tmp_path, message)


def test_a_failed_write_keeps_the_old_vault(vault):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(SetupError, match="File too large"):
            vault.set(replace(SUPPLIER, password="changed"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert vault.get("supplier") == SUPPLIER
    vault.remove("supplier")
    assert vault.list() == []


WRITER = """
import sys
from orchestrator.settings import load_settings
from orchestrator.vault import Credential, Vault
vault = Vault(load_settings(home=sys.argv[1], vault_key=None))
print(flush=True)
input()
for n in range(15):
    vault.set(Credential(name=f"{sys.argv[2]}{n}", url="portal.test", password="x"))
    vault.get(f"{sys.argv[2]}0")
"""


def test_processes_that_create_and_fill_the_vault_at_once_lose_nothing(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name], **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert len(vault_in(tmp_path).list()) == 45


def test_a_login_is_bound_to_its_credential_and_sites(vault):
    vault.set(replace(SUPPLIER, name="other"))
    vault.save_login("supplier", SITES, STATE, is_new=True)
    assert vault.saved_login("supplier", reversed(SITES)) == STATE
    assert vault.saved_login("supplier", [*SITES, "more.test"]) is None
    assert vault.saved_login("supplier", SITES[:1]) is None
    assert vault.saved_login("other", SITES) is None


def test_a_login_is_kept_only_on_request(vault):
    vault.set(replace(SUPPLIER, keep_login=None))
    vault.save_login("supplier", SITES, STATE, is_new=True)
    assert vault.saved_login("supplier", SITES) is None


def test_a_login_expires_however_often_it_is_saved(vault, monkeypatch):
    start = time.time()
    vault.save_login("supplier", SITES, {}, is_new=True)
    monkeypatch.setattr(time, "time", lambda: start + 50)
    vault.save_login("supplier", SITES, STATE)
    assert vault.saved_login("supplier", SITES) == STATE
    monkeypatch.setattr(time, "time", lambda: start + 100)
    vault.save_login("supplier", SITES, STATE)
    assert vault.saved_login("supplier", SITES) is None
    vault.save_login("supplier", SITES, STATE, is_new=True)
    assert vault.saved_login("supplier", SITES) == STATE


@pytest.mark.parametrize(
    "drop",
    [
        lambda vault: vault.set(replace(SUPPLIER, password="changed")),
        lambda vault: (vault.remove("supplier"), vault.set(SUPPLIER)),
    ],
)
def test_a_login_is_dropped(vault, drop):
    vault.save_login("supplier", SITES, STATE, is_new=True)
    vault.set(SUPPLIER)
    assert vault.saved_login("supplier", SITES) == STATE
    drop(vault)
    assert vault.saved_login("supplier", SITES) is None


def test_a_run_that_outlasts_its_credential_saves_no_login(vault, tmp_path):
    vault.get("supplier")
    vault_in(tmp_path).set(replace(SUPPLIER, username="someone else"))
    vault.save_login("supplier", SITES, STATE, is_new=True)
    assert vault.saved_login("supplier", SITES) is None


def test_a_digest_depends_on_the_text_and_the_key_and_needs_no_credential(tmp_path):
    one, other = vault_in(tmp_path / "one"), vault_in(tmp_path / "other")
    first = one.digest("secret")
    one.set(SUPPLIER)
    assert one.digest("secret") == first
    assert first not in {one.digest("Secret"), other.digest("secret")}


def test_no_two_runs_get_the_same_one_time_code(settings, monkeypatch):
    totp = pyotp.TOTP("GEZDGNBVGY3TQOJQ" * 2)
    names = ("one", "same-account")
    both = [Credential(name=name, url="a.test", password="x", totp_secret=totp.secret) for name in names]
    for each in both:
        Vault(settings).set(each)
    monkeypatch.setattr(time, "time", lambda: 3010.0)
    with ThreadPoolExecutor(4) as runs:
        claims = list(runs.map(lambda each: Vault(settings).claim_code(each), both * 10 + both[:1]))
    assert sorted(claims, key=lambda claim: claim[1]) == [
        (totp.generate_otp(100 + turn), max(0, 30 * turn - 10)) for turn in range(21)
    ]
    with pytest.raises(ActionError, match=r"for the next 620 s\. Store it with --keep-login"):
        Vault(settings).claim_code(both[0])

    monkeypatch.setattr(time, "time", lambda: 6029.0)  # This code is about to end.
    assert Vault(settings).claim_code(both[0]) == (totp.generate_otp(201), 1)


@given(st.integers(0, 400), st.binary(max_size=3) | st.just(b"[" * 100_000))
def test_a_changed_vault_gives_what_it_held_or_a_clear_error(tmp_path_factory, at, new):
    settings = load_settings(home=tmp_path_factory.getbasetemp() / "changed-vault", vault_key="0" * 64)
    (path := settings.home / "vault.json").unlink(missing_ok=True)
    Vault(settings).set(stored := Credential(name="a", url="a.test", password="x"))
    sealed = path.read_bytes()
    path.write_bytes(sealed[:at] + new + sealed[at + 1 :])
    try:
        assert Vault(settings).list() == [stored]
    except SetupError as error:
        assert str(path) in str(error)
