"""The operator's settings, from `CORDON_*` variables and flags. A job file never changes them."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from orchestrator.errors import SetupError
from orchestrator.text import printable
from proxy_addons.company_proxy import CompanyProxy, parse_exemptions

_PREFIX = "CORDON_"
_EVIDENCE = ("transcript", "screenshots")
_HOST_NAME = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*")


class Settings(BaseSettings):
    # No `env_file`: a folder of jobs from someone else must not be able to open this machine to them.
    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Path("~/.cordon")
    database_url: str | None = Field(default=None, repr=False)
    vault_key: str | None = Field(default=None, repr=False)
    resolve: Annotated[dict[str, str], NoDecode] = {}
    local: Annotated[frozenset[int], NoDecode] = frozenset()
    ca_file: Path | None = None
    upstream_proxy: str | None = Field(default=None, repr=False)
    no_proxy: str = ""
    ceiling: Path | None = None
    audit_key: str | None = Field(default=None, repr=False)
    redact: Annotated[tuple[str, ...], NoDecode] = ()
    omit: Annotated[frozenset[str], NoDecode] = frozenset()
    base_image: str = "debian:trixie-slim"
    debian_mirror: str | None = None
    site_parallel: int = Field(default=4, ge=1, le=10_000)
    credential_parallel: int = Field(default=4, ge=1, le=10_000)
    worker_timeout: float = Field(default=30.0, ge=1, le=3600)  # Seconds

    @property
    def proxy(self) -> CompanyProxy | None:
        exemptions = parse_exemptions(self.no_proxy)
        return CompanyProxy.parse(self.upstream_proxy, exemptions) if self.upstream_proxy else None

    def ensure_home(self) -> Path:
        """`home`, created for its owner alone if it is not there yet."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(
                f"Can't create the folder {self.home}: {error.strerror}. "
                "Set CORDON_HOME to a folder that you can write to."
            ) from error
        return self.home

    @field_validator("home", "ca_file", "ceiling")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        try:
            return path and path.expanduser().absolute()
        except RuntimeError:
            raise ValueError(f"the home folder in '{path}' is unknown. Give the full path.") from None

    @field_validator("ca_file")
    @classmethod
    def _is_a_file(cls, path: Path | None) -> Path | None:
        if path and not os.path.isfile(path):  # noqa: PTH113, as `is_file` raises where it may not look.
            raise ValueError(f"'{path}' is not a file. Name a PEM file of CA certificates.")
        return path

    @field_validator("vault_key", "audit_key")
    @classmethod
    def _is_a_key(cls, key: str | None) -> str | None:
        if key is not None and not re.fullmatch(r"\s*[0-9a-fA-F]{64}\s*", key):
            raise ValueError("the key must be 64 hex digits, as `openssl rand -hex 32` prints.")
        return key and key.strip()

    @field_validator("upstream_proxy")
    @classmethod
    def _is_a_proxy(cls, url: str | None) -> str | None:
        if url:
            CompanyProxy.parse(url)
        return url

    @field_validator("no_proxy")
    @classmethod
    def _are_exemptions(cls, text: str) -> str:
        return ",".join(parse_exemptions(text))

    @field_validator("redact", "omit", mode="before")
    @classmethod
    def _read_words(cls, value: object) -> object:
        return _entries(value.lower()) if isinstance(value, str) else value

    @field_validator("omit")
    @classmethod
    def _is_evidence(cls, kinds: frozenset[str]) -> frozenset[str]:
        if unknown := sorted(kinds.difference(_EVIDENCE)):
            raise ValueError(f"'{unknown[0]}' can't be left out. Choose from: {', '.join(_EVIDENCE)}.")
        return kinds

    @field_validator("resolve", mode="before")
    @classmethod
    def _read_resolve(cls, value: object) -> object:
        return parse_resolve(value) if isinstance(value, str) else value

    @field_validator("local", mode="before")
    @classmethod
    def _read_local(cls, value: object) -> object:
        return parse_ports(value) if isinstance(value, str) else value


def load_settings(**overrides: Any) -> Settings:
    """The settings from the environment, with `overrides` in place of their variables."""
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problems = (
            f"{_PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        )
        raise SetupError("\n".join(map(printable, problems))) from None


def parse_resolve(text: str) -> dict[str, str]:
    """`a.test=127.0.0.1,*.b.test=::1` as a mapping from name to address."""
    addresses: dict[str, str] = {}
    for entry in _entries(text):
        name, _, address = (part.strip() for part in entry.partition("="))
        name = name.lower().removesuffix(".")
        try:
            address = str(ipaddress.ip_address(address.strip("[]")))
        except ValueError:
            address = ""
        if not address or not _HOST_NAME.fullmatch(name):
            raise ValueError(f"'{entry}' is not NAME=ADDRESS. Write it like portal.test=127.0.0.1.")
        if addresses.setdefault(name, address) != address:
            raise ValueError(f"'{name}' is given two addresses. Keep one.")
    return addresses


def parse_ports(text: str) -> frozenset[int]:
    entries = _entries(text)
    for entry in entries:
        if not (re.fullmatch(r"[0-9]{1,5}", entry) and 0 < int(entry) < 2**16):
            raise ValueError(f"'{entry}' is not a port. Write ports from 1 to 65535, like 5173,8000.")
    return frozenset(map(int, entries))


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]
