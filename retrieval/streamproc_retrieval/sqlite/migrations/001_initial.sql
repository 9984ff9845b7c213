-- Format 1. Wall-clock times are seconds since 1970 (UTC); names ending in _s count from a source's first frame.
--
-- SQLite overwrites a deleted row, but not the copies that it left behind when it moved the row between pages. It
-- moves at most the first page of a row, so a `spacer` keeps the columns after it from being copied: see spacer.py.

CREATE TABLE state (
    revision INTEGER NOT NULL,  -- increases with every change to the tracks
    removed_at INTEGER NOT NULL,  -- the revision of the latest removal
    snapshot TEXT  -- JSON: the revision and checksums of the derived files
);
INSERT INTO state VALUES (0, 0, NULL);

CREATE TABLE cameras (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    reported_at REAL  -- a live camera's latest report
);

CREATE TABLE sources (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    camera INTEGER NOT NULL REFERENCES cameras,
    origin REAL,  -- wall-clock time of the first frame
    added_at REAL NOT NULL,
    live INTEGER NOT NULL,
    done INTEGER NOT NULL,
    forgotten_s REAL,  -- tracks that start before this are never stored again
    details TEXT NOT NULL,  -- JSON
    progress TEXT NOT NULL  -- JSON
);
CREATE INDEX sources_by_camera ON sources (camera);
CREATE INDEX unfinished_sources ON sources (number) WHERE NOT done AND NOT live;

CREATE TABLE tracks (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    revision INTEGER NOT NULL,
    source INTEGER NOT NULL REFERENCES sources,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    model TEXT NOT NULL,
    spacer BLOB NOT NULL DEFAULT (zeroblob(1024)),
    rgb INTEGER,
    probabilities BLOB NOT NULL,  -- little-endian float32, NaN where a field is null
    vector BLOB NOT NULL,  -- little-endian float32
    details TEXT NOT NULL  -- JSON: path, hair, best_s, best_box, frame_size
);
CREATE INDEX tracks_by_revision ON tracks (revision);
CREATE INDEX tracks_by_source ON tracks (source, start_s);

CREATE TABLE pictures (
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    name TEXT NOT NULL,  -- thumbnail, mask, context, crop1, crop2...
    seconds REAL NOT NULL,
    spacer BLOB NOT NULL DEFAULT (zeroblob(1024)),
    data BLOB NOT NULL,
    UNIQUE (track, name)
);

CREATE TABLE gaps (
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL,
    reason TEXT NOT NULL
);
CREATE INDEX gaps_by_source ON gaps (source);

CREATE TABLE outages (
    camera INTEGER NOT NULL REFERENCES cameras ON DELETE CASCADE,
    began REAL NOT NULL,
    ended REAL,
    reason TEXT NOT NULL
);
CREATE INDEX outages_by_end ON outages (ended, camera);

-- One time and position of each track that was forgotten by its id, by which a new analysis recognizes it.
CREATE TABLE tombstones (
    id TEXT PRIMARY KEY,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    seconds REAL NOT NULL,
    x REAL NOT NULL,
    y REAL NOT NULL
);
CREATE INDEX tombstones_by_source ON tombstones (source, seconds);
