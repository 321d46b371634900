"""Reads edits from git histories."""

import subprocess
from contextlib import contextmanager

from bench.harness import run
from stet.text import decode_text, is_binary

_MAX_BLOB_BYTES = 500_000
_AGENT_TRAILER = r"co-authored-by: *(claude|codex|cursor|copilot)|generated with \[?claude"


@contextmanager
def open_blob_reader(repository):
    """Yield a function from a blob id to its text, or to None if it is missing, binary or large."""
    command = ["git", "-C", repository, "cat-file", "--batch"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def read_blob(blob_id):
            process.stdin.write(f"{blob_id}\n".encode())
            process.stdin.flush()
            _, *type_and_size = process.stdout.readline().split()
            if len(type_and_size) < 2:
                return None
            content = process.stdout.read(int(type_and_size[1]) + 1)[:-1]
            if is_binary(content) or len(content) > _MAX_BLOB_BYTES:
                return None
            return decode_text(content)

        yield read_blob


def read_ordinary_edits(repository, limit):
    """Yield (path, old text, new text), newest first, from before models wrote code (2023)."""
    return _read_edits(repository, limit, "--before=2023-01-01")


def read_agent_edits(repository, limit):
    """Like `read_ordinary_edits`, from the commits whose message credits a coding agent."""
    return _read_edits(repository, limit, "-i", "-E", f"--grep={_AGENT_TRAILER}")


def _read_edits(repository, limit, *selection):
    options = "--no-merges --no-renames --raw --no-abbrev --format= --diff-filter=AM"
    log = run(["git", "-C", repository, "log", *selection, *options.split(), f"-{limit}"])
    with open_blob_reader(repository) as read_blob:
        for record in list(filter(None, decode_text(log).split("\n")))[:limit]:
            fields, path = record.split("\t", 1)
            _, _, old_id, new_id, status = fields.split()
            old_text, new_text = read_blob(old_id), read_blob(new_id)
            if new_text is not None and (old_text is not None or status == "A"):
                yield path, old_text, new_text
