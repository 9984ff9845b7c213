CREATE TABLE cases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL,
    spacer BLOB NOT NULL DEFAULT (zeroblob(1024)),
    note TEXT NOT NULL DEFAULT ''
);

CREATE TABLE case_tracks (
    case_number INTEGER NOT NULL REFERENCES cases ON DELETE CASCADE,
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    added_at REAL NOT NULL,
    spacer BLOB NOT NULL DEFAULT (zeroblob(1024)),
    note TEXT NOT NULL DEFAULT '',
    UNIQUE (case_number, track)
);
CREATE INDEX case_tracks_by_track ON case_tracks (track);
