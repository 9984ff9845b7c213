-- Where a forgotten person's head was, so that another analysis of the same footage recognizes the track.
-- An id has a row for the second around its best frame, and one for each stretch of its trajectory that is known.
-- The table `tombstones` holds the single points that format 1 wrote.
CREATE TABLE tombstone_paths (
    id TEXT NOT NULL,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    rotate INTEGER NOT NULL,  -- the source's rotation when the row was written
    path TEXT NOT NULL  -- JSON: rows of [seconds, x1, y1, x2, y2]
);
CREATE INDEX tombstone_paths_by_id ON tombstone_paths (id);
CREATE INDEX tombstone_paths_by_source ON tombstone_paths (source, end_s);

-- Hashes of a few coded frames of a source. They do not depend on the container.
CREATE TABLE frame_digests (
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    seconds REAL NOT NULL,
    digest INTEGER NOT NULL,
    shows_head INTEGER NOT NULL,  -- frames of an empty scene can be equal in different recordings
    PRIMARY KEY (source, seconds, shows_head, digest)
) WITHOUT ROWID;
CREATE INDEX frame_digests_by_digest ON frame_digests (digest) WHERE shows_head;

CREATE INDEX sources_by_path ON sources (json_extract(details, '$.path'));
CREATE INDEX sources_by_sha256 ON sources (json_extract(details, '$.sha256'));
CREATE INDEX sources_by_key_prefix ON sources (substr(key, 1, 16));
CREATE INDEX sources_by_start ON sources (camera, origin);
CREATE INDEX forgotten_sources ON sources (number) WHERE forgotten_s IS NOT NULL;

-- From this second on, the times of a source's deletions omit the recorder's pauses. NULL unless format 1 added it.
ALTER TABLE sources ADD COLUMN pauses_omitted_from_s REAL DEFAULT 0;
