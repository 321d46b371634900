"""A copy-on-write view of the file system. It reads the disk and never writes to it."""

import os
import stat
from dataclasses import dataclass, field, replace
from pathlib import PurePath
lazy from collections.abc import Callable, Iterator

from stet.files import FileTooLargeError, read_regular_file
from stet.simulation.content import MAX_TEXT_LENGTH, UNKNOWN, Content
from stet.text import decode_text


def is_within(path: str, directory: str) -> bool:
    """Whether the normalized `path` is `directory` or lies below it."""
    return path == directory or path.startswith(os.path.join(directory, ""))


@dataclass(eq=False)
class Entry:
    """A file or directory: the one that `disk_path` named before the line, or else a new one.

    `children` has the entries that were looked up or changed, and None for a deleted one.
    """

    disk_path: str | None = None
    content: Content = field(default_factory=Content)
    mode: int = stat.S_IFREG
    children: dict[str, Entry | None] = field(default_factory=dict)

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self.mode)

    def get_child(self, name: str) -> Entry | None:
        if name not in self.children and self.disk_path is not None and self.is_directory:
            path = os.path.join(self.disk_path, name)
            try:
                self.children[name] = Entry(path, mode=os.lstat(path).st_mode)
            except OSError, ValueError:
                return None
        return self.children.get(name)

    def list_names(self) -> list[str]:
        try:
            disk_names = os.listdir(self.disk_path) if self.disk_path else []
        except OSError:
            disk_names = []
        return [name for name in sorted({*disk_names, *self.children}) if self.get_child(name)]

    def copy_tree(self) -> Entry:
        children = {name: child and child.copy_tree() for name, child in self.children.items()}
        return replace(self, children=children)

    def read_content(self) -> Content:
        """A directory's content is what an archive of it holds."""
        if self.disk_path is None and not self.is_directory:
            return self.content
        if self.disk_path is None:
            children = filter(None, self.children.values())
            return Content(copies=frozenset().union(*(c.read_content().copies for c in children)))
        try:
            data = read_regular_file(self.disk_path, MAX_TEXT_LENGTH)
        except OSError, FileTooLargeError:
            data = None
        return Content(UNKNOWN if data is None else decode_text(data), frozenset({self.disk_path}))

    def read_status(self) -> os.stat_result | None:
        """Return the lstat result of an entry that exists on disk."""
        try:
            return os.lstat(self.disk_path) if self.disk_path else None
        except OSError:
            return None


class FileSystem:
    """Paths are results of `resolve_path`. `displaced_paths` were deleted, moved or overwritten."""

    def __init__(self, check_deadline: Callable[[], None]) -> None:
        self.root = Entry("", mode=stat.S_IFDIR)  # Its children are "/" or the drives.
        self.displaced_paths: dict[str, None] = {}
        self.changed_paths: dict[str, None] = {}
        self._check_deadline = check_deadline

    def resolve_path(self, directory: str, operand: str, *, follow: bool = False) -> str | None:
        """Return the absolute path of `operand`, or None if it is unknown or invalid.

        A symbolic link in the last component is followed if `follow`, or after a trailing slash.
        """
        path = os.path.join(directory, operand)
        try:
            if not operand or b"\0" in os.fsencode(path):
                return None
            parent, name = os.path.split(path)
            if name in ("", ".", ".."):
                return os.path.realpath(path)
            path = os.path.join(os.path.realpath(parent), name)
            entry = self.get_entry(path) if follow else None
            return os.path.realpath(path) if entry and entry.is_symlink else path
        except OSError, ValueError:
            return None

    def get_entry(self, path: str | None) -> Entry | None:
        self._check_deadline()
        entry = self.root if path else None
        for name in PurePath(path or "").parts:
            entry = entry and entry.get_child(name)
        return entry

    def set_entry(self, path: str, entry: Entry | None) -> bool:
        """Replace or, with None, delete `path`. Return False if its directory does not exist."""
        parent_path, name = os.path.split(path)
        parent = self.get_entry(parent_path) if name else self.root
        if not parent or not parent.is_directory:
            return False
        previous_entry = parent.get_child(name or path)
        if previous_entry and previous_entry.disk_path:
            self.displaced_paths[previous_entry.disk_path] = None
        parent.children[name or path] = entry
        self.changed_paths[path] = None
        return True

    def write_file(self, path: str, content: Content) -> bool:
        """Writing to a device or a FIFO succeeds and changes nothing."""
        entry = self.get_entry(path)
        if entry and not entry.is_file:
            return not entry.is_directory
        return self.set_entry(path, Entry(content=content))

    def create_directories(self, path: str) -> None:
        for ancestor in [*map(str, reversed(PurePath(path).parents)), path]:
            if not self.get_entry(ancestor):
                self.set_entry(ancestor, Entry(mode=stat.S_IFDIR))

    def iterate_files(self, path: str) -> Iterator[str]:
        """Yield `path` if it is a file, or else the files below it."""
        if (entry := self.get_entry(path)) and entry.is_directory:
            for name in entry.list_names():
                yield from self.iterate_files(os.path.join(path, name))
        elif entry:
            yield path
