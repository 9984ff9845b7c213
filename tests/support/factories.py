"""Synthetic records for the index. No person, video or model is behind them."""

import io
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
from PIL import Image

from streamproc.search.query import Query
from streamproc.store import open_store
from streamproc_detectors.tracking.trajectory import Trajectory
from streamproc_retrieval.records import VECTOR_SIZE, Gap, Segment, Source, StoredImage, StoredTrack, to_local_time
from streamproc_segmenter.attributes import ATTRIBUTES, Clothing, Hair

NINE = datetime.fromisoformat("2026-01-05T09:00:00+01:00")
RGB = {"black": "#1c1917", "brown": "#5a3d2b", "blond": "#c8a870", "red": "#9a4a25", "gray": "#a5a3a0", None: None}
LOBBY = Source("lobby-0900", "lobby", "lobby/0900.mp4", "/footage/lobby/0900.mp4", NINE, duration_s=3600, done=True)
DOOR = Source("door-0900", "side-door", "side-door/0900.mp4", "/footage/side-door/0900.mp4", NINE, done=True)
PHONE = Source("phone", "phone", "phone/clip.mov", "/footage/phone/clip.mov", duration_s=60, done=True)


def make_unit_vector(*values, size=VECTOR_SIZE):
    vector = np.pad(np.array(values, np.float32), (0, size - len(values)))
    return vector / np.linalg.norm(vector)


def make_image(color, image_format="JPEG", size=(32, 32)):
    file = io.BytesIO()
    Image.new("L" if image_format == "PNG" else "RGB", size, color).save(file, image_format)
    return file.getvalue()


def make_distribution(name, record_value, probability):
    attribute = ATTRIBUTES[name]
    other_probability = (1 - probability) / (len(attribute.values) - 1)
    return dict.fromkeys(attribute.values, other_probability) | {attribute.from_record_value(record_value): probability}


def make_stored_track(
    track_id,
    start_s=0.0,
    color="brown",
    length="short",
    style="straight",
    hat=False,
    p=0.9,
    *,
    rgb=None,
    x=100.0,
    path=None,
    vector=None,
    clothing_vector=None,
    stationary=False,
    model="synthetic",
    images=None,
    **other_attributes,
):
    """Return a track that moves 200 px to the right in 4 s, or along `path`.

    Each attribute has its value with probability `p`. `images` maps names to bytes or to StoredImage.
    """
    values = {"color": color, "length": length, "style": style, "hat": hat} | other_attributes
    probabilities = {name: make_distribution(name, value, p) for name, value in values.items() if value is not None}

    def select_group(group):
        fields = {name: value for name, value in values.items() if ATTRIBUTES[name].group == group}
        return fields | {"confidence": {name: None if value is None else p for name, value in fields.items()}}

    rgb = rgb or RGB[color]
    trajectory = Trajectory.from_rows(path or [[start_s, x, 50, x + 40, 100], [start_s + 4, x + 200, 50, x + 240, 100]])
    best_s = (trajectory.start_s + trajectory.end_s) / 2
    if images is None:
        images = {"thumbnail": make_image(rgb), "mask": make_image(1, "PNG"), "context": make_image(rgb)}
    return StoredTrack(
        id=track_id,
        trajectory=trajectory,
        hair=Hair(rgb=rgb, **select_group("hair")),
        clothing=Clothing(**select_group("clothing")),
        stationary=stationary,
        probabilities=probabilities,
        hair_vector=make_unit_vector(1) if vector is None else vector,
        clothing_vector=clothing_vector,
        model=model,
        best_s=best_s,
        best_box=trajectory.interpolate(best_s).tolist(),
        frame_size=[1920, 1080],
        images={name: StoredImage(best_s, data) if isinstance(data, bytes) else data for name, data in images.items()},
    )


def search_ids(searcher, **filters):
    return [track.id for track in searcher.search_all(Query(limit=0, **filters))]


def populate_index(directory):
    """Create an index with seven tracks and three cameras, of which one is undated and one has a gap."""
    lobby_tracks = [
        make_stored_track("t1", 10.0, "blond", "long", "wavy", vector=make_unit_vector(1, 0.1)),
        make_stored_track("t2", 600.0, "black", "short", "curly", vector=make_unit_vector(0, 1)),
        make_stored_track("t3", 1200.0, "gray", "short", "straight", vector=make_unit_vector(0, 1, 1)),
        make_stored_track("t4", 3000.0, None, "short", None, hat=True, vector=make_unit_vector(0, 0, 0, 1)),
    ]
    door_tracks = [
        make_stored_track("t5", 60.0, "blond", "long", "tied", p=0.7, vector=make_unit_vector(1, 0.5)),
        make_stored_track("t6", 2400.0, "black", "long", "straight", rgb="#2f3f96", vector=make_unit_vector(1, 2)),
    ]
    phone_tracks = [make_stored_track("t7", 5.0, "red", "long", "curly", vector=make_unit_vector(1, 0, 0, 0, 1))]
    with open_store(directory, create=True) as store:
        store.put_source(LOBBY, lobby_tracks)
        store.put_source(DOOR, door_tracks, [Gap(300, 420, "damaged")])
        store.put_source(PHONE, phone_tracks)
    return directory


def make_live_source(key, began, camera="gate"):
    """Return a live source whose first frame is at the POSIX time `began`."""
    return Source(key, camera, f"rtsp://{camera}", start=to_local_time(began))


def add_segment_files(store, source, starts_s, size=1000):
    """Store segments of 10 s, each with a file of `size` bytes, and return the files' paths."""
    (store.directory / "recordings").mkdir(exist_ok=True)
    relative_paths = [f"recordings/{source.key}-{start_s}.mp4" for start_s in starts_s]
    for start_s, path in zip(starts_s, relative_paths, strict=True):
        (store.directory / path).write_bytes(bytes(size))
        store.add_segment(source, Segment(path, start_s, start_s + 10, size, None))
    return [store.directory / path for path in relative_paths]


def list_indexed_ids(db):
    """Return the ids of all tracks, sorted."""
    with closing(sqlite3.connect(db / "index.sqlite")) as connection:
        return [track_id for (track_id,) in connection.execute("SELECT id FROM tracks ORDER BY id")]
