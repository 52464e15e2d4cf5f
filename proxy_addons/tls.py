"""TLS on both sides: the run's own key towards the browser, and real verification towards the site."""

import datetime
from typing import Any, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mitmproxy import certs, connection, ctx, tls
from mitmproxy.addons.tlsconfig import TlsConfig
from mitmproxy.proxy.context import Context
from OpenSSL import crypto

from proxy_addons.credentials import Credentials
from proxy_addons.messages import GateConfig


class Preloader(TlsConfig):
    def configure(self, updated: Any) -> None:
        """mitmproxy would keep an authority on disk. A gate's lives in memory, for one run."""

    def load_public_authorities(self) -> None:
        """Fill mitmproxy's cache of TLS contexts before gates are forked: reading the bundle takes 30 ms."""
        context = Context(connection.Client(peername=("browser", 0), sockname=("gate", 0)), ctx.options)
        context.server.address = ("cordon.invalid", 443)
        self.tls_start_server(tls.TlsData(context.server, context))


class Tls(Preloader):
    def __init__(self, config: GateConfig, credentials: Credentials) -> None:
        key = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(config.signing_key, None))
        self.certstore = certs.CertStore(key, certs.Cert(_authority(key)), None, b"", certs.DHParams(b""))
        self._untrusted_so_far = config.extra_authorities
        self._credentials = credentials

    def request(self, flow: Any) -> None:
        """mitmproxy would answer for its revocation list here, ahead of the policy."""

    def tls_start_server(self, tls_start: tls.TlsData) -> None:
        # OpenSSL takes no name with a final dot, and no certificate has one.
        tls_start.conn.sni = tls_start.conn.sni and tls_start.conn.sni.removesuffix(".")
        super().tls_start_server(tls_start)
        session, address = tls_start.ssl_conn, cast(connection.Server, tls_start.conn).address
        assert session and address
        if self._untrusted_so_far:  # One context serves every site, so this is needed once.
            for authority in x509.load_pem_x509_certificates(self._untrusted_so_far):
                _add_to_store(session, authority)
            self._untrusted_so_far = b""
        if pem := self._credentials.client_certificate(*address):
            _present(session, pem)


def _present(session: Any, pem: bytes) -> None:
    """Set a client certificate on this connection alone. pyOpenSSL takes a chain only for a whole context."""
    leaf, *chain = x509.load_pem_x509_certificates(pem)
    session.use_certificate(leaf)
    session.use_privatekey(serialization.load_pem_private_key(pem, None))
    # OpenSSL completes the chain from the store, where a certificate that is not self-signed is no anchor.
    for certificate in chain:
        if certificate.issuer != certificate.subject:
            _add_to_store(session, certificate)


def _add_to_store(session: Any, certificate: x509.Certificate) -> None:
    session.get_context().get_cert_store().add_cert(crypto.X509.from_cryptography(certificate))


def _authority(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Cordon gate")])
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    return builder.add_extension(x509.BasicConstraints(True, None), critical=True).sign(key, hashes.SHA256())
