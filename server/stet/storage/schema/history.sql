-- Every version of a file that stet has seen. `path` is absolute for a file outside the workspace.
-- The file had this content from `recorded_ns` until at least `seen_ns`. `baseline_ns` is when the
-- guard last chose it as the baseline. A `mode` without permission bits means that they are unknown.
CREATE TABLE IF NOT EXISTS version (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL,
    hash TEXT NOT NULL REFERENCES blob (hash),
    mode INTEGER NOT NULL,
    source TEXT NOT NULL,
    turn INTEGER,
    recorded_ns INTEGER NOT NULL,
    seen_ns INTEGER NOT NULL,
    baseline_ns INTEGER
);
CREATE INDEX IF NOT EXISTS version_by_path ON version (path);

-- What each `stet restore` overwrote and what it wrote, for `--undo`. A file that an undo had to
-- skip is `tried`, and not `undone`.
CREATE TABLE IF NOT EXISTS restore_step (
    run INTEGER NOT NULL,
    path BLOB NOT NULL,
    old_hash TEXT REFERENCES blob (hash),
    old_mode INTEGER NOT NULL,
    new_hash TEXT REFERENCES blob (hash),
    new_mode INTEGER NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0,
    tried INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, path)
);
