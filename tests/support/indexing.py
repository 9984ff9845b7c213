"""Queries and assertions for the tests of `index`."""

import shutil
import subprocess

import numpy as np
import pytest

import streamproc
from streamproc_detectors.boxes import get_centers
from streamproc_detectors.tracking.trajectory import Trajectory
from tests.support.clips import Walk

# For a clip of 12 s in chunks of 3 s. They look alike, so they overlap in time: otherwise they could be relinked.
WALKS_ACROSS_CHUNKS = Walk(0, 12, (0.1, 0.16), 0.5), Walk(1.6, 5, (0.4, 0.9)), Walk(4.4, 11.6, (0.4, 0.9))


def query_all_tracks(db):
    """Return every track in the index, stationary ones included, in time order."""
    result = streamproc.query(db=db, limit=0, include_stationary=True)
    result.sort(key=lambda track: (track.start_s, track.path[0][1], track.source))
    return result


def assert_tracks_match(tracks, expected_tracks, scale=1):
    """Assert that both lists have heads at the same positions at the same times. `tracks` is `scale` times larger."""
    assert len(tracks) == len(expected_tracks) > 0
    for track, expected in zip(tracks, expected_tracks, strict=True):
        assert (track.start_s, track.end_s) == pytest.approx((expected.start_s, expected.end_s), abs=0.45)
        times_s = np.linspace(max(track.start_s, expected.start_s), min(track.end_s, expected.end_s), 9)
        centers, expected_centers = (
            get_centers(Trajectory.from_rows(each.path).interpolate(times_s)) for each in (track, expected)
        )
        assert np.abs(centers / scale - expected_centers).mean() < 7


def remux(path, output_path, *input_options):
    """Copy the packets into another container with FFmpeg's command-line program."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    subprocess.run(["ffmpeg", "-v", "error", *input_options, "-i", path, "-c", "copy", output_path], check=True)
    return output_path
