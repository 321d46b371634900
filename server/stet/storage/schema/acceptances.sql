-- A finding accepted as intended. Paths and texts are BLOBs, since neither need be valid UTF-8.
-- An id is never reused, so a late request to revoke one cannot revoke another.
CREATE TABLE IF NOT EXISTS accepted_finding (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL,
    accepted_ns INTEGER NOT NULL,
    rule TEXT NOT NULL,
    line INTEGER,
    summary BLOB NOT NULL,
    finding_text BLOB NOT NULL,
    line_above BLOB NOT NULL,
    line_below BLOB NOT NULL,
    lost_lines BLOB NOT NULL,
    missing_lines BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS accepted_finding_by_path ON accepted_finding (path);
