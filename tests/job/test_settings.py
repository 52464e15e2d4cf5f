import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import SetupError
from orchestrator.settings import load_settings, parse_ports, parse_resolve


def test_an_empty_variable_and_a_dot_env_file_count_for_nothing(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("CORDON_LOCAL=22")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CORDON_HOME", "")
    settings = load_settings()
    assert (settings.home, settings.local) == (Path.home() / ".cordon", frozenset())


def test_variables_and_overrides(monkeypatch):
    monkeypatch.setenv("CORDON_RESOLVE", "A.test.=127.0.0.1, *.b.test=[::1],")
    monkeypatch.setenv("CORDON_LOCAL", "8000")
    assert load_settings().resolve == {"a.test": "127.0.0.1", "*.b.test": "::1"}
    assert load_settings().local == {8000}
    assert load_settings(local={1}).local == {1}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CORDON_RESOLVE", "a.test"),
        ("CORDON_RESOLVE", "a.test=b.test"),
        ("CORDON_RESOLVE", "a.test:80=127.0.0.1"),
        ("CORDON_RESOLVE", "a.test=127.0.0.1,a.test=127.0.0.2"),
        ("CORDON_LOCAL", "65536"),
        ("CORDON_LOCAL", "http"),
        ("CORDON_CA_FILE", "/no/such.pem"),
        ("CORDON_HOME", "~no-such-user/state"),
    ],
)
def test_a_bad_value_names_its_variable(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SetupError, match=f"^{name}: "):
        load_settings()


def test_secrets_are_never_shown():
    with pytest.raises(SetupError, match=r"CORDON_VAULT_KEY.*64 hex") as caught:
        load_settings(vault_key="hunter2")
    assert "hunter2" not in str(caught.value)
    shown = repr(load_settings(vault_key="ab" * 32, database_url="postgresql://u:hunter2@db.test"))
    assert "abab" not in shown
    assert "hunter2" not in shown


def test_home_is_made_for_its_owner_alone(tmp_path):
    home = load_settings(home=tmp_path / "a/b").ensure_home()
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="CORDON_HOME"):
        load_settings(home=tmp_path / "file").ensure_home()


@given(st.dictionaries(st.from_regex(r"(\*\.)?[a-z]{1,5}\.test", fullmatch=True), st.ip_addresses().map(str)))
def test_names_are_read_back(names):
    assert parse_resolve(",".join(f"{name}={address}" for name, address in names.items())) == names


@given(st.frozensets(st.integers(1, 65535)))
def test_ports_are_read_back(ports):
    assert parse_ports(", ".join(map(str, ports))) == ports
