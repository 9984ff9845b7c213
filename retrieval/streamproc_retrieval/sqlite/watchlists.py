"""The watch lists that were added or paused at run time."""

from streamproc_retrieval.alert_records import StoredWatchList
from streamproc_retrieval.sqlite.store import Store


def list_watchlists(store: Store) -> list[StoredWatchList]:
    rows = store.database.fetch_all("SELECT name, definition, paused FROM watchlists")
    return [StoredWatchList(name, definition, bool(paused)) for name, definition, paused in rows]


def put_watchlist(store: Store, watchlist: StoredWatchList, example_track_id: str | None = None) -> None:
    """Add or replace a watch list. It is deleted with the track `example_track_id`."""
    with store.database.write() as connection:
        connection.execute(
            "INSERT OR REPLACE INTO watchlists VALUES (?, ?, (SELECT number FROM tracks WHERE id = ?), ?)",
            [watchlist.name, watchlist.definition, example_track_id, watchlist.paused],
        )


def set_paused(store: Store, name: str, paused: bool) -> None:
    with store.database.write() as connection:
        statement = "INSERT INTO watchlists (name, paused) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET paused = ?2"
        connection.execute(statement, [name, paused])


def delete_watchlist(store: Store, name: str) -> None:
    with store.database.write() as connection:
        connection.execute("DELETE FROM watchlists WHERE name = ?", [name])
