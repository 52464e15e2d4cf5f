"""The vault on disk: one JSON document under AES-256-GCM, replaced atomically, and the key to it."""

import base64
import hmac
import json
import re
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from filelock import FileLock, Timeout

from orchestrator.audit.files import replace_file
from orchestrator.errors import SetupError
from orchestrator.settings import Settings

VAULT_FORMAT = 1

_ASSOCIATED_DATA = f"cordon vault {VAULT_FORMAT}".encode()
_KEY_BYTES = 32
_NONCE_BYTES = 12
_LOCK_SECONDS = 30


class SealedFile:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.path = settings.home / "vault.json"
        self._key_path = settings.home / "vault.key"

    def read(self) -> dict[str, Any]:
        """The document, or an empty one. It takes no lock, since the file is only ever replaced whole."""
        with self._explained():
            try:
                sealed = self.path.read_bytes()
            except FileNotFoundError:
                return {}
            return self._unseal(sealed)

    @contextmanager
    def edit(self) -> Iterator[dict[str, Any]]:
        """The document, to change in place. Other editors wait, and an exception changes nothing."""
        lock = self._settings.ensure_home() / "vault.lock"
        with self._explained(), FileLock(lock, timeout=_LOCK_SECONDS, mode=0o600):
            document = self.read()
            before = json.dumps(document)
            yield document
            if (after := json.dumps(document)) != before:
                self._make_first_key()
                replace_file(self.path, self._seal(after.encode()).encode())

    def derived_key(self, purpose: bytes) -> bytes:
        with self.edit():  # For its lock, and its check that the key is this vault's.
            self._make_first_key()
            return hmac.digest(self._key(), purpose, "sha256")

    def _make_first_key(self) -> None:
        if not (self._settings.vault_key or self.path.exists() or self._key_path.exists()):
            replace_file(self._key_path, f"{secrets.token_hex(_KEY_BYTES)}\n".encode())

    def _seal(self, plaintext: bytes) -> str:
        key, nonce = self._key(), secrets.token_bytes(_NONCE_BYTES)
        data = base64.b64encode(nonce + AESGCM(key).encrypt(nonce, plaintext, _ASSOCIATED_DATA))
        return json.dumps({"format": VAULT_FORMAT, "key_id": _key_id(key), "data": data.decode()}) + "\n"

    def _unseal(self, sealed: bytes) -> dict[str, Any]:
        try:
            envelope = json.loads(sealed)
            if envelope["format"] > VAULT_FORMAT:
                raise SetupError(
                    f"The vault {self.path} is in format {envelope['format']}, from a newer Cordon. "
                    "Upgrade Cordon to open it."
                )
            key = self._key()
            if envelope["key_id"] != _key_id(key):
                source = "CORDON_VAULT_KEY" if self._settings.vault_key else f"The key in {self._key_path}"
                raise SetupError(f"{source} is not the key of the vault {self.path}. {self._key_remedy()}")
            data = base64.b64decode(envelope["data"], validate=True)
            plaintext = AESGCM(key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], _ASSOCIATED_DATA)
        except (ValueError, KeyError, TypeError, RecursionError, InvalidTag):
            raise SetupError(
                f"The vault {self.path} is damaged, and was left as it is. "
                "Restore it from a backup, or move it away and set the credentials again."
            ) from None
        document: dict[str, Any] = json.loads(plaintext)
        return document

    def _key(self) -> bytes:
        if self._settings.vault_key:
            return bytes.fromhex(self._settings.vault_key)
        if not self._key_path.exists():
            raise SetupError(
                f"The vault {self.path} has no key: {self._key_path} is missing and CORDON_VAULT_KEY "
                f"is not set. {self._key_remedy()}"
            )
        if (mode := stat.S_IMODE(self._key_path.stat().st_mode)) & 0o077:
            raise SetupError(
                f"The vault's key is open to other users (mode {mode:04o}). Run: chmod 600 {self._key_path}"
            )
        digits = self._key_path.read_bytes().strip()
        if not re.fullmatch(rb"[0-9a-fA-F]{64}", digits):
            raise SetupError(f"{self._key_path} must hold 64 hex digits. Restore it from a backup.")
        return bytes.fromhex(digits.decode())

    def _key_remedy(self) -> str:
        if self._settings.vault_key and self._key_path.exists():
            return f"Unset it to use {self._key_path}, or set it to the key that the vault was made with."
        return "Use the key that it was made with, or move the vault away and set the credentials again."

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise SetupError(
                f"Another process has held the vault {self.path} for {_LOCK_SECONDS} seconds. Try again."
            ) from None
        except OSError as error:
            raise SetupError(
                f"Can't use {error.filename or self.path}: {error.strerror}. "
                "Check its permissions and the disk's free space."
            ) from error


def _key_id(key: bytes) -> str:
    """Tells a wrong key from a damaged file, and says nothing of the key."""
    return hmac.digest(key, b"cordon vault key id", "sha256")[:8].hex()
