import pytest

from streamproc.store import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(tmp_path, create=True) as empty_store:
        yield empty_store
