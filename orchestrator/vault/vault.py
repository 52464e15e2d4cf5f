"""Credentials by name, each with the logins that were saved for it."""

import difflib
import hmac
import shlex
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from orchestrator.errors import ActionError, SetupError
from orchestrator.settings import Settings
from orchestrator.text import printable
from orchestrator.vault.credential import Credential
from orchestrator.vault.sealed import SealedFile

MAX_CODE_WAIT = 600  # Seconds
_CODE_MARGIN = 2  # Seconds. A code with less to live could reach the site after the next run's.

# By name: {"credential": its fields, "logins": {its sites: {"expires": Unix time, "state": cookies...}},
# "codes_used_until": Unix time}
type _Entries = dict[str, dict[str, Any]]


class Vault:
    def __init__(self, settings: Settings) -> None:
        self._file = SealedFile(settings)
        self._handed_out: dict[str, dict[str, Any]] = {}

    def get(self, name: str) -> Credential:
        entries = self._file.read()
        if name not in entries:
            raise SetupError(
                f"{_unknown(name, entries)} To add it, run: "
                f"cordon vault set {shlex.quote(printable(name))} --url LOGIN_URL --username USER"
            )
        self._handed_out[name] = entries[name]["credential"]
        return Credential(**entries[name]["credential"])

    def set(self, credential: Credential) -> None:
        """Adds or replaces a credential. Any change to it drops its saved logins."""
        fields = asdict(credential)
        with self._edit() as entries:
            if entries.get(credential.name, {}).get("credential") != fields:
                entries[credential.name] = {"credential": fields, "logins": {}}
        self._handed_out.pop(credential.name, None)

    def remove(self, name: str) -> None:
        with self._edit() as entries:
            if entries.pop(name, None) is None:
                raise SetupError(_unknown(name, entries))

    def list(self) -> list[Credential]:
        return [Credential(**entry["credential"]) for _, entry in sorted(self._file.read().items())]

    def saved_login(self, name: str, sites: Iterable[object]) -> dict[str, Any] | None:
        """The browser state that was saved for exactly these sites, unless it has expired."""
        login = self._file.read().get(name, {}).get("logins", {}).get(_scope(sites))
        return login["state"] if login and login["expires"] > time.time() else None

    def save_login(
        self, name: str, sites: Iterable[object], state: dict[str, Any], *, is_new: bool = False
    ) -> None:
        """Keeps `state`, if the credential asks for that. Only a new sign-in puts off the expiry."""
        with self._edit() as entries:
            credential = entries.get(name, {}).get("credential")
            # A run may outlast the credential that it signed in with.
            if credential and credential["keep_login"] and self._handed_out.get(name) in (None, credential):
                logins, scope = entries[name]["logins"], _scope(sites)
                if is_new:
                    logins[scope] = {"expires": time.time() + credential["keep_login"]}
                if scope in logins:
                    logins[scope]["state"] = state

    def claim_code(self, credential: Credential) -> tuple[str, float]:
        """A TOTP code that no other run gets, and the seconds until it is valid.

        A site must take each code only once (RFC 6238, section 5.2).
        """
        totp = credential.totp
        assert totp
        with self._edit() as entries:
            now = time.time()
            twins = [e for e in entries.values() if e["credential"]["totp_secret"] == credential.totp_secret]
            earliest = max([now + _CODE_MARGIN, *(entry.get("codes_used_until", 0) for entry in twins)])
            step = int(earliest // totp.interval)
            if (wait := step * totp.interval - now) > MAX_CODE_WAIT:
                raise ActionError(
                    f"Other runs have taken the codes of '{credential.name}' for the next {wait:.0f} s. "
                    "Store it with --keep-login, or run fewer at once."
                )
            for entry in twins:
                entry["codes_used_until"] = (step + 1) * totp.interval
        return totp.generate_otp(step), max(wait, 0)

    def digest(self, text: str) -> str:
        """Lets secrets be compared without being stored. Without the vault's key, no guess can be checked."""
        key = self._file.derived_key(b"cordon digest")
        return hmac.digest(key, text.encode(errors="surrogatepass"), "sha256").hex()

    @contextmanager
    def _edit(self) -> Iterator[_Entries]:
        with self._file.edit() as entries:
            now = time.time()
            for entry in entries.values():
                entry["logins"] = {
                    sites: one for sites, one in entry["logins"].items() if one["expires"] > now
                }
            yield entries


def _scope(sites: Iterable[object]) -> str:
    return " ".join(sorted({str(site) for site in sites}))


def _unknown(name: str, entries: _Entries) -> str:
    near = " or ".join(f"'{other}'" for other in difflib.get_close_matches(name.lower(), entries))
    return f"The vault has no credential '{printable(name)}'." + (f" Did you mean {near}?" if near else "")
