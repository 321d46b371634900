"""Connections to a workspace's store, and transactions on it."""

import hashlib
import os
import time
from contextvars import ContextVar
from functools import cached_property
lazy import sqlite3
lazy from typing import Self

from stet.directories import get_state_directory
from stet.errors import StetError
lazy from stet.storage.migration import upgrade_schema
lazy from stet.storage.stores import write_store_description

SCHEMA_VERSION = 2
_BUSY_TIMEOUT_SECONDS = 30.0
_MAX_IDLE_WAL_BYTES = 512 * 1024


# If set, the seconds that all later transactions together may still wait for locks.
remaining_lock_seconds: ContextVar[float | None] = ContextVar(
    "remaining_lock_seconds", default=None
)


class StoreError(StetError):
    """The store cannot be opened or written, or is corrupt."""


def compute_hash(content: bytes) -> str:
    """Return the key under which `content` is stored."""
    return hashlib.blake2b(content, digest_size=20).hexdigest()


def get_stores_directory() -> str:
    return os.path.join(get_state_directory(), "workspaces")


class Database:
    """The store of the workspace at `root`. It may be shared between threads.

    Connecting takes longer than most transactions, so one idle connection is kept until `close`.
    """

    def __init__(self, root: str) -> None:
        self.root = root
        # At most one entry: the connection, and the inode of the file that it has open.
        self._idle_connections: list[tuple[sqlite3.Connection, int]] = []

    @cached_property
    def directory(self) -> str:
        return os.path.join(get_stores_directory(), compute_hash(os.fsencode(self.root))[:24])

    @property
    def path(self) -> str:
        return os.path.join(self.directory, "state.db")

    @property
    def is_created(self) -> bool:
        """Lets a reader return an empty result without creating the store."""
        return os.path.exists(self.path)

    def get_write_signature(self) -> object:
        """Return a value that changes when any process writes to the store. Opens nothing."""
        signature = []
        for suffix in ("", "-wal"):
            try:
                status = os.stat(self.path + suffix)
            except OSError:
                continue
            signature.append((status.st_mtime_ns, status.st_size))
        return signature

    def open_transaction(self, *, write: bool = False, durable: bool = False) -> Transaction:
        """Begin a transaction, creating the store if necessary. Do not nest write transactions.

        Every commit survives a crash of the process. A `durable` one also survives a power loss.
        """
        connection = None
        started_at, lock_seconds = time.monotonic(), remaining_lock_seconds.get()
        deadline = started_at + (_BUSY_TIMEOUT_SECONDS if lock_seconds is None else lock_seconds)
        try:
            if not self.is_created:
                self._create_file()
            connection, inode = self._acquire_connection()
            self._prepare_schema(connection, deadline)
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE" if write or durable else "BEGIN")
        except (OSError, sqlite3.Error, StoreError) as error:
            if connection is not None:
                connection.close()
            raise self._convert_error(error) from error
        finally:
            if lock_seconds is not None:
                remaining_lock_seconds.set(deadline - time.monotonic())
        return Transaction(self, connection, inode)

    def close(self) -> None:
        """Close the idle connection. A later transaction opens another."""
        while idle := self._pop_idle_connection():
            self._close_connection(idle[0])

    def __del__(self) -> None:
        self.close()

    def _pop_idle_connection(self) -> tuple[sqlite3.Connection, int] | None:
        try:
            return self._idle_connections.pop()
        except IndexError:
            return None

    def _acquire_connection(self) -> tuple[sqlite3.Connection, int]:
        inode = os.stat(self.path).st_ino
        if idle := self._pop_idle_connection():
            if idle[1] == inode:
                return idle
            idle[0].close()  # `stet purge` has deleted its file
        connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        return connection, inode

    def _release_connection(self, connection: sqlite3.Connection, inode: int) -> None:
        if connection.in_transaction or self._idle_connections:
            self._close_connection(connection)
        else:
            self._idle_connections.append((connection, inode))

    def _close_connection(self, connection: sqlite3.Connection) -> None:
        """Closing the last connection checkpoints the WAL and syncs. A short WAL is left as is."""
        try:
            if os.path.getsize(f"{self.path}-wal") < _MAX_IDLE_WAL_BYTES:
                connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
        except OSError:
            pass
        connection.close()

    def _create_file(self) -> None:
        for directory in (get_state_directory(), get_stores_directory(), self.directory):
            os.makedirs(directory, mode=0o700, exist_ok=True)
        # Not `open`: closing a descriptor would release the locks of other threads on the file.
        sqlite3.connect(self.path).close()
        os.chmod(self.path, 0o600)

    def _prepare_schema(self, connection: sqlite3.Connection, deadline: float) -> None:
        _set_lock_deadline(connection, deadline)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            raise StoreError("it was written by a newer stet; upgrade stet")
        if version < SCHEMA_VERSION:
            write_store_description(self.directory, self.root)
            _set_lock_deadline(connection, deadline)
            upgrade_schema(connection, SCHEMA_VERSION, compute_hash)
        elif not os.path.exists(f"{self.path}-wal"):
            # WAL mode lets readers run beside a writer. It starts with the second transaction,
            # since the first often saves a whole tree, which the WAL would write twice.
            try:
                _set_lock_deadline(connection, deadline)
                connection.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
        _set_lock_deadline(connection, deadline)

    def _convert_error(self, error: BaseException) -> StoreError:
        error_name = getattr(error, "sqlite_errorname", "")
        hint = ""
        if error_name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            hint = "; it is damaged, and `stet purge` starts a new one"
        elif error_name.startswith("SQLITE_IOERR"):
            hint = "; the disk may be full"
        return StoreError(f"cannot use stet's store in {self.directory}: {error}{hint}")


class Transaction:
    """A `with` block on it commits if the block succeeds, and rolls back otherwise."""

    def __init__(self, database: Database, connection: sqlite3.Connection, inode: int) -> None:
        self.root = database.root
        self.connection = connection
        self._database = database
        self._inode = inode

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                self.connection.commit()
            elif isinstance(error, sqlite3.Error):
                raise error
        except sqlite3.Error as sqlite_error:
            raise self._database._convert_error(sqlite_error) from sqlite_error
        finally:
            self._database._release_connection(self.connection, self._inode)

    def create_savepoint(self) -> None:
        self.connection.execute("SAVEPOINT tentative")

    def roll_back_to_savepoint(self) -> None:
        self.connection.execute("ROLLBACK TO tentative")

    def get_used_bytes(self) -> int:
        page_count, free_page_count, page_size = (
            self.connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((page_count - free_page_count) * page_size)


def _set_lock_deadline(connection: sqlite3.Connection, deadline: float) -> None:
    milliseconds = max(0, int((deadline - time.monotonic()) * 1000))
    connection.execute(f"PRAGMA busy_timeout = {milliseconds}")
