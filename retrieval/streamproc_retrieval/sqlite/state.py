"""The counters in the one row of the `state` table."""

import sqlite3


def increment_revision(connection: sqlite3.Connection) -> int:
    """Return a new revision for a change to the tracks."""
    connection.execute("UPDATE state SET revision = revision + 1")
    return connection.execute("SELECT revision FROM state").fetchone()[0]


def mark_erasure_pending(connection: sqlite3.Connection) -> None:
    """Record that something is marked for deletion, in the transaction that marks it."""
    connection.execute("UPDATE state SET pending_erasures = pending_erasures + 1")
