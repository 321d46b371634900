import itertools
import subprocess
import sys
from contextlib import closing

import pytest

from stet.storage.blobs import compute_hash, delete_unreferenced_blobs, load_blob, save_blob
from stet.storage.database import SCHEMA_VERSION, Database, StoreError
from tests.released.conftest import install_released_store

WRITER = """
import sys
from stet.storage.blobs import load_blob, save_blob
from stet.storage.database import Database
database = Database(sys.argv[1])
for number in range(25):
    with database.open_transaction(write=True) as transaction:
        content_hash = save_blob(transaction, f"{sys.argv[2]} {number}".encode() * 2000)
    database.close()
    with database.open_transaction() as transaction:
        load_blob(transaction, content_hash)
"""


@pytest.fixture
def database(repo):
    with closing(Database(str(repo.root))) as database:
        yield database


@pytest.mark.parametrize("is_migrated", [False, True])
def test_concurrent_processes_create_and_write_one_store(database, repo, is_migrated):
    if is_migrated:
        install_released_store(repo)
    command = [sys.executable, "-c", WRITER, database.root]
    writers = [subprocess.Popen([*command, str(index)]) for index in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    with database.open_transaction() as transaction:
        for index, number in itertools.product(range(8), range(25)):
            content = f"{index} {number}".encode() * 2000
            assert load_blob(transaction, compute_hash(content)) == content
        blob_count = transaction.connection.execute("SELECT count(*) FROM blob").fetchone()[0]
    assert blob_count > 200 if is_migrated else blob_count == 200


def test_failed_transaction_is_rolled_back(database):
    with pytest.raises(KeyError), database.open_transaction(write=True) as transaction:
        content_hash = save_blob(transaction, b"lost")
        raise KeyError
    with pytest.raises(StoreError, match="missing"), database.open_transaction() as transaction:
        load_blob(transaction, content_hash)


def test_blob_referenced_by_any_table_is_kept(database):
    with database.open_transaction(write=True) as transaction:
        connection = transaction.connection
        connection.execute("CREATE TABLE note (text TEXT REFERENCES blob (hash))")
        kept_hash = save_blob(transaction, b"kept")
        save_blob(transaction, b"unreferenced")
        connection.execute("INSERT INTO note VALUES (?), (NULL)", (kept_hash,))
        delete_unreferenced_blobs(transaction)
        assert connection.execute("SELECT hash FROM blob").fetchall() == [(kept_hash,)]


def test_store_with_newer_schema_is_rejected(database):
    with database.open_transaction(write=True) as transaction:
        transaction.connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    with pytest.raises(StoreError, match="newer stet"):
        database.open_transaction()


def test_corrupt_store_error_suggests_purge(database):
    with database.open_transaction():
        pass
    database.close()
    with open(database.path, "r+b") as file:
        file.write(b"not a database at all")
    with pytest.raises(StoreError, match="stet purge"):
        database.open_transaction()


def test_idle_connection_is_reused_until_store_is_purged(database, repo):
    with database.open_transaction(write=True) as first:
        old_hash = save_blob(first, b"old")
    with database.open_transaction() as second:
        assert second.connection is first.connection
    repo.run_stet("purge")
    with database.open_transaction(write=True) as transaction:
        new_hash = save_blob(transaction, b"new")
    database.close()
    with database.open_transaction() as transaction:
        assert load_blob(transaction, new_hash) == b"new"
        with pytest.raises(StoreError):
            load_blob(transaction, old_hash)
