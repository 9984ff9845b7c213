"""Finds and opens the index."""

from streamproc.config.loader import StrPath, resolve_config
from streamproc.errors import NotFoundError, UsageError
from streamproc_retrieval.sqlite.erasure import resume_erasure
from streamproc_retrieval.sqlite.errors import NoIndexError
from streamproc_retrieval.sqlite.store import Store


class TrackNotFoundError(NotFoundError):
    def __init__(self, track_id: str) -> None:
        super().__init__(f"the index has no track {track_id!r}; check the id, or the track may have been deleted")


def open_store(db: StrPath | None = None, *, config: StrPath | None = None, create: bool = False) -> Store:
    """Open an index, and finish its erasure if one was interrupted.

    Args:
        db: The index directory. Default: STREAMPROC_DB, else the `db` of `config`, else the user's data directory.
        config: A YAML configuration file.
        create: Whether to create the index if it does not exist.
    """
    try:
        store = Store(resolve_config(config, db=db).db.absolute(), create=create)
    except NoIndexError as error:
        raise UsageError(str(error)) from error
    resume_erasure(store)
    return store
