"""A run's secrets. They are kept in private/ alone."""

import hashlib
import hmac
import secrets
from datetime import UTC, datetime
from typing import NamedTuple

KEYS_FILE = "keys.json"
CERTIFICATE_FILE = "collector.pem"


class Keys(NamedTuple):
    token: str  # travels with the agents: lets them probe and add results
    control: str  # never leaves the login node

    @property
    def job(self) -> str:
        """Travels in job scripts, and never to pilots: lets an agent take part in tests between nodes."""
        return hmac.new(self.control.encode(), b"job key", "sha256").hexdigest()[:48]


class Certificate(NamedTuple):
    pem: str  # with its private key
    digest: str


def new_keys() -> Keys:
    return Keys(secrets.token_urlsafe(24), secrets.token_urlsafe(24))


def new_certificate() -> Certificate:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "dialback collector")])
    certificate = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        # Always valid, so that a node's wrong clock is measured instead of fatal.
        not_valid_before=datetime(1970, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(9999, 12, 31, tzinfo=UTC),
    ).sign(key, hashes.SHA256())
    pem = certificate.public_bytes(Encoding.PEM) + key.private_bytes(
        Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
    )
    return Certificate(pem.decode(), hashlib.sha256(certificate.public_bytes(Encoding.DER)).hexdigest())
