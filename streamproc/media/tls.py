"""Verifies a camera's TLS certificate."""

import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamproc.media.errors import DisconnectCause, StreamError


@dataclass(frozen=True)
class TlsTrust:
    """How a client verifies one server."""

    ca_file: str | None
    server_name: str  # the name that the certificate must have

    def create_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca_file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # camera certificates often lack the extensions of RFC 5280
        return context


def establish_trust(host: str, port: int, certificate: Path | None, timeout_s: float) -> TlsTrust:
    """Make one TLS handshake, to name the cause of a failure, which FFmpeg reports only as an I/O error.

    `certificate` is a PEM file that replaces the system's trust store. If it holds the server's own certificate, that
    identifies the server whatever name is in it: a camera's certificate seldom names the camera's address.
    """
    ca_file = str(certificate) if certificate else ssl.get_default_verify_paths().cafile
    trust = TlsTrust(ca_file, host)
    try:
        context = trust.create_context()
    except OSError as error:
        raise StreamError(DisconnectCause.CERTIFICATE, f"{ca_file} is not a readable PEM file") from error
    if certificate:
        context.check_hostname = False
        der, fields = _fetch_certificate(context, host, port, timeout_s)
        if _remove_whitespace(ssl.DER_cert_to_PEM_cert(der).encode()) in _remove_whitespace(certificate.read_bytes()):
            return TlsTrust(ca_file, _get_subject_name(fields) or host)
        context.check_hostname = True
    _fetch_certificate(context, host, port, timeout_s)
    return trust


def _fetch_certificate(context: ssl.SSLContext, host: str, port: int, timeout_s: float) -> tuple[bytes, dict[str, Any]]:
    """Return the server's verified certificate, as DER and as decoded fields."""
    try:
        with (
            socket.create_connection((host, port), timeout_s) as connection,
            context.wrap_socket(connection, server_hostname=host) as tls_connection,
        ):
            return tls_connection.getpeercert(binary_form=True) or b"", tls_connection.getpeercert() or {}
    except ssl.SSLCertVerificationError as error:
        raise StreamError(DisconnectCause.CERTIFICATE, error.verify_message.rstrip(".")) from None
    except ssl.SSLError as error:
        raise StreamError(DisconnectCause.OTHER, f"the TLS handshake failed with {error.reason}") from None


def _get_subject_name(fields: dict[str, Any]) -> str | None:
    alternative_names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    common_names = [value for part in fields.get("subject", ()) for key, value in part if key == "commonName"]
    return next((name.replace("*", "camera") for name in alternative_names + common_names), None)


def _remove_whitespace(pem: bytes) -> bytes:
    return b"".join(pem.split())
