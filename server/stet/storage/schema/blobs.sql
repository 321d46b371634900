-- Saved content, once each. A blob lives while any column that REFERENCES blob (hash) names it.
CREATE TABLE IF NOT EXISTS blob (
    hash TEXT PRIMARY KEY,
    data BLOB NOT NULL
);
