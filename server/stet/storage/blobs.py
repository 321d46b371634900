"""Content-addressed storage of file contents."""

from stet.storage.database import StoreError, Transaction, compute_hash

__all__ = [
    "build_reference_query",
    "compute_hash",
    "delete_unreferenced_blobs",
    "load_blob",
    "save_blob",
]


def save_blob(transaction: Transaction, content: bytes) -> str:
    """Store `content` and return its hash. A corrupt copy is replaced."""
    content_hash = compute_hash(content)
    transaction.connection.execute(
        "INSERT INTO blob VALUES (?, ?) ON CONFLICT (hash)"
        " DO UPDATE SET data = excluded.data WHERE data IS NOT excluded.data",
        (content_hash, content),
    )
    return content_hash


def load_blob(transaction: Transaction, content_hash: str) -> bytes:
    """Return the content with `content_hash`. Raises StoreError if it is missing or corrupt."""
    query = "SELECT data FROM blob WHERE hash = ?"
    row = transaction.connection.execute(query, (content_hash,)).fetchone()
    if row is None or not isinstance(row[0], bytes) or compute_hash(row[0]) != content_hash:
        raise StoreError(f"saved content {content_hash[:12]} is missing or damaged")
    return row[0]


def delete_unreferenced_blobs(transaction: Transaction) -> None:
    """Delete the blobs that no foreign key refers to."""
    query = f"DELETE FROM blob WHERE hash NOT IN ({build_reference_query(transaction)})"
    transaction.connection.execute(query)


def build_reference_query(transaction: Transaction, excluded_tables: tuple[str, ...] = ()) -> str:
    """Return SQL that selects the hashes that the tables other than `excluded_tables` refer to."""
    referencing_columns = transaction.connection.execute(
        'SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k'
        " WHERE t.type = 'table' AND k.\"table\" = 'blob'"
    )
    return " UNION ALL ".join(
        f'SELECT "{column}" FROM "{table}" WHERE "{column}" IS NOT NULL'
        for table, column in referencing_columns
        if table not in excluded_tables
    )
