-- Alerts, the watch lists that were edited at run time, and the progress of notifications.

CREATE TABLE alerts (
    id TEXT PRIMARY KEY,  -- sorts in the order in which the alerts were raised
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    watchlist TEXT NOT NULL,
    raised_at REAL NOT NULL,
    score REAL NOT NULL,
    acknowledged_at REAL,
    overturned INTEGER NOT NULL
);
CREATE INDEX alerts_by_track ON alerts (track);
CREATE INDEX unacknowledged_alerts ON alerts (id) WHERE acknowledged_at IS NULL;

CREATE TABLE watchlists (
    name TEXT PRIMARY KEY,
    definition TEXT,  -- JSON; NULL for a list of the configuration file, of which only `paused` is stored
    example_track INTEGER REFERENCES tracks ON DELETE CASCADE,
    paused INTEGER NOT NULL
);
CREATE INDEX watchlists_by_track ON watchlists (example_track);

CREATE TABLE deliveries (
    destination TEXT PRIMARY KEY,  -- a hash, because a URL can hold a secret
    last_alert TEXT NOT NULL  -- the id of the last alert that the destination accepted
);
