"""The run's secrets at the gate: which request gets one, and what is kept from the browser. No I/O."""

import re
from dataclasses import dataclass

from proxy_addons.masking import Masker
from proxy_addons.messages import Protect, Ticket
from proxy_addons.policy import Cause, Decision, Request, Verdict, canonical_host, parse_url, replace_field
from proxy_addons.policy.urls import authority

# A script may post the password under a name of its own.
_NAMES_A_PASSWORD = re.compile(r"pass|pwd?$|secret|credential|kennwort|senha|contrase", re.IGNORECASE)
_TICKET_LIFTS = frozenset({Cause.WRITE, Cause.READ_ONLY, Cause.SIGN_IN})

_SIGN_IN = Decision(Verdict.ALLOWED, Cause.SIGN_IN, "part of signing in")
_STRAY_PLACEHOLDER = Decision(
    Verdict.BLOCKED,
    Cause.SIGN_IN,
    "it carries a password's placeholder, which may leave only once, as the password field of the sign-in",
)


@dataclass(frozen=True)
class Admission:
    decision: Decision
    body: bytes | None = None  # To send in place of the browser's.
    used_ticket: bool = False


class Credentials:
    def __init__(self) -> None:
        self.masker: Masker | None = None
        self._protected: dict[str, Protect] = {}
        self._passwords: set[str] = set()
        self._placeholders: set[bytes] = set()
        self._ticket: Ticket | None = None

    def protect(self, secret: Protect) -> None:
        self._protected[secret.origin] = secret
        if not self._passwords.issuperset(secret.secrets):
            self._passwords.update(secret.secrets)
            self.masker = Masker(self._passwords)

    def issue(self, ticket: Ticket | None) -> None:
        self._ticket = ticket
        if ticket and ticket.password and ticket.carries:
            self._placeholders.add(ticket.carries.encode())

    def has_placeholder(self, data: bytes) -> bool:
        return any(placeholder in data for placeholder in self._placeholders)

    def authorization(self, origin: str) -> str | None:
        secret = self._protected.get(origin)
        return secret.authorization if secret else None

    def client_certificate(self, host: str, port: int) -> bytes | None:
        secret = self._protected.get(f"https://{authority('https', canonical_host(host), port)}")
        return secret.client_certificate.encode() if secret and secret.client_certificate else None

    def admit(self, request: Request, decision: Decision) -> Admission:
        """The policy's decision, lifted for the one request that a ticket is for."""
        ticket = self._ticket
        is_for_ticket = (
            ticket is not None
            and (decision.allowed or decision.cause in _TICKET_LIFTS)
            and request.method == "POST"
            and parse_url(request.url).origin == ticket.origin
        )
        if self._placeholders and self.has_placeholder(_head(request)):
            return Admission(_STRAY_PLACEHOLDER)
        if self.has_placeholder(request.body):
            body = _swapped(request, ticket) if ticket and is_for_ticket else None
            if body is None or self.has_placeholder(body):
                return Admission(_STRAY_PLACEHOLDER)
            self._ticket = None
            return Admission(_SIGN_IN, body, used_ticket=True)
        if ticket and is_for_ticket and not ticket.password and _carries(request, ticket.carries):
            self._ticket = None
            return Admission(_SIGN_IN, used_ticket=True)
        return Admission(decision)


def _swapped(request: Request, ticket: Ticket) -> bytes | None:
    holders = [field for field in request.body_fields if field.value == ticket.carries]
    if not ticket.password or request.unparsed or len(holders) != 1:
        return None
    name = holders[0].name
    is_password_field = name == ticket.field_name or _NAMES_A_PASSWORD.search(name)
    if not is_password_field or sum(field.name == name for field in request.fields) != 1:
        return None
    return None if holders[0].filename is not None else replace_field(request, name, ticket.password)


def _carries(request: Request, value: str | None) -> bool:
    # Joined, because a code may be split over several boxes.
    return value is None or value in "".join(field.value for field in request.body_fields)


def _head(request: Request) -> bytes:
    return "\n".join([request.url, *map(": ".join, request.headers)]).encode(errors="replace")
