import numpy as np
import pytest

from streamproc.indexing.recognition import iter_chunk_digests
from tests.support.clips import Walk, write_clip
from tests.support.indexing import remux


def read_digests(path):
    return np.concatenate([chunk.digests for chunk in iter_chunk_digests(path)]).tolist()


@pytest.mark.parametrize(
    ("codec", "name", "copy_names"),
    [
        ("libx264", "a.ts", ["b.mp4", "b.mkv", "b.flv", "b.h264"]),
        ("libx265", "a.mp4", ["b.ts", "b.mkv"]),
        ("mpeg4", "a.mp4", ["b.mkv", "b.avi"]),
        ("mjpeg", "a.avi", ["b.mkv", "b.mov"]),
    ],
)
def test_digests_are_distinct_and_survive_remuxing(tmp_path, codec, name, copy_names):
    original = write_clip(tmp_path / name, 2, [Walk(0, 2)], codec=codec)
    digests = set(read_digests(original))
    assert len(digests) >= 18  # of 20: the leading frames of an open GOP have none
    for copy_name in copy_names:
        assert set(read_digests(remux(original, tmp_path / copy_name))) == digests, copy_name
