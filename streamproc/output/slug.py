"""Turns a camera's name into an identifier for file names and MQTT topics."""

import hashlib
import re

MAX_SLUG_LENGTH = 48


def make_slug(name: str) -> str:
    """Return `name` if it has only a-z, 0-9, `_` and `-`. Otherwise a hash keeps the result unique."""
    slug = re.sub(r"[^a-z0-9_-]+", "_", name.lower())[:MAX_SLUG_LENGTH]
    return slug if slug == name else f"{slug}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
