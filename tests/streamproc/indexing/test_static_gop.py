from functools import cache

import cv2
import numpy as np
import pytest
from skimage import data

from streamproc.config.settings import Settings
from streamproc.indexing.chunk_processor import ChunkProcessor, split_into_gops
from streamproc.indexing.chunks import split_into_chunks
from streamproc.indexing.static_gop import StaticGopDetector
from streamproc.media.video_file import open_file
from tests.support.clips import Walk, render_frames, render_room, write_video

SIZE = 384, 216
BACKGROUNDS = "room", "coffee", "rocket", "grass", "gravel", "brick"
CONSTANT_BIT_RATE = {"b": "100k", "maxrate": "100k", "bufsize": "200k", "x264-params": "nal-hrd=cbr:scenecut=0"}


@cache
def load_background(name):
    if name == "room":
        return render_room(SIZE)
    pixels = cv2.resize(getattr(data, name)(), SIZE, interpolation=cv2.INTER_AREA)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def write_random_clip(path, seed):
    """Write three GOPs, with a person who is in view only between the second and third key frames. Return the walk."""
    rng = np.random.default_rng(seed)
    fps, gop_s = int(rng.choice([10, 15, 25, 30])), int(rng.choice([2, 3, 5]))
    duration_s = rng.uniform(1.2, gop_s - 0.3)
    start_s = gop_s + rng.uniform(0.1, gop_s - duration_s - 0.1)
    x, distance = rng.uniform(0.2, 0.6), rng.choice([0, 0.02, 0.1, 0.25])
    walk = Walk(start_s, start_s + duration_s, (x, x + distance), rng.uniform(0.2, 0.6), int(rng.choice([20, 28, 50])))
    background, noise = load_background(rng.choice(BACKGROUNDS)), rng.choice([0, 0, 1.5])
    brightness = rng.choice([1, 1, 0.3])
    rendered = render_frames(3 * gop_s, [walk], SIZE, fps, noise, background)
    frames = (cv2.convertScaleAbs(rgb, alpha=brightness) for rgb in rendered)
    quantizer = str(rng.integers(22, 43))
    rate_control = [{"qp": quantizer}, {"crf": quantizer}, CONSTANT_BIT_RATE][rng.choice(3, p=[0.45, 0.45, 0.1])]
    options = {"x264-params": "scenecut=0", "bf": str(rng.choice([0, 0, 3])), "refs": str(rng.choice([1, 3]))}
    write_video(path, frames, fps=fps, gop_size=fps * gop_s, options=options | rate_control)
    return walk


def list_static_gops(path, settings):
    """Return the first and last time of each GOP that would be skipped."""
    with open_file(path) as video:
        gops = split_into_gops(list(video.packets))
    static_gops = [gop for gop in gops if StaticGopDetector(video.codec, settings).find_static_frame(gop, [])]
    return [(gop[0].seconds, max(packet.seconds for packet in gop)) for gop in static_gops]


def decode_both_ways(path):
    """Return the track spans from selective decoding and from a full decode."""
    with open_file(path) as video:
        [chunk] = split_into_chunks(video)
    selective, full = ChunkProcessor(chunk, Settings()), ChunkProcessor(chunk, Settings())
    assert selective.decode_selectively()
    full.decode_all()
    return [
        np.array([(track.trajectory.start_s, track.trajectory.end_s) for track in processor.finish()])
        for processor in (selective, full)
    ]


def test_skipping_never_changes_the_tracks_of_a_full_decode(tmp_path):
    skipped_count = track_count = 0
    for seed in range(24):
        walk = write_random_clip(path := tmp_path / f"{seed}.ts", seed)
        static_gops = list_static_gops(path, Settings())
        assert not any(start_s < walk.start_s < end_s for start_s, end_s in static_gops), seed
        spans_s, expected_spans_s = decode_both_ways(path)
        assert spans_s == pytest.approx(expected_spans_s, abs=0.25), seed
        skipped_count += len(static_gops)
        track_count += len(spans_s)
    assert skipped_count >= 24 and track_count >= 8  # otherwise the comparison proves little


@pytest.mark.parametrize("walk", [Walk(3, 11, (0.5, 0.5)), Walk(2.1, 4.2, (0.5, 0.5))], ids=["long", "exactly one GOP"])
def test_motionless_person_keeps_the_whole_track(tmp_path, walk):
    path = write_video(tmp_path / "a.mp4", render_frames(14, [walk], SIZE), gop_size=21, options={"sc_threshold": "0"})
    spans_s, expected_spans_s = decode_both_ways(path)
    assert len(list_static_gops(path, Settings())) >= 5
    assert len(spans_s) == 1
    assert spans_s == pytest.approx(expected_spans_s, abs=0.25)


def test_burned_in_clock_is_a_change_unless_an_ignore_zone_covers_it(tmp_path):
    frames = (
        cv2.putText(rgb, f"09:00:0{index // 10}", (10, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
        for index, rgb in enumerate(render_frames(6, [], SIZE))
    )
    path = write_video(tmp_path / "a.mp4", frames, gop_size=20)
    assert list_static_gops(path, Settings()) == []
    assert len(list_static_gops(path, Settings(ignore=[[(0, 0), (0.4, 0), (0.4, 0.2), (0, 0.2)]]))) == 3


@pytest.mark.parametrize("name", ["h264.mov", "h265.mp4", "open-gops.mp4", "mjpeg.avi"])
def test_skipping_unreferenced_frames_changes_nothing(get_variant, name):
    spans_s, expected_spans_s = decode_both_ways(get_variant(name))
    assert spans_s.tolist() == expected_spans_s.tolist() != []
