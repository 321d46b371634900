-- The content of each file as an agent last read or wrote it. `reader` is a hash of the session id
-- and the agent id. Rows are deleted after a week.
CREATE TABLE IF NOT EXISTS seen_file (
    reader TEXT NOT NULL,
    path BLOB NOT NULL,
    hash TEXT NOT NULL REFERENCES blob (hash),
    at REAL NOT NULL,
    PRIMARY KEY (reader, path)
) WITHOUT ROWID;
