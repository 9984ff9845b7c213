"""Queries on the segments of live cameras that recording needs."""

from streamproc_retrieval.sqlite.store import Store


def has_segment(store: Store, path: str) -> bool:
    """Return whether a segment is stored with `path`, which is relative to the index directory."""
    return bool(store.database.fetch_all("SELECT 1 FROM segments WHERE path = ?", path))
