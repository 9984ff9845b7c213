ALTER TABLE tracks ADD COLUMN clothing_vector BLOB;  -- little-endian float32

-- The part of the frame that an image shows: x1, y1, x2, y2 as little-endian float32. NULL in rows of format 1.
ALTER TABLE pictures ADD COLUMN region BLOB;

-- Two files of one continuous recording. A track that crosses them is stored on the time axis of either.
CREATE TABLE source_links (
    earlier INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    later INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    offset_s REAL NOT NULL,  -- the first frame of `later`, on the time axis of `earlier`
    PRIMARY KEY (earlier, later)
) WITHOUT ROWID;
CREATE INDEX source_links_by_later ON source_links (later);

-- A file of footage recorded from a live camera.
CREATE TABLE segments (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL REFERENCES sources,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    path TEXT NOT NULL,  -- absolute, or relative to the index directory
    size INTEGER NOT NULL,
    sha256 TEXT,
    stream_index INTEGER,
    rotate INTEGER NOT NULL DEFAULT 0,
    UNIQUE (source, path)
);
CREATE INDEX segments_by_end ON segments (source, end_s);

-- Like forgotten_s, but set by retention, and cleared when the source's start time is corrected.
ALTER TABLE sources ADD COLUMN expired_s REAL;

-- Above 0 from the start of a deletion until its last copy has been overwritten.
ALTER TABLE state ADD COLUMN pending_erasures INTEGER NOT NULL DEFAULT 0;

-- Where a forgotten person was, so that they are blanked in the images of other tracks.
CREATE TABLE redactions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    track_id TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    is_applied INTEGER NOT NULL DEFAULT FALSE,  -- to the images and segments that are stored
    path TEXT NOT NULL,  -- JSON, as in a track's record
    UNIQUE (source, track_id)
);
CREATE INDEX unapplied_redactions ON redactions (number) WHERE NOT is_applied;

-- A segment is stored when it ends, which can be after a person in it was forgotten.
CREATE TRIGGER reapply_redactions AFTER INSERT ON segments
WHEN EXISTS (SELECT 1 FROM redactions WHERE source = new.source AND end_s >= new.start_s - 1 AND start_s <= new.end_s + 1)
    OR new.start_s < (SELECT forgotten_s FROM sources WHERE number = new.source)
BEGIN
    UPDATE redactions SET is_applied = FALSE WHERE source = new.source AND end_s >= new.start_s - 1;
    UPDATE state SET pending_erasures = pending_erasures + 1;
END;

ALTER TABLE cameras ADD COLUMN watched_since REAL;  -- a live camera's first report
ALTER TABLE cameras ADD COLUMN is_retired INTEGER NOT NULL DEFAULT FALSE;  -- no report is expected any more
ALTER TABLE cameras ADD COLUMN expired_before REAL;  -- retention removed what a live camera saw before this time
ALTER TABLE cameras ADD COLUMN forgotten_before REAL;  -- the same, for `forget`

CREATE INDEX outages_by_camera ON outages (camera, ended);

-- Increases with every change to what the camera's coverage is computed from, so that readers can cache that.
ALTER TABLE cameras ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
CREATE TRIGGER camera_updated AFTER UPDATE OF watched_since, is_retired, expired_before, forgotten_before ON cameras
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = new.number; END;
CREATE TRIGGER source_inserted AFTER INSERT ON sources
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = new.camera; END;
CREATE TRIGGER source_updated AFTER UPDATE ON sources
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number IN (old.camera, new.camera); END;
CREATE TRIGGER source_deleted AFTER DELETE ON sources
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = old.camera; END;
CREATE TRIGGER gap_inserted AFTER INSERT ON gaps
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = (SELECT camera FROM sources WHERE number = new.source); END;
CREATE TRIGGER gap_deleted AFTER DELETE ON gaps
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = (SELECT camera FROM sources WHERE number = old.source); END;
CREATE TRIGGER outage_inserted AFTER INSERT ON outages
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = new.camera; END;
CREATE TRIGGER outage_updated AFTER UPDATE ON outages
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = new.camera; END;
CREATE TRIGGER outage_deleted AFTER DELETE ON outages
BEGIN UPDATE cameras SET revision = revision + 1 WHERE number = old.camera; END;
