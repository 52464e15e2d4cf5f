"""TLS on both sides: the run's own key towards the browser, and real verification towards the site."""

import datetime
import functools
from typing import Any, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mitmproxy import connection, ctx, tls
from mitmproxy.addons.tlsconfig import TlsConfig
from mitmproxy.proxy.context import Context
from OpenSSL import SSL, crypto

from proxy_addons.credentials import Credentials
from proxy_addons.messages import GateConfig


class Tls:
    def __init__(self, config: GateConfig, credentials: Credentials) -> None:
        key = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(config.signing_key, None))
        self._towards_browser = _context_for(key)
        self._credentials = credentials
        if config.extra_authorities:
            for authority in x509.load_pem_x509_certificates(config.extra_authorities):
                _trust(authority)

    def tls_start_client(self, tls_start: tls.TlsData) -> None:
        tls_start.ssl_conn = SSL.Connection(self._towards_browser)
        tls_start.ssl_conn.set_accept_state()

    def tls_start_server(self, tls_start: tls.TlsData) -> None:
        # OpenSSL takes no name with a final dot, and no certificate has one.
        tls_start.conn.sni = tls_start.conn.sni and tls_start.conn.sni.removesuffix(".")
        TlsConfig().tls_start_server(tls_start)
        session, address = tls_start.ssl_conn, cast(connection.Server, tls_start.conn).address
        assert session and address
        if pem := self._credentials.client_certificate(*address):
            _present(session, pem)


@functools.lru_cache
def can_verify(name: str) -> bool:
    """OpenSSL matches no certificate to a name such as `-x.example.com`, and raises if it is asked to."""
    try:
        _session_with(name.removesuffix("."))
    except (SSL.Error, ValueError):
        return False
    return True


@functools.cache
def trusted_authorities() -> crypto.X509Store:
    """Those of the one context that mitmproxy keeps for all sites. It starts with the public ones."""
    return cast(crypto.X509Store, _session_with("cordon.invalid").get_context().get_cert_store())


def _session_with(name: str) -> SSL.Connection:
    context = Context(connection.Client(peername=("browser", 0), sockname=("gate", 0)), ctx.options)
    context.server.address = (name, 443)
    TlsConfig().tls_start_server(start := tls.TlsData(context.server, context))
    assert start.ssl_conn
    return start.ssl_conn


def _trust(certificate: x509.Certificate) -> None:
    trusted_authorities().add_cert(crypto.X509.from_cryptography(certificate))


def _present(session: Any, pem: bytes) -> None:
    """Set a client certificate on this connection alone. pyOpenSSL takes a chain only for a whole context."""
    leaf, *chain = x509.load_pem_x509_certificates(pem)
    session.use_certificate(leaf)
    session.use_privatekey(serialization.load_pem_private_key(pem, None))
    # OpenSSL completes the chain from the store, where a certificate that is not self-signed is no anchor.
    for certificate in chain:
        if certificate.issuer != certificate.subject:
            _trust(certificate)


def _context_for(key: ec.EllipticCurvePrivateKey) -> SSL.Context:
    """One certificate serves for every site, since the run's Chromium looks at nothing but its key."""
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Cordon gate")])
    now, year = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=365)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - year, now + year)
    context = SSL.Context(SSL.TLS_SERVER_METHOD)
    context.use_certificate(builder.sign(key, hashes.SHA256()))
    context.use_privatekey(key)
    context.set_alpn_select_callback(lambda _, offers: b"h2" if b"h2" in offers else b"http/1.1")
    return context
