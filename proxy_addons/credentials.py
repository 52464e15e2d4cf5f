"""The run's secrets at the gate: which request gets one, and what is kept from the browser. No I/O."""

import re
import uuid
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import quote_plus

from proxy_addons.masking import Masker
from proxy_addons.messages import Protect, Ticket
from proxy_addons.policy import Cause, Decision, Request, Verdict, canonical_host, parse_url, replace_field
from proxy_addons.policy.urls import authority

# A script may post the password under a name of its own.
_NAMES_A_PASSWORD = re.compile(
    r"pass_?(word|wd|wort|phrase|code)|(pass|pwd?|secret|credentials?)\W*$|kennwort|senha|contrase", re.I
)
_TICKET_LIFTS = frozenset({Cause.WRITE, Cause.READ_ONLY, Cause.SIGN_IN})

_SIGN_IN = Decision(Verdict.ALLOWED, Cause.SIGN_IN, "part of signing in")
_STRAY = Decision(
    Verdict.BLOCKED,
    Cause.SIGN_IN,
    "it carries a password or its placeholder, which may leave only as the password field "
    "of the sign-in, to the credential's own origin",
)


@dataclass(frozen=True)
class Admission:
    decision: Decision
    body: bytes | None = None  # To send in place of the browser's.
    used_ticket: bool = False


class Credentials:
    def __init__(self) -> None:
        self.masker: Masker | None = None
        self._passwords: set[str] = set()
        self._origins_of: defaultdict[str, set[str]] = defaultdict(set)
        self._typed: dict[str, Masker] = {}
        self._authorizations: dict[str, str] = {}
        self._certificates: dict[str, bytes] = {}
        self._placeholders: set[bytes] = set()
        self._ticket: Ticket | None = None

    def mask(self, *secrets: str) -> None:
        if not self._passwords.issuperset(secrets):
            self._passwords.update(secrets)
            self.masker = Masker(self._passwords)

    def protect(self, credential: Protect) -> None:
        self.mask(*credential.secrets)
        for password in credential.secrets if credential.is_typed else ():
            self._typed[password] = Masker([password])
            self._origins_of[password].add(credential.origin)
        if credential.authorization:
            self._authorizations[credential.origin] = credential.authorization
        if credential.client_certificate:
            self._certificates[credential.origin] = credential.client_certificate.encode()

    def issue(self, ticket: Ticket | None) -> None:
        self._ticket = ticket
        if ticket and ticket.password and ticket.carries:
            self._placeholders.add(ticket.carries.encode())

    def authorization(self, url: str) -> str | None:
        return self._authorizations.get(parse_url(url).origin) if self._authorizations else None

    def withdraw_authorization(self, origin: str) -> None:
        """After a refusal, each further request would be one more try towards locking the account."""
        self._authorizations.pop(origin, None)

    def client_certificate(self, host: str, port: int) -> bytes | None:
        return self._certificates.get(f"https://{authority('https', canonical_host(host), port)}")

    def is_stray(self, data: bytes, origin: str) -> bool:
        """Whether `data` holds a placeholder, or a typed password that is not for `origin`."""
        return any(placeholder in data for placeholder in self._placeholders) or any(
            self._typed[password].bytes(data) != data for password in self._typed_elsewhere(origin)
        )

    def admit(self, request: Request, decision: Decision) -> Admission:
        """The policy's decision, lifted for the one request that a ticket is for."""
        is_liftable = decision.allowed or decision.cause in _TICKET_LIFTS
        is_refused_anyway = decision.verdict is Verdict.BLOCKED and not is_liftable
        if is_refused_anyway or not (self._ticket or self._placeholders or self._typed):
            return Admission(decision)
        origin = parse_url(request.url).origin
        ticket = self._ticket
        if ticket and not (is_liftable and request.method == "POST" and origin == ticket.origin):
            ticket = None
        swapped = _swapped(request, ticket) if ticket else None
        if (
            self.is_stray(_head(request), origin)
            or self.is_stray(swapped or request.body, origin)
            or self._has_weak_stray(request, origin)
        ):
            return Admission(_STRAY)
        if swapped or (ticket and not ticket.password and _is_sign_in_step(request, ticket)):
            self._ticket = None
            return Admission(_SIGN_IN, swapped, used_ticket=True)
        return Admission(decision)

    def _typed_elsewhere(self, origin: str) -> set[str]:
        return {password for password, origins in self._origins_of.items() if origin not in origins}

    def _has_weak_stray(self, request: Request, origin: str) -> bool:
        """A weak password can't be told from other text, except as the whole value of a password field."""
        passwords = self._typed_elsewhere(origin)
        return bool(passwords) and any(
            field.value in passwords and _NAMES_A_PASSWORD.search(field.name) for field in request.fields
        )


def _swapped(request: Request, ticket: Ticket) -> bytes | None:
    """The body with the password in it, if the placeholder is the whole of its one password field."""
    if not ticket.password or request.unparsed:
        return None
    holders = [field for field in request.body_fields if field.value == ticket.carries]
    if len(holders) != 1 or holders[0].filename is not None:
        return None
    name = holders[0].name
    if not _is_password_field(name, ticket) or sum(field.name == name for field in request.fields) != 1:
        return None
    if ticket.encoding == "utf-8" or not request.is_navigation:  # Scripts always send UTF-8.
        return replace_field(request, name, ticket.password)
    password = ticket.password.encode(ticket.encoding, "xmlcharrefreplace")  # As a browser would.
    if "multipart" not in request.header_values("content-type")[0].lower():
        password = quote_plus(password).encode()
    marker = uuid.uuid4().hex
    return replace_field(request, name, marker).replace(marker.encode(), password)


def _is_sign_in_step(request: Request, ticket: Ticket) -> bool:
    """Whether this is the form that was filled in, and not something else that the page posts meanwhile."""
    fields = request.body_fields
    if ticket.carries is None:  # A typed password, which the page may have hashed.
        return request.is_navigation or any(_is_password_field(field.name, ticket) for field in fields)
    split_over_boxes = "".join(field.value for field in fields if len(field.value) == 1)
    return ticket.carries in split_over_boxes or any(
        field.value.casefold() == ticket.carries.casefold() for field in fields
    )


def _is_password_field(name: str, ticket: Ticket) -> bool:
    return bool(name) and (name == ticket.field_name or bool(_NAMES_A_PASSWORD.search(name)))


def _head(request: Request) -> bytes:
    return "\n".join([request.url, *map(": ".join, request.headers)]).encode(errors="replace")
