from functools import cache

import pytest


@pytest.fixture(scope="session")
def get_variant(tmp_path_factory):
    """Return a function from a name in `video_variants.VARIANTS` to that file, which is written on first use."""
    from tests.support.video_variants import VARIANTS

    directory = tmp_path_factory.mktemp("variants")
    return cache(lambda name: VARIANTS[name](directory / name))
