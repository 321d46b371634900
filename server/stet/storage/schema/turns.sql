-- Paths, prompts and ids are BLOBs, since they need not be valid UTF-8. A version of a file is a
-- hash and an st_mode: mode 0 means absent, and a negative mode says why nothing could be saved.

-- Each file as it was last seen. `stamp` condenses its lstat, and is 0 if that proves nothing.
-- For an absent file it holds the number of directories above it that are missing too.
CREATE TABLE IF NOT EXISTS seen (
    path BLOB PRIMARY KEY,
    stamp INTEGER NOT NULL,
    hash TEXT REFERENCES blob (hash),
    mode INTEGER NOT NULL,
    ignored INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS seen_ignored ON seen (path) WHERE ignored;
CREATE INDEX IF NOT EXISTS seen_unprotected ON seen (mode) WHERE mode < 0;

-- Each directory as it was last seen. `stamp` is NULL once it is deleted. `unsaved` counts its
-- ignored entries that are past the limits, and an `oversized` directory is not entered.
CREATE TABLE IF NOT EXISTS directory (
    path BLOB PRIMARY KEY,
    stamp INTEGER,
    mode INTEGER NOT NULL,
    unsaved INTEGER NOT NULL,
    oversized INTEGER NOT NULL
) WITHOUT ROWID;

-- The last snapshot: its time, the last change then, and as JSON its folders and repositories.
CREATE TABLE IF NOT EXISTS snapshot (
    id INTEGER PRIMARY KEY,
    taken_ns INTEGER NOT NULL,
    last_change INTEGER NOT NULL,
    folders TEXT NOT NULL,
    repositories TEXT NOT NULL
);

-- Every change that was seen, in order, whoever made it. The path of a directory ends with "/".
-- `cause` is NULL, 'git', 'rewind' or 'user'. `new_folders` counts the directories that were created
-- with a new file. For a change by git, `git_objects` has the old and the new blob id.
CREATE TABLE IF NOT EXISTS change (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    seen_at REAL NOT NULL,
    path BLOB NOT NULL,
    old_hash TEXT REFERENCES blob (hash),
    old_mode INTEGER NOT NULL,
    new_hash TEXT REFERENCES blob (hash),
    new_mode INTEGER NOT NULL,
    new_folders INTEGER NOT NULL,
    cause TEXT,
    undone_by INTEGER,
    ignored INTEGER NOT NULL DEFAULT 0,
    git_objects TEXT
);
CREATE INDEX IF NOT EXISTS change_by_path ON change (path);

-- `reporters` sums the flags of those who announced the turn. `unprotected` is JSON.
CREATE TABLE IF NOT EXISTS turn (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    session BLOB NOT NULL,
    prompt BLOB NOT NULL,
    reporters INTEGER NOT NULL,
    began REAL NOT NULL,
    ended REAL,
    since INTEGER NOT NULL,
    unprotected TEXT NOT NULL DEFAULT '{}',
    rewound_by INTEGER
);
CREATE INDEX IF NOT EXISTS turn_by_session ON turn (session);
CREATE INDEX IF NOT EXISTS turn_running ON turn (ended) WHERE ended IS NULL;

-- A second id under which a conversation is reported.
CREATE TABLE IF NOT EXISTS session_alias (
    alias BLOB PRIMARY KEY,
    session BLOB NOT NULL
) WITHOUT ROWID;

-- An interval in which a turn may have changed files: the changes with since < id <= until.
-- `call` is NULL for the whole turn, and empty if no call's start was recorded. `path` is NULL for
-- the whole tree. `sources` lists, as JSON, the unsaved files that the call's command names.
-- `transcript` is, as JSON, the path of the agent's transcript and the call's id there. An empty
-- `call` with a `closed` time covers a change that a command made before it was interrupted.
CREATE TABLE IF NOT EXISTS claim (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    call BLOB,
    path BLOB,
    expected TEXT REFERENCES blob (hash),
    opened REAL NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER,
    finished INTEGER NOT NULL DEFAULT 0,
    closed REAL,
    sources TEXT,
    transcript TEXT
);
CREATE INDEX IF NOT EXISTS claim_by_turn ON claim (turn);
CREATE INDEX IF NOT EXISTS claim_with_sources ON claim (since) WHERE sources IS NOT NULL;
CREATE INDEX IF NOT EXISTS claim_open ON claim (turn) WHERE until IS NULL;

-- A rewind, or with `undoes` the undoing of one. It is written down before any file is touched,
-- and is `pending` until the files have been compared with its steps. `turns` is JSON. The parts
-- of one rewind in several worktrees share a `batch`. A `partial` one leaves other files of its
-- turns, and a `reported` one is known to the model.
CREATE TABLE IF NOT EXISTS rewind (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session BLOB,
    turns TEXT NOT NULL,
    undoes INTEGER,
    pending INTEGER NOT NULL DEFAULT 1,
    undone INTEGER NOT NULL DEFAULT 0,
    batch INTEGER NOT NULL DEFAULT 0,
    partial INTEGER NOT NULL DEFAULT 0,
    reported INTEGER NOT NULL DEFAULT 0
);

-- One file of a rewind. `changes` lists, as JSON, the changes that it reverts.
CREATE TABLE IF NOT EXISTS rewind_step (
    rewind INTEGER NOT NULL,
    path BLOB NOT NULL,
    old_hash TEXT REFERENCES blob (hash),
    old_mode INTEGER NOT NULL,
    new_hash TEXT REFERENCES blob (hash),
    new_mode INTEGER NOT NULL,
    new_folders INTEGER NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (rewind, path)
) WITHOUT ROWID;
