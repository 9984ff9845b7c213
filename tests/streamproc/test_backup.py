import os
import sqlite3
import stat
import threading
from contextlib import closing
from itertools import count

import pytest

import streamproc
from streamproc.audit import read_audit_log
from streamproc.backup import create_backup
from streamproc.errors import UsageError
from streamproc.store import open_store
from tests.support.factories import (
    LOBBY,
    add_segment_files,
    list_indexed_ids,
    make_live_source,
    make_stored_track,
    populate_index,
)


def test_backup_during_continuous_writes_holds_whole_transactions(cli, tmp_path):
    has_written, should_stop = threading.Event(), threading.Event()

    def write_pairs():
        with open_store(tmp_path / "index", create=True) as store:
            for number in count():
                pair = [make_stored_track(f"{number}{part}", images={"context": os.urandom(20_000)}) for part in "ab"]
                store.put_source(LOBBY, pair)
                if number == 100:
                    has_written.set()
                if should_stop.wait(0.002):
                    return

    writer = threading.Thread(target=write_pairs)
    writer.start()
    try:
        assert has_written.wait(60)
        result = cli("backup", "--out", tmp_path / "copy", "--db", tmp_path / "index")
    finally:
        should_stop.set()
        writer.join()
    assert (result.returncode, result.stderr) == (0, "")
    track_count = len(list_indexed_ids(tmp_path / "copy"))
    assert track_count > 200
    assert track_count % 2 == 0
    with closing(sqlite3.connect(tmp_path / "copy/index.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_backup_is_a_private_index_with_segments_audit_log_and_tombstones(tmp_path):
    db = populate_index(tmp_path / "index")
    with open_store(db) as store:
        add_segment_files(store, make_live_source("run", 0), [0, 10])[0].unlink()
    streamproc.forget("t1", db=db)
    copy = create_backup(tmp_path / "backups/monday", db=db)
    modes = {str(path.relative_to(copy)): stat.S_IMODE(path.stat().st_mode) for path in (copy, *copy.rglob("*"))}
    files = "index.sqlite", "audit.jsonl", "recordings/run-10.mp4"
    assert modes == {".": 0o700, "recordings": 0o700} | dict.fromkeys(files, 0o600)
    assert [event.action for event in read_audit_log(db=copy)] == ["forget"]
    with open_store(copy) as store:
        assert store.put_source(LOBBY, [make_stored_track("t1", 10.0), make_stored_track("t8", 50.0)]) == ["t8"]
        assert store.list_segments("run", 15, 16)[0].path == str(copy / "recordings/run-10.mp4")
        layout_query = "SELECT * FROM pragma_journal_mode, pragma_page_size, pragma_auto_vacuum"
        assert store.database.fetch_all(layout_query) == [("wal", 1024, 2)]


def test_backup_replaces_nothing(tmp_path):
    db = populate_index(tmp_path)
    for existing_path in db, db / "index.sqlite":
        with pytest.raises(UsageError, match="already exists"):
            create_backup(existing_path, db=db)
