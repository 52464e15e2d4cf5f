"""The Ed25519 key that signs seals, and its public half, which is all that verifying needs."""

import secrets
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from orchestrator.audit.files import open_plain, replace_file
from orchestrator.errors import SetupError

PRIVATE_KEY_FILE = "audit.key"
PUBLIC_KEY_FILE = "audit.pub"

_LONGEST_KEY = 4096  # Bytes
_REMEDY = "Restore the key. Or, to start a new chain, move runs/, seals.* and audit.* out of"


def signing_key(home: Path, given: str | None, *, is_first_use: bool) -> Ed25519PrivateKey:
    """The caller holds the lock on the seals. Raises `OSError`."""
    private, public = home / PRIVATE_KEY_FILE, home / PUBLIC_KEY_FILE
    if not given and not private.exists():
        if not is_first_use:
            raise SetupError(f"{private} is missing and CORDON_AUDIT_KEY is not set. {_REMEDY} {home}.")
        replace_file(private, f"{secrets.token_hex(32)}\n".encode())
    if not given and private.stat().st_mode & 0o077:
        raise SetupError(f"The key that signs seals is open to other users. Run: chmod 600 {private}")
    try:
        key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(given or private.read_text("ascii")))
    except ValueError:
        raise SetupError(f"{private} must hold 64 hex digits. Restore it from a backup.") from None
    if is_first_use or not public.exists():
        encoding, form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        replace_file(public, key.public_key().public_bytes(encoding, form))
    elif read_public_key(public) != key.public_key():
        source = "CORDON_AUDIT_KEY" if given else private
        raise SetupError(f"{source} is not the key that signed the earlier seals. {_REMEDY} {home}.")
    return key


def read_public_key(path: Path) -> Ed25519PublicKey:
    try:
        with open_plain(path) as file:
            key = serialization.load_pem_public_key(file.read(_LONGEST_KEY))
    except OSError as error:
        raise SetupError(
            f"Can't read the public key {path}: {error.strerror}. Name one with --key."
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise SetupError(f"{path} is not an Ed25519 public key. Give a copy of {PUBLIC_KEY_FILE}.")
    return key
