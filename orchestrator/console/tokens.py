"""Who may use the console. Only a token's hash is kept."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from filelock import FileLock

from orchestrator.audit.files import replace_file
from orchestrator.errors import SetupError
from orchestrator.settings import Settings
from orchestrator.text import printable

TOKENS_FORMAT = 1
SHORTEST_TOKEN = 20

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}")
_NO_PERSON = "cordon"  # The approver of what Cordon refuses by itself.


@dataclass(frozen=True)
class Person:
    name: str
    digest: str  # Of their token.
    view_only: bool = False


def new_token() -> str:
    return f"cordon_{secrets.token_urlsafe(24)}"


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    """The file is read at each use, so a token that is removed stops working at once."""

    def __init__(self, settings: Settings) -> None:
        self._path = settings.ensure_home() / "tokens.json"

    def people(self) -> list[Person]:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["format"] != TOKENS_FORMAT:
                raise SetupError(f"{self._path} was written by a newer Cordon. Upgrade this one.")
            return [Person(**person) for person in stored["tokens"]]
        except FileNotFoundError:
            return []
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SetupError(
                f"Can't read {self._path}: {error}. Repair it, or delete it and add the tokens again."
            ) from None

    def add(self, name: str, *, view_only: bool = False) -> str:
        if not _NAME.fullmatch(name) or name.lower() == _NO_PERSON:
            raise SetupError(
                f"'{printable(name)}' can't name a token. Give the name of the person or system, "
                "in up to 64 letters, digits, dots and dashes, like ada or erp-bridge."
            )
        token = new_token()
        with self._edit() as people:
            if any(person.name.lower() == name.lower() for person in people):
                raise SetupError(f"There is a token for '{name}' already. Remove it first, to replace it.")
            people.append(Person(name, digest_of(token), view_only))
        return token

    def remove(self, name: str) -> None:
        with self._edit() as people:
            if all(person.name != name for person in people):
                raise SetupError(f"There is no token for '{printable(name)}'. `cordon tokens` lists them.")
            people[:] = [person for person in people if person.name != name]

    @contextmanager
    def _edit(self) -> Iterator[list[Person]]:
        try:
            with FileLock(f"{self._path}.lock", mode=0o600):
                people = self.people()
                yield people
                stored = {"format": TOKENS_FORMAT, "tokens": list(map(asdict, people))}
                replace_file(self._path, json.dumps(stored, indent=1).encode())
        except OSError as error:
            raise SetupError(f"Can't write {self._path}: {error.strerror}. Check CORDON_HOME.") from None
