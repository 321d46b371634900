-- Keys are hashes. Rows are deleted after a week. The `door` columns name an interceptor.

-- The decision for each attempt at a call with a violation, by conversation and interceptor.
CREATE TABLE IF NOT EXISTS gate_answer (
    call TEXT NOT NULL,
    attempt TEXT NOT NULL,
    kind TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS gate_answer_by_call ON gate_answer (call);

-- Approvals. `effect` identifies a call in the same way for every interceptor.
CREATE TABLE IF NOT EXISTS gate_passage (
    effect TEXT NOT NULL,
    door TEXT NOT NULL,
    session TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (effect, door)
) WITHOUT ROWID;

-- A cache for values that a later event needs, such as a command's directory or a file's old text.
CREATE TABLE IF NOT EXISTS gate_memo (
    key TEXT PRIMARY KEY,
    memo BLOB NOT NULL,
    at REAL NOT NULL
);
