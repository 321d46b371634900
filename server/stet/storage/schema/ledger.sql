-- Hashes of what the committed ledger masks. `name` is a kind of hash with an entry's id, or the
-- stand-in for an anchor's hash. Rows are never deleted: an entry may exist on another branch.
CREATE TABLE IF NOT EXISTS private_hash (
    name BLOB NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (name, value)
) WITHOUT ROWID;

-- The latest failure of each command. `record` is JSON, and its texts are masked.
CREATE TABLE IF NOT EXISTS observed_failure (
    command_key TEXT PRIMARY KEY,
    record TEXT NOT NULL,
    expires_at REAL NOT NULL
);
