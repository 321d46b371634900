"""Reads file contents from git's object database and index."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
lazy from collections.abc import Collection, Sequence

from stet.files import FileTooLargeError, read_regular_file
from stet.git.command import read_config_overrides, run_git, split_nul_fields
from stet.git.errors import GitError
from stet.paths import has_git_directory
from stet.text import MAX_FILE_BYTES, UTF_16_BOMS, decode_file_text, decode_text, is_binary

# A baseline may exceed MAX_FILE_BYTES, since a file that shrank below the limit is still checked.
_MAX_BASELINE_BYTES = 4 * MAX_FILE_BYTES


@dataclass(frozen=True)
class GitVersions:
    """A file's text in HEAD and in the index; None where git has no such text."""

    head_text: str | None = None
    index_text: str | None = None

    @property
    def texts(self) -> list[str]:
        return [text for text in (self.head_text, self.index_text) if text is not None]


def read_blobs(root: str, object_names: Sequence[str]) -> list[bytes | None]:
    """Return the content of each object, named by id or as `REV:PATH`; None if it is no blob."""
    if not object_names:
        return []
    # The batch protocol is line-based, so it cannot request a name that contains a line feed.
    request = "".join("\n" if "\n" in name else f"{name}\n" for name in object_names)
    try:
        output = run_git(root, "cat-file", "--batch", stdin=os.fsencode(request))
    except GitError:
        # Some versions of git exit at the first object that a partial clone may not fetch.
        if not run_git(root, "config", "--get-regexp", r"\.promisor$", success_codes=(0, 1)):
            raise
        return [_read_local_blob(root, name) for name in object_names]
    blobs: list[bytes | None] = []
    offset = 0
    for _ in object_names:
        content_start = output.index(b"\n", offset) + 1
        *header_fields, size = output[offset:content_start].split()
        offset = content_start + int(size) + 1 if size.isdigit() else content_start
        is_blob = size.isdigit() and header_fields[-1] == b"blob"
        blobs.append(output[content_start : offset - 1] if is_blob else None)
    return blobs


def _read_local_blob(root: str, object_name: str) -> bytes | None:
    try:
        return run_git(root, "cat-file", "blob", object_name)
    except GitError:
        return None


def read_blob_texts(root: str, object_names: Collection[str]) -> dict[str, str | None]:
    """Return the `decode_blob` result of each object, by name."""
    names = list(object_names)
    return dict(zip(names, map(decode_blob, read_blobs(root, names)), strict=True))


def decode_blob(blob: bytes | None) -> str | None:
    """Decode `blob` for use as a baseline; None if it is missing, binary or too large."""
    if blob is None or len(blob) > _MAX_BASELINE_BYTES:
        return None
    return decode_file_text(blob) if blob.startswith(UTF_16_BOMS) or not is_binary(blob) else None


def read_git_versions(root: str, path: str) -> GitVersions:
    """Return the texts of `path` in HEAD and in the index. A git failure yields neither."""
    if not has_git_directory(root):
        return GitVersions()
    try:
        if find_filter_names(root, [path]):
            return read_filtered_versions(root, path, f"HEAD:{path}", f":0:{path}")
        return GitVersions(*map(decode_blob, read_blobs(root, [f"HEAD:{path}", f":0:{path}"])))
    except GitError:
        return GitVersions()


def find_filter_names(root: str, paths: Collection[str]) -> dict[str, str]:
    """Map each of `paths` that git stores through a filter, such as LFS, to the filter's name."""
    if not paths:
        return {}
    stdin = os.fsencode("".join(f"{path}\0" for path in paths))
    fields = split_nul_fields(run_git(root, "check-attr", "-z", "--stdin", "filter", stdin=stdin))
    return {
        path: name
        for path, name in zip(fields[::3], fields[2::3], strict=True)
        if name not in ("unspecified", "unset", "set")
    }


def read_filtered_versions(
    root: str, path: str, head_object: str, index_object: str
) -> GitVersions:
    """Return the texts of two objects as a checkout would write them to `path`.

    A filter that the repository configures is not run, so its stored form has to stand in. That
    form is dropped if it shares no line with the file, as an encoded text or a pointer does.
    """
    texts = [_read_checkout_text(root, path, name) for name in (head_object, index_object)]
    prefix, overrides = (
        f"filter.{find_filter_names(root, [path])[path]}",
        read_config_overrides(root),
    )
    if "" in (overrides.get(f"{prefix}.smudge"), overrides.get(f"{prefix}.process")):
        with suppress(OSError, FileTooLargeError):
            content = read_regular_file(os.path.join(root, path), MAX_FILE_BYTES) or b""
            if lines := set(map(str.strip, decode_text(content).splitlines())) - {""}:
                texts = [
                    None if lines.isdisjoint(map(str.strip, (text or "").splitlines())) else text
                    for text in texts
                ]
    return GitVersions(*texts)


def _read_checkout_text(root: str, path: str, object_name: str) -> str | None:
    try:
        return decode_blob(run_git(root, "cat-file", "--filters", f"--path={path}", object_name))
    except GitError:
        return None  # The object does not exist, or the filter failed.


def read_index_mtime_ns(root: str, path: str) -> int:
    """Return the mtime that the index records for `path`, or 0 if it records none.

    That is when the file on disk received the text that the index holds.
    """
    output = run_git(root, "ls-files", "--debug", "--", path)
    match = re.search(rb"\n +mtime: (\d+):(\d+)\n", output)
    return int(match[1]) * 10**9 + int(match[2]) if match else 0


def apply_checkout_filters(root: str, path: str, text: str) -> str:
    """Convert the HEAD or index text of `path` as a checkout would, such as under `autocrlf`.

    Any other `text` is returned unchanged.
    """
    versions = read_git_versions(root, path)
    for revision, git_text in (("HEAD", versions.head_text), (":0", versions.index_text)):
        if git_text == text:
            content = run_git(root, "cat-file", "--filters", f"{revision}:{path}")
            return decode_file_text(content) or text
    return text
