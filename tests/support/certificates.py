"""TLS certificates for servers on loopback."""

import shutil
import subprocess

import pytest


def create_certificate(directory, name, address=None, issuer=None):
    """Write NAME.pem and NAME.key, and return the first's path. Without `issuer`, the certificate is self-signed."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    path = directory / f"{name}.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-out", path, "-keyout", path.with_suffix(".key")]
    command += ["-addext", f"subjectAltName=IP:{address}"] if address else []
    command += ["-CA", issuer, "-CAkey", issuer.with_suffix(".key")] if issuer else []
    subprocess.run(command, check=True, capture_output=True)
    return path
