"""Turns a query's tracks, photos and embeddings into the examples that it is compared with."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from streamproc.errors import UsageError
from streamproc.search.query import Query
from streamproc.search.results import GroupPhotoError, PhotoHead
from streamproc.store import TrackNotFoundError
from streamproc_retrieval.records import Track
from streamproc_retrieval.similarity import Embedding, ExampleQuery
from streamproc_retrieval.sqlite.store import Store

if TYPE_CHECKING:
    from streamproc.analysis.photo import PhotoEmbeddings

type PhotoEmbedder = Callable[[bytes], PhotoEmbeddings]


class Examples(NamedTuple):
    query: ExampleQuery | None
    tracks: list[Track]  # the confirmed ones
    heads: list[PhotoHead]
    excluded_row_ids: list[int]  # neither a confirmed nor a rejected track is a result


def load_examples(query: Query, store: Store, embed_photo: PhotoEmbedder) -> Examples:
    """Raises TrackNotFoundError for an unknown confirmed track. A rejected one may have been deleted since."""
    photo_embeddings, heads = embed_photos(query, embed_photo)
    confirmed, rejected = read_embeddings(query)
    tracks = []
    with store.read_transaction():
        for track_id in dict.fromkeys([*query.like, *query.unlike]):
            stored, track = store.get_stored_track(track_id, with_images=False), store.get_track(track_id)
            if track_id not in query.like:
                rejected += [Embedding.from_track(stored)] if stored else []
            elif stored and track:
                confirmed.append(Embedding.from_track(stored))
                tracks.append(track)
            else:
                raise TrackNotFoundError(track_id)
        row_ids = [store.get_row_id(example.track_id) for example in confirmed + rejected if example.track_id]
    confirmed += photo_embeddings
    example_query = ExampleQuery(confirmed, rejected, use_clothing=query.match == "appearance") if confirmed else None
    return Examples(example_query, sort_chronologically(tracks), heads, row_ids)


def read_embeddings(query: Query) -> tuple[list[Embedding], list[Embedding]]:
    """Return the confirmed and the rejected ones of the query's `embeddings`."""
    confirmed: list[Embedding] = []
    rejected: list[Embedding] = []
    for given in query.embeddings:
        clothing_vector = np.array(given.clothing_vector, np.float32) if given.clothing_vector else None
        embedding = Embedding(given.model, np.array(given.hair_vector, np.float32), clothing_vector, given.track_id)
        (rejected if given.rejected else confirmed).append(embedding)
    return confirmed, rejected


def embed_photos(query: Query, embed_photo: PhotoEmbedder) -> tuple[list[Embedding], list[PhotoHead]]:
    """Return the selected person of each photo, and all heads. Each group photo takes the next number of `head`."""
    embeddings, all_heads = [], []
    head_numbers = list(query.head)
    for photo_number, photo in enumerate(query.photo, 1):
        name = "the photo" if len(query.photo) == 1 else f"photo {photo_number}"
        found = embed_photo(photo)
        if not found.head_count:
            raise UsageError(f"no head was found in {name}; use one that shows the person's head, upright")
        people = sorted(found.people, key=lambda person: person.box[0] + person.box[2])
        heads = [
            PhotoHead(photo=photo_number, number=number, box=_to_fractions(person.box, found.size), selected=False)
            for number, person in enumerate(people, 1)
        ]
        takes_number = head_numbers and (len(people) > 1 or len(query.photo) == 1)
        head_number = head_numbers.pop(0) if takes_number else 1 if len(people) == 1 else None
        if not head_number or head_number > len(people):
            given = f", got {head_number}" if head_number else ""
            shown = "1 head" if len(people) == 1 else f"{len(people)} heads"
            raise GroupPhotoError(
                f"{name} shows {shown}; choose `head` from 1 to {len(people)}, left to right{given}", heads
            )
        heads[head_number - 1]["selected"] = True
        person = people[head_number - 1]
        embeddings.append(Embedding(found.model, person.hair_vector, person.clothing_vector))
        all_heads += heads
    return embeddings, all_heads


def sort_chronologically(tracks: Sequence[Track]) -> list[Track]:
    """Undated tracks come first, as in a search sorted by time."""
    return sorted(tracks, key=lambda track: track.started_at.timestamp() if track.started_at else track.start_s)


def _to_fractions(xyxy: Sequence[float], size: Sequence[int]) -> list[float]:
    return (np.divide(xyxy, [*size, *size])).clip(0, 1).round(4).tolist()
