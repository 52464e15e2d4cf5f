"""What the host and the gate say to each other."""

import pickle
import uuid
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Self

from proxy_addons.company_proxy import CompanyProxy
from proxy_addons.policy import Policy, Rule, Verdict

MAX_REQUEST_BODY = 250 * 10**6


@dataclass(frozen=True)
class GateConfig:
    """What a gate starts with. That may be before its run is known."""

    signing_key: bytes  # PEM. This run's Chromium trusts certificates with this key, and no others.
    extra_authorities: bytes  # PEM, trusted for sites beside the public ones.
    socket_folder: str
    proxy: CompanyProxy | None = None


# From the gate.


@dataclass(frozen=True)
class Started:
    pid: int


@dataclass(frozen=True, kw_only=True)
class Judged:
    """A request, and the policy's word on it. It goes no further until the host has put it on the record."""

    request_id: str
    method: str
    url: str
    verdict: str
    cause: str
    reason: str
    rule: str = ""  # The job's rule or site that decided.
    is_navigation: bool = False
    referrer: str | None = None
    destination: str | None = None  # What the browser wants it for: a document, a script, an image.
    body_size: int = 0
    suggested_read: str = ""  # The entry for `reads` that would let it pass.


@dataclass(frozen=True, kw_only=True)
class Decided(Judged):
    """Allowed or blocked."""

    used_ticket: bool = False

    @classmethod
    def refusal(cls, method: str, url: str, cause: str, reason: str, *, is_navigation: bool = False) -> Self:
        """Of something that never became a request at the checkpoint."""
        return cls(
            request_id=str(uuid.uuid4()),
            method=method,
            url=url,
            verdict=Verdict.BLOCKED,
            cause=cause,
            reason=reason,
            is_navigation=is_navigation,
        )


@dataclass(frozen=True, kw_only=True)
class Held(Judged):
    """A write, waiting for the host's `Ruling`."""

    verdict: str = Verdict.HELD
    fields: list[tuple[str, str, int | None]]  # Name, value or file name, and a file's size.
    unparsed: str | None
    fingerprint: str
    covered_by: list[tuple[str, int]]  # Each `allow` rule that matches, and its `times`.
    not_covered_because: str | None
    fits: list[str]  # Which of the watched rules.
    body_start: str = ""  # If the body can't be read as fields.
    unseen: str = ""  # A digest of what the site would act on, and `fields` does not show.


class Ruling(StrEnum):
    SEND = auto()
    REFUSE = auto()
    READ = auto()  # Send it, and treat its like as reads from now on.


@dataclass(frozen=True)
class Abandoned:
    """The page stopped waiting for a held request."""

    request_id: str


@dataclass(frozen=True)
class Answered:
    """The end of a request that was let through: the site's status, or an error."""

    request_id: str
    url: str
    status: int | None = None
    error: str | None = None
    was_sent: bool = True
    address: str | None = None
    is_page: bool = False
    proxy: str | None = None
    content_type: str | None = None
    size: int | None = None  # Of the body, if the site declares it.


@dataclass(frozen=True)
class Transferred:
    """The size of a body that the site did not declare, now that it has ended."""

    request_id: str
    size: int


@dataclass(frozen=True)
class Masked:
    url: str


@dataclass(frozen=True)
class Stopping:
    reason: str


# From the host.


@dataclass(frozen=True)
class Assign:
    """Gives the gate its run's policy, once. Until then it refuses everything."""

    pickled: str  # Safe in this direction only: the host is trusted, and never unpacks one.

    @classmethod
    def of(cls, policy: Policy, watched: tuple[Rule, ...]) -> Self:
        """The host sees no bodies, so the gate says which of the `watched` rules each write fits."""
        return cls(pickle.dumps((policy, watched)).hex())

    def unpack(self) -> tuple[Policy, tuple[Rule, ...]]:
        policy, watched = pickle.loads(bytes.fromhex(self.pickled))
        return policy, watched


@dataclass(frozen=True)
class Ticket:
    """Lets one request of a sign-in through to `origin`."""

    origin: str
    carries: str | None = field(repr=False)  # What the request must hold, if that is known.
    password: str | None = field(default=None, repr=False)  # If set, `carries` is its placeholder.
    field_name: str = ""
    encoding: str = "utf-8"  # In which the browser submits the form.


@dataclass(frozen=True)
class SigningIn:
    is_active: bool
    by_hand: bool = False  # A person does it, and is asked about each write to a `read` site.


@dataclass(frozen=True)
class AfterConfirm:
    is_active: bool


@dataclass(frozen=True)
class Protect:
    """Keep a credential's secret out of the browser, and present what the gate presents for it."""

    origin: str
    secrets: list[str] = field(repr=False)
    authorization: str | None = field(default=None, repr=False)
    client_certificate: str | None = field(default=None, repr=False)
    is_typed: bool = False  # The browser is given the password, so the gate watches where it goes.


@dataclass(frozen=True)
class Ping:
    """Its reply shows that the gate is not frozen."""


type FromGate = Started | Decided | Held | Abandoned | Answered | Transferred | Masked | Stopping
type FromHost = Assign | Ticket | SigningIn | AfterConfirm | Protect | Ping
