"""One SQLite store per workspace, and all SQL. The tables are declared in `schema/`."""
