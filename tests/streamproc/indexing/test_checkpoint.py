import json

import pytest

from streamproc.config.settings import Settings
from streamproc.indexing.checkpoint import IndexingCheckpoint, hash_settings

DEFAULT_HASH = "tf66acef8b8cf854a"
CUSTOM_SETTINGS = {"fps": 7.5, "ignore": [[[0, 0], [1, 0], [0.25, 1]]], "models": "/models/é"}
FORMAT_1_PROGRESS = {"recipe": DEFAULT_HASH, "piece": 2, "open": ["t1"], "stamp": [9, 8], "fingerprint": [30, 7]}


@pytest.mark.parametrize(("values", "expected"), [({}, DEFAULT_HASH), (CUSTOM_SETTINGS, "t73fd9284ab923da1")])
def test_hash_equals_that_of_release_0_1(values, expected):
    assert hash_settings(Settings(**values)) == expected


def test_only_settings_that_change_results_change_the_hash():
    class ExtendedSettings(Settings):
        batch_size: int = 1

    assert hash_settings(ExtendedSettings(batch_size=8, hwaccel="cuda", rotate=0)) == DEFAULT_HASH
    assert hash_settings(Settings(rotate=90)) != DEFAULT_HASH


def test_format_1_progress_keeps_its_keys_and_is_outdated_only_by_its_models():
    checkpoint = IndexingCheckpoint.from_progress(FORMAT_1_PROGRESS | {"start_s": 240})
    assert (checkpoint.chunk_number, checkpoint.open_track_ids, checkpoint.file_stamp) == (2, ("t1",), (9, 8))
    assert json.loads(json.dumps(checkpoint.to_progress())) == FORMAT_1_PROGRESS
    assert not checkpoint.is_outdated(Settings(), compare_models=False)
    assert checkpoint.is_outdated(Settings(), compare_models=True)
