"""Upgrading the released store to the present version."""

import itertools
import os
import random
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from operator import methodcaller
from unittest.mock import patch

import pytest

from stet.storage.database import SCHEMA_VERSION, Database
from tests.released.conftest import install_released_store
from tests.samples import DAMAGED, ORIGINAL, build_function
from tests.support import run_with_full_disk
from tests.turns.hooked_agent import map_version_ids

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def run_query(database, query):
    with closing(sqlite3.connect(database.path)) as connection:
        return connection.execute(query).fetchall()


def open_store(database):
    with closing(database), database.open_transaction():
        pass


def build_killer(kill_index):
    """Return a callback that kills the process at its call number `kill_index`."""
    indexes = itertools.count()
    return lambda *_: next(indexes) == kill_index and os.kill(os.getpid(), signal.SIGKILL)


def test_migration_makes_every_stored_content_a_version(released_project):
    database = Database(str(released_project.root))
    old_contents = run_query(
        database,
        "SELECT path, data FROM last_good UNION SELECT path, data FROM blob JOIN ("
        " SELECT path, hash FROM seen UNION SELECT path, old_hash FROM change"
        " UNION SELECT path, new_hash FROM change UNION SELECT path, before FROM restored"
        " UNION SELECT path, after FROM restored) USING (hash)",
    )
    for path, content in old_contents:
        assert content in map_version_ids(released_project, path.decode())
    assert (ORIGINAL + build_function("extra")).encode() in map_version_ids(
        released_project, "watched.py"
    )
    assert DAMAGED.encode() in map_version_ids(released_project, "repaired.py")
    assert list(map_version_ids(released_project, "app.py"))[-1] == ORIGINAL.encode()


def test_migrated_store_has_schema_of_new_store(released_project, tmp_path):
    databases = Database(str(released_project.root)), Database(str(tmp_path))
    with ThreadPoolExecutor() as executor:  # Concurrent processes upgrade it once.
        list(executor.map(open_store, [Database(item.root) for item in databases * 3]))
    query = (
        "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
        " ORDER BY 1, 2"
    )
    assert run_query(databases[0], query) == run_query(databases[1], query)


def read_migrated_rows(database):
    """Complete the migration, check the store's integrity, and return what it holds."""
    open_store(database)
    assert run_query(database, "PRAGMA integrity_check") == [("ok",)]
    queries = "path, hash FROM version", "* FROM blob", "* FROM turn", "* FROM change"
    return [run_query(database, f"SELECT {query}") for query in queries]


def run_migration(project, configure_connection):
    install_released_store(project)
    connect = sqlite3.connect

    def connect_and_configure(*arguments, **options):
        configure_connection(connection := connect(*arguments, **options))
        return connection

    with patch.object(sqlite3, "connect", connect_and_configure):
        open_store(Database(str(project.root)))


def is_migration_killed(project, configure_connection):
    """Run the migration in a child process."""
    if not (child_pid := os.fork()):
        try:
            run_migration(project, configure_connection)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child_pid, 0)[1])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_migration_killed_at_any_statement_loses_nothing(plain_project):
    database, statements = Database(str(plain_project.root)), []
    run_migration(plain_project, methodcaller("set_trace_callback", statements.append))
    expected_rows = read_migrated_rows(database)
    commit_index = statements.index("COMMIT")
    for kill_index in {*range(0, commit_index, 7), *range(commit_index - 6, commit_index + 2)}:
        killer = methodcaller("set_trace_callback", build_killer(kill_index))
        assert is_migration_killed(plain_project, killer)
        expected_version = 1 if kill_index <= commit_index else SCHEMA_VERSION
        assert run_query(database, "PRAGMA user_version") == [(expected_version,)]
        assert read_migrated_rows(database) == expected_rows


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_migration_killed_at_random_instruction_or_written_byte_loses_nothing(plain_project):
    """Past the file size limit, SIGXFSZ kills the process in the middle of the commit."""
    resource = pytest.importorskip("resource", reason="needs file size limits")
    database, instructions = Database(str(plain_project.root)), []
    run_migration(
        plain_project, methodcaller("set_progress_handler", lambda: instructions.append(None), 1)
    )
    written_bytes = os.path.getsize(f"{database.path}-wal")
    expected_rows = read_migrated_rows(database)
    rng = random.Random(0)

    def limit_file_size(max_bytes, _connection):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))

    for _ in range(10):
        killer = build_killer(rng.randrange(len(instructions)))
        for configure_connection in (
            methodcaller("set_progress_handler", killer, 1),
            partial(limit_file_size, rng.randrange(written_bytes)),
        ):
            assert is_migration_killed(plain_project, configure_connection)
            assert read_migrated_rows(database) == expected_rows


@pytest.mark.parametrize("max_bytes", [10, 60_000])
def test_migration_without_disk_space_keeps_released_store(plain_project, max_bytes):
    database = Database(str(plain_project.root))
    install_released_store(plain_project)
    expected_rows = read_migrated_rows(database)
    install_released_store(plain_project)
    result = run_with_full_disk(plain_project, max_bytes, "turn", "list")
    assert (result.returncode, result.stderr[:12]) == (2, "stet: cannot")
    assert run_query(database, "PRAGMA user_version") == [(1,)]
    assert read_migrated_rows(database) == expected_rows
