import json
import sys

import pexpect
import pytest
from click.testing import CliRunner

from orchestrator.cli.vault import vault
from orchestrator.errors import SetupError
from orchestrator.settings import load_settings
from orchestrator.vault import Vault
from tests.support.tls import Authority

SET = ["set", "supplier", "--url", "https://portal.test/login"]
TOTP = "GEZDGNBVGY3TQOJQ"


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("CORDON_HOME", str(tmp_path / "home"))
    return Vault(load_settings())


def cordon_vault(*arguments, stdin=None):
    return CliRunner().invoke(vault, list(map(str, arguments)), input=stdin, catch_exceptions=False)


@pytest.mark.parametrize("stdin", ["pä55 word!", "pä55 word!\n", "pä55 word!\r\n", "\ufeffpä55 word!\r\n"])
def test_set_takes_the_password_without_its_line_ending(stored, stdin):
    result = cordon_vault(*SET, "--username", "buyer", "--password-stdin", stdin=stdin.encode())
    assert result.output == "Saved 'supplier' for https://portal.test.\n"
    assert (stored.get("supplier").username, stored.get("supplier").password) == ("buyer", "pä55 word!")


def test_set_warns(stored):
    result = cordon_vault("set", "a", "--url", "http://erp.test", "--password-stdin", stdin=" admin \n")
    assert all(warning in result.stderr for warning in ("ordinary page text", "white space", "not HTTPS"))
    assert stored.get("a").password == " admin "


@pytest.mark.parametrize(
    ("flags", "stdin", "message"),
    [
        ([], "x", "--password-stdin"),
        (["--password-stdin"], "\n", "empty"),
        (["--password-stdin"], "x\n\n", "line break"),
        (["--password-stdin"], b"\xff\xfex\0", "not UTF-8"),
        (["--password-stdin"], "x" * 200_000, "holds over"),
        (["--password-stdin", "--totp"], "x", "--totp-file"),
    ],
    ids=range(6),
)
def test_bad_input_saves_nothing(stored, flags, stdin, message):
    with pytest.raises(SetupError, match=message):
        cordon_vault(*SET, *flags, stdin=stdin)
    assert stored.list() == []


def test_a_bad_duration_is_a_usage_error():
    result = cordon_vault(*SET, "--keep-login", "soon")
    assert (result.exit_code, "not a duration" in result.stderr) == (2, True)


def test_a_certificate_needs_no_password(stored, tmp_path):
    (tmp_path / "client.pem").write_text(pem := Authority(tmp_path).client_certificate())
    cordon_vault(*SET, "--client-certificate", tmp_path / "client.pem")
    assert (stored.get("supplier").password, stored.get("supplier").client_certificate) == (None, pem)


def test_list_and_remove(tmp_path):
    (tmp_path / "totp").write_text(TOTP + "\n")
    flags = ["--totp-file", tmp_path / "totp", "--code-command", "fetch-code", "--keep-login", "8h"]
    cordon_vault(
        *SET, "--username", "[red]\x1b[2J", "--mode", "typed", "--password-stdin", *flags, stdin="pw-1"
    )
    assert json.loads(cordon_vault("list", "--json").stdout) == {
        "name": "supplier",
        "url": "https://portal.test/login",
        "origin": "https://portal.test",
        "posts_to": None,
        "username": "[red]\x1b[2J",
        "mode": "typed",
        "keep_login": 8 * 3600,
        "holds": ["password", "totp_secret", "code_command"],
    }
    assert " ".join(cordon_vault("list").stdout.splitlines()[1].split()) == (
        r"supplier https://portal.test/login [red]\x1b[2J typed "
        "password, TOTP secret, code command, logins for 8h"
    )
    cordon_vault("remove", "supplier")
    assert "empty" in cordon_vault("list").stdout


def test_a_terminal_prompts_without_echo(stored):
    code = "from orchestrator.cli.vault import vault; vault()"
    terminal = pexpect.spawn(sys.executable, ["-c", code, *SET, "--totp"], encoding="utf-8", timeout=120)
    for prompt, answer in ("Password:", "hunter-22"), ("TOTP secret:", TOTP):
        terminal.expect(prompt)
        terminal.waitnoecho()
        terminal.sendline(answer)
        terminal.expect("\n")
        assert answer not in terminal.before
    terminal.expect("Saved")
    terminal.close()
    assert (stored.get("supplier").password, stored.get("supplier").totp_secret) == ("hunter-22", TOTP)
