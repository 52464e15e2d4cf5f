"""Credentials and saved logins, encrypted on the host."""

from orchestrator.vault.credential import Credential, Mode
from orchestrator.vault.vault import Vault

__all__ = ["Credential", "Mode", "Vault"]
