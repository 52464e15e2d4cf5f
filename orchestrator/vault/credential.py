"""What it takes to sign in to one site. A credential that exists has been checked."""

import re
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from orchestrator.errors import SetupError
from orchestrator.text import printable
from proxy_addons.policy import PolicyError, parse_url

if TYPE_CHECKING:
    from pyotp import TOTP

type Mode = Literal["swap", "typed", "basic"]

MAX_PASSWORD = 4096  # characters
_NAME = re.compile(r"\w[\w.@-]{0,99}")
_USERINFO = re.compile(r"\w+://[^/]*@")
_SHORTEST_TOTP_SECRET = 10  # bytes; anything shorter is more likely a code than the secret behind it


@dataclass(frozen=True, kw_only=True)
class Credential:
    name: str
    url: str
    posts_to: str | None = None  # Another origin, if the page's script signs in there.
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    mode: Mode = "swap"
    totp_secret: str | None = field(default=None, repr=False)  # base32, or an otpauth:// URI
    code_command: str | None = field(default=None, repr=False)  # It may hold a mailbox's password.
    client_certificate: str | None = field(default=None, repr=False)  # PEM: the chain and its key
    keep_login: float | None = None  # seconds

    def __post_init__(self) -> None:
        check_name(self.name)
        object.__setattr__(self, "url", login_url(self.url))
        if self.posts_to is not None:
            object.__setattr__(self, "posts_to", parse_url(login_url(self.posts_to)).origin)
        self._check_password()
        if re.search("[\ud800-\udfff]", f"{self.username}{self.password}"):
            raise SetupError("The username or password is not UTF-8 text. Check the terminal's encoding.")
        if self.mode not in get_args(Mode.__value__):
            raise SetupError(f"'{printable(self.mode)}' is not a mode. Choose swap, typed or basic.")
        if self.mode == "basic" and ":" in (self.username or ""):
            raise SetupError("HTTP Basic can't carry a username with a colon in it. Check the username.")
        if self.mode == "basic" and self.posts_to:
            raise SetupError("HTTP Basic posts no form. Leave out --posts-to.")
        if self.keep_login is not None and self.keep_login <= 0:
            raise SetupError("A login must be kept for some time, such as 8h.")
        if self.totp_secret is not None:
            _totp(self.totp_secret)
        if self.client_certificate is not None:
            _check_certificate(self.client_certificate)

    @property
    def origin(self) -> str:
        """The only origin whose form is filled in."""
        return parse_url(self.url).origin

    @property
    def recipient(self) -> str:
        """The only origin that the gate sends the password to."""
        return self.posts_to or self.origin

    @property
    def totp(self) -> "TOTP | None":
        return None if self.totp_secret is None else _totp(self.totp_secret)

    def _check_password(self) -> None:
        # With neither, it holds only the login that a person makes with `cordon login`.
        if self.password is None and (self.client_certificate is not None or self.keep_login):
            return
        if not self.password:
            raise SetupError("The password is empty. A credential needs a password or a client certificate.")
        if len(self.password) > MAX_PASSWORD:
            raise SetupError(f"The password is over {MAX_PASSWORD} characters long. Give the password alone.")
        if "\n" in self.password or "\r" in self.password:
            raise SetupError("The password has a line break in it, which no form accepts. Give one line.")


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise SetupError(
            f"'{printable(name)}' can't name a credential. Use up to 100 letters, digits, dots, "
            "dashes and underscores, like supplier-portal."
        )


def login_url(text: str) -> str:
    """`text` as a sign-in page's full URL. Like a site in a job, it is HTTPS unless it says otherwise."""
    text = text.strip()
    url = text if re.match(r"\w+://", text) else f"https://{text}"
    if _USERINFO.match(url):
        raise SetupError("The sign-in URL has a username or password in it. Give the page's address alone.")
    try:
        parsed = parse_url(url)
    except PolicyError:
        parsed = None
    if parsed is None or parsed.scheme not in {"http", "https"} or "*" in parsed.host:
        raise SetupError(
            f"'{printable(text)}' is not the URL of a sign-in page. "
            "Write it like https://portal.example.com/login."
        )
    return parsed.href


def _totp(secret: str) -> "TOTP":
    import pyotp

    secret = secret.strip()
    try:
        # pyotp warns of a short secret, but it is the site that chose it.
        with warnings.catch_warnings(action="ignore"):
            if secret.lower().startswith("otpauth:"):
                # The label plays no part in the code, and pyotp refuses one that names another issuer.
                totp = pyotp.parse_uri(re.sub(r"(?<=//totp/)[^?]*", "", secret))
            else:
                totp = pyotp.TOTP(re.sub(r"[\s=-]", "", secret))
        is_long_enough = len(totp.byte_secret()) >= _SHORTEST_TOTP_SECRET
        if isinstance(totp, pyotp.TOTP) and is_long_enough and totp.interval > 0 and totp.now():
            return totp
    except (ValueError, TypeError):
        pass  # The library's message may quote the secret.
    raise SetupError(
        "That is not a TOTP secret. Give the base32 key that the site shows beside its QR code "
        "(16 or more of A-Z and 2-7), or the otpauth://totp/ URI inside the code."
    )


def _check_certificate(pem: str) -> None:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        certificate = x509.load_pem_x509_certificates(pem.encode())[0]
        # The check that is skipped is slow, and the key is the operator's own.
        key = load_pem_private_key(pem.encode(), password=None, unsafe_skip_rsa_key_validation=True)
    except TypeError:
        raise SetupError(
            "The client certificate's key has a passphrase. Remove it with `openssl pkey`: "
            "the vault encrypts the key."
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        raise SetupError(
            "A client certificate must be one PEM file with the certificate and its private key. Join them "
            "with `cat cert.pem key.pem`, or convert a .p12 with `openssl pkcs12 -in cert.p12 -nodes`."
        ) from None
    if key.public_key() != certificate.public_key():
        raise SetupError(
            "The private key is not that of the file's first certificate. "
            "Put your own certificate first, then its chain and its key."
        )
