"""An authority that the system's store vouches for, as it would for a company's own."""

import sys

import pytest
import trustme


def trust(authority: trustme.CA, folder, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only on Linux does a variable name the system's store")
    authority.cert_pem.write_to_path(folder / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority.pem"))
