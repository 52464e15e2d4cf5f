"""A throwaway certificate authority.

    authority = Authority(tmp_path)
    with Website("portal.test", tls=authority.server("portal.test")) as site:
        ...  # trusted by whoever is given authority.ca_file

For a wrong name, issue for another one. For an unknown issuer, make a second `Authority`.
"""

import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


class Authority:
    def __init__(self, folder: Path):
        self._folder = Path(tempfile.mkdtemp(prefix="authority-", dir=folder))
        self._name = f"Test {self._folder.name}"
        self._key = ec.generate_private_key(ec.SECP256R1())
        certificate = (
            _draft(self._name, self._key, self._name, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(SIGNS_CERTIFICATES, critical=True)
            .sign(self._key, hashes.SHA256())
        )
        self.ca_file = self._folder / "ca.pem"
        self.ca_file.write_bytes(certificate.public_bytes(Encoding.PEM))

    def server(
        self, *names: str, expired=False, self_signed=False, require_client_certificate=False
    ) -> ssl.SSLContext:
        """What a `Website` needs to speak HTTPS under these names or addresses."""
        pem = self._issue(names, ExtendedKeyUsageOID.SERVER_AUTH, expired=expired, self_signed=self_signed)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile("w", dir=self._folder) as file:
            file.write(pem)
            file.flush()
            context.load_cert_chain(file.name)
        if require_client_certificate:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(self.ca_file)
        return context

    def client_certificate(self, name: str = "buyer") -> str:
        """A certificate and its key, as one PEM text."""
        return self._issue([name], ExtendedKeyUsageOID.CLIENT_AUTH)

    def _issue(self, names, usage, *, expired=False, self_signed=False) -> str:
        key = ec.generate_private_key(ec.SECP256R1())
        issuer, issuer_key = (names[0], key) if self_signed else (self._name, self._key)
        certificate = (
            _draft(names[0], key, issuer, issuer_key, expired=expired)
            .add_extension(x509.SubjectAlternativeName(map(_alternative_name, names)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
            .sign(issuer_key, hashes.SHA256())
        )
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return (certificate.public_bytes(Encoding.PEM) + private).decode()


def _draft(subject, key, issuer, issuer_key, *, expired=False) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, issuer)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=2))
        .not_valid_after(now + timedelta(days=-1 if expired else 2))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False
        )
    )


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
