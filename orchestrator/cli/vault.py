"""`cordon vault`. A secret comes from standard input, a file or a hidden prompt, never from an argument."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from orchestrator.cli.tables import print_table
from orchestrator.errors import SetupError

if TYPE_CHECKING:
    from orchestrator.vault import Credential, Mode, Vault

_SECRET_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MAX_SECRET_BYTES = 100_000


@click.group()
def vault() -> None:
    """Keep the credentials that jobs sign in with."""


def _duration(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from orchestrator.job.quantities import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@vault.command("set")
@click.argument("name")
@click.option(
    "--url", required=True, metavar="LOGIN_URL", help="The sign-in page. Only its origin gets the password."
)
@click.option(
    "--posts-to", metavar="ORIGIN", help="Gets the password instead, if the page signs in at an API."
)
@click.option("--username", metavar="USER", help="Leave out for a site that asks only for a password.")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input, not a prompt.")
@click.option(
    "--mode",
    type=click.Choice(["swap", "typed", "basic"]),
    default="swap",
    help="swap (default): the browser sees only a placeholder. typed: it gets the real password, "
    "for sites that hash it in JavaScript. basic: HTTP Basic.",
)
@click.option("--totp", is_flag=True, help="Prompt for a TOTP secret: base32, or an otpauth:// URI.")
@click.option("--totp-file", type=_SECRET_FILE, help="Read the TOTP secret from a file.")
@click.option("--code-command", metavar="CMD", help="A command that prints an emailed or texted code.")
@click.option("--client-certificate", type=_SECRET_FILE, help="A PEM file with a certificate and its key.")
@click.option("--keep-login", metavar="DURATION", callback=_duration, help="Reuse a login for this long: 8h.")
def set_credential(
    name: str,
    url: str,
    posts_to: str | None,
    username: str | None,
    password_stdin: bool,
    mode: "Mode",
    totp: bool,
    totp_file: Path | None,
    code_command: str | None,
    client_certificate: Path | None,
    keep_login: float | None,
) -> None:
    """Add the credential NAME, or replace it whole."""
    from orchestrator.vault.credential import Credential, check_name, login_url

    # What can be refused is refused before anyone types a password.
    check_name(name)
    url, posts_to = login_url(url), login_url(posts_to) if posts_to else None
    credentials = _open_vault()
    replacing = any(other.name == name for other in credentials.list())
    certificate = _read(client_certificate) if client_certificate else None
    totp_secret = _read(totp_file).strip() if totp_file else None

    password = _password(password_stdin, optional=certificate is not None and not username)
    if totp and not totp_file:
        totp_secret = _ask("TOTP secret", otherwise="Give it with --totp-file.")
    credential = Credential(
        name=name,
        url=url,
        posts_to=posts_to,
        username=username or None,
        password=password,
        mode=mode,
        totp_secret=totp_secret,
        code_command=code_command or None,
        client_certificate=certificate,
        keep_login=keep_login,
    )
    credentials.set(credential)
    click.echo(f"{'Replaced' if replacing else 'Saved'} '{name}' for {credential.recipient}.")
    for warning in _warnings(credential):
        click.echo(f"Warning: {warning}", err=True)


@vault.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
def list_credentials(as_json: bool) -> None:
    """List the credentials, without their secrets."""
    listed = [_without_secrets(credential) for credential in _open_vault().list()]
    if as_json:
        for entry in listed:
            click.echo(json.dumps(entry))
    elif listed:
        rows = ([e["name"], e["url"], e["username"] or "", e["mode"], _holds(e)] for e in listed)
        print_table(rows, ["Name", "Sign-in page", "Username", "Mode", "Holds"])
    else:
        click.echo(
            "The vault is empty. To add to it, run: cordon vault set NAME --url LOGIN_URL --username USER"
        )


@vault.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove the credential NAME and its saved logins."""
    _open_vault().remove(name)
    click.echo(f"Removed '{name}'.")


def _open_vault() -> "Vault":
    from orchestrator.settings import load_settings
    from orchestrator.vault import Vault

    return Vault(load_settings())


def _password(from_stdin: bool, *, optional: bool) -> str | None:
    if from_stdin and not sys.stdin.isatty():
        text = _decode(sys.stdin.buffer.read(_MAX_SECRET_BYTES + 1), "Standard input")
        return text[:-1].removesuffix("\r") if text.endswith("\n") else text
    if optional and not from_stdin:
        return None
    return _ask("Password", otherwise="Pipe it in, with --password-stdin.")


def _ask(what: str, otherwise: str) -> str:
    if not sys.stdin.isatty():
        raise SetupError(f"{what} needed, and there is no terminal to ask on. {otherwise}")
    answer: str = click.prompt(what, hide_input=True, err=True)
    return answer


def _read(path: Path) -> str:
    with path.open("rb") as file:
        return _decode(file.read(_MAX_SECRET_BYTES + 1), str(path))


def _decode(data: bytes, source: str) -> str:
    if len(data) > _MAX_SECRET_BYTES:
        raise SetupError(f"{source} holds over {_MAX_SECRET_BYTES} bytes. Give the secret alone.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(
            f"{source} is not UTF-8 text. Convert it to UTF-8, or a certificate to PEM."
        ) from None


def _warnings(credential: "Credential") -> list[str]:
    from proxy_addons.masking import is_weak

    password, warnings = credential.password or "", []
    if password and is_weak(password):
        warnings.append(
            "this password could be ordinary page text, so if the site shows it outside a form field, "
            "the model may see it. A longer one, with letters and digits, is masked everywhere."
        )
    if password != password.strip():
        warnings.append("the password starts or ends with white space, which was kept.")
    if credential.recipient.startswith("http:"):
        warnings.append(f"{credential.recipient} is not HTTPS, so the sign-in travels unencrypted.")
    return warnings


def _without_secrets(credential: "Credential") -> dict[str, Any]:
    shown = ("name", "url", "origin", "posts_to", "username", "mode", "keep_login")
    secret = ("password", "totp_secret", "code_command", "client_certificate")
    entry = {name: getattr(credential, name) for name in shown}
    return entry | {"holds": [name for name in secret if getattr(credential, name)]}


def _holds(entry: dict[str, Any]) -> str:
    holds = [name.replace("_", " ").replace("totp", "TOTP") for name in entry["holds"]]
    if seconds := entry["keep_login"]:
        holds.append(
            f"logins for {seconds / 3600:g}h" if seconds >= 3600 else f"logins for {seconds / 60:g}m"
        )
    return ", ".join(holds)
