import hashlib

import pytest

from streamproc.media.files import BLOCK_BYTES, hash_file, write_atomically


@pytest.mark.parametrize("size", [0, 1, BLOCK_BYTES, BLOCK_BYTES + 1, 10 * BLOCK_BYTES, None])
def test_hash_covers_exactly_the_prefix(tmp_path, size):
    content = bytes(range(251)) * 3000
    (tmp_path / "file").write_bytes(content)
    assert hash_file(tmp_path / "file", size) == hashlib.sha256(content[:size]).hexdigest()


def test_failed_write_keeps_the_old_file_and_leaves_no_other(tmp_path):
    with write_atomically(tmp_path / "a.txt") as temporary_path:
        temporary_path.write_text("old")
    with pytest.raises(KeyError), write_atomically(tmp_path / "a.txt") as temporary_path:
        temporary_path.write_text("new")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
