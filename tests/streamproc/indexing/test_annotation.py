import cv2
import numpy as np

from streamproc.output.drawing import PALETTE
from tests.support.clips import FPS, read_frames, render_frame
from tests.support.video_variants import WALKS


def test_box_label_and_hair_are_drawn_only_during_the_track(tmp_path, get_variant, index_and_get_tracks):
    [track] = index_and_get_tracks(get_variant("rotated-90.mp4"), annotate=tmp_path / "out")
    frames = [frame.to_rgb() for frame in read_frames(tmp_path / "out" / "rotated-90.annotated.mp4")]
    assert len(frames) == 40
    assert cv2.absdiff(frames[5], render_frame(0.5, WALKS)).max() < 30

    seconds, *box = track.path[0]
    x1, y1, x2, y2 = map(round, box)
    annotated, original = frames[round(seconds * FPS)].astype(int), render_frame(seconds, WALKS)
    is_marked = np.abs(annotated - PALETTE[0]).max(2) < 90
    is_tinted = annotated[..., 2] - original[..., 2] > 35
    center_x, center_y = (x1 + x2) // 2, (y1 + y2) // 2
    assert is_marked[y2 - 2 : y2 + 3, x1:x2].any(0).mean() > 0.9  # the outline
    assert is_marked[y1 - 12 : y1 - 2, x1 : x1 + 30].mean() > 0.3  # the label
    assert is_tinted[y1 + 3 : (2 * y1 + y2) // 3, x1 + 3 : x2 - 3].mean() > 0.3  # the hair
    assert is_tinted[center_y : y2 - 4, center_x - 4 : center_x + 4].mean() < 0.2  # the face


def test_files_with_one_stem_get_separate_videos_that_are_not_indexed(tmp_path, get_variant, index_and_get_tracks):
    (directory := tmp_path / "gate").mkdir()
    for name in "h264.mkv", "h264.ts":
        get_variant(name).copy_into(directory)
    track_count = len(index_and_get_tracks(directory, annotate=directory))
    assert sorted(path.name for path in directory.glob("*.mp4")) == ["h264.annotated.mp4", "h264.ts.annotated.mp4"]
    assert len(index_and_get_tracks(directory)) == track_count > 0
