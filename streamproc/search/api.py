"""`streamproc.query`."""

from typing import Unpack

from streamproc.config.loader import StrPath
from streamproc.search.query import Query, QueryArguments
from streamproc.search.results import SearchResult
from streamproc.search.searcher import Searcher


def query(
    text: str | None = None,
    *,
    db: StrPath | None = None,
    config: StrPath | None = None,
    **filters: Unpack[QueryArguments],
) -> SearchResult:
    """Find the tracks that fit a description, filters or examples, best first.

    Args:
        text: A description, such as "long blond hair, red coat, side door, yesterday around 9:00".
        db: The index directory. Default: STREAMPROC_DB, else the `db` of `config`, else the user's data directory.
        config: A YAML configuration file.
        filters: The options of `streamproc query`. `like` takes tracks, their ids and the paths of photos.

    Raises:
        UsageError: If a value is invalid, or nothing in `text` can be searched.
        InputError: If a photo can't be read.
    """
    parsed_query = Query.from_arguments(text, **filters)
    with Searcher(db, config=config) as searcher:
        return searcher.search_all(parsed_query)
