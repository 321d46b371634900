"""Tracks the version of each file that an agent last saw, and the files that its turn deleted.

A whole-file write is compared with the first for `stale-overwrite`, and with the second if the
file no longer exists.
"""

import os
lazy import glob
lazy from collections.abc import Iterable, Iterator, Mapping

from stet.errors import StetError
from stet.files import read_regular_file
from stet.policy.cache import compute_key
from stet.policy.models import CallStatus, ReadAction, ShellAction, validate_path
from stet.text import LARGE_FILE_BYTES, decode_file_text, encode_text
lazy from stet.policy.context import CallContext, OutcomeContext, RequestContext
lazy from stet.shell.commands import list_commands
lazy from stet.storage.seen_files import delete_seen_contents, get_seen_content, set_seen_content

_READING_PROGRAMS = frozenset(
    "awk bat cat gc get-content head jq less more nl sed tac tail type yq".split()
)
_READING_GIT_SUBCOMMANDS = ("blame", "diff")
_MAX_RECORDED_FILES = 200  # per call; the versions of further files become unknown


def load_seen_text(context: RequestContext, real_path: str) -> str | None:
    """Return the text that the agent last read or wrote, or None if that is unknown."""
    return _load_text(context, _get_reader_key(context), real_path)


def load_deleted_text(context: RequestContext, real_path: str) -> str | None:
    """Return the text of a file that the current turn deleted, or None."""
    return _load_text(context, _get_deletion_key(context), real_path)


def record_read(context: OutcomeContext) -> None:
    action = context.call.action
    if isinstance(action, ReadAction) and context.outcome.status is not CallStatus.FAILED:
        path = os.path.join(context.call.cwd, os.path.expanduser(validate_path(action.path)))
        _record_seen_files(context, [os.path.realpath(path)])


def record_written_files(context: OutcomeContext) -> None:
    if context.outcome.status is not CallStatus.FAILED:
        _record_seen_files(context, [file.real_path for file in context.written_files])


def record_command_files(context: OutcomeContext) -> None:
    """Record the files that a command printed, changed or deleted."""
    root, changes = context.workspace.root, context.recorded_changes or []
    paths = [os.path.join(root, change.path) for change in changes]
    if isinstance(action := context.call.action, ShellAction):
        paths = [*_iterate_read_paths(action, context.start_directory), *paths]
    _record_seen_files(context, paths)
    new_contents = {change.new_content for change in changes}  # A moved file is not deleted.
    _record_deletions(
        context,
        {
            os.path.join(root, change.path): change.old_content
            for change in changes
            if change.new_content is None and change.old_content not in new_contents
        },
    )


def record_patch_deletions(context: CallContext) -> None:
    files = context.file_previews
    retained_texts = {file.old_text for file in files if file.new_text is not None}
    _record_deletions(
        context,
        {
            file.real_path: encode_text(file.old_text)
            for file in files
            if file.old_text and file.old_text not in retained_texts
        },
    )


def clear_deletions(context: RequestContext) -> None:
    """In a later turn, a file with the name of a deleted one is a new file."""
    with context.workspace.database.open_transaction(write=True) as transaction:
        delete_seen_contents(transaction, _get_deletion_key(context))


def _record_seen_files(context: RequestContext, real_paths: Iterable[str]) -> None:
    """Record the current content of those `real_paths` that are in the workspace."""
    prefix = os.path.join(context.workspace.root, "")
    paths = [path for path in dict.fromkeys(real_paths) if path.startswith(prefix)]
    contents = dict.fromkeys(paths) | {
        path: _read_content(path) for path in paths[:_MAX_RECORDED_FILES]
    }
    _save_contents(context, _get_reader_key(context), contents)


def _record_deletions(context: RequestContext, contents: Mapping[str, bytes | None]) -> None:
    _save_contents(
        context, _get_deletion_key(context), dict(list(contents.items())[:_MAX_RECORDED_FILES])
    )


def _save_contents(context: RequestContext, key: str, contents: Mapping[str, bytes | None]) -> None:
    if contents:
        with context.workspace.database.open_transaction(write=True) as transaction:
            for path, content in contents.items():
                set_seen_content(transaction, key, path, content)


def _read_content(real_path: str) -> bytes | None:
    """Return None for a file that is missing, unreadable, large or binary."""
    try:
        content = read_regular_file(real_path, LARGE_FILE_BYTES)
    except OSError, StetError:
        return None
    return content if content and decode_file_text(content) is not None else None


def _load_text(context: RequestContext, key: str, real_path: str) -> str | None:
    if not context.workspace.database.is_created:
        return None
    try:
        with context.workspace.database.open_transaction() as transaction:
            content = get_seen_content(transaction, key, real_path)
    except StetError:
        return None  # A store that cannot be read must not prevent the other rules.
    return None if content is None else decode_file_text(content)


def _iterate_read_paths(action: ShellAction, directory: str) -> Iterator[str]:
    """Yield the files that the command line prints. A search such as `grep` shows too little."""
    line = action.command.lower()
    if not any(name in line for name in (*_READING_PROGRAMS, *_READING_GIT_SUBCOMMANDS)):
        return
    for command in list_commands(
        action.command, directory, "powershell" if action.is_powershell else "bash"
    ):
        program = command.program.lower()
        is_git_reader = program == "git" and any(
            word in _READING_GIT_SUBCOMMANDS for word in command.words
        )
        if program not in _READING_PROGRAMS and not is_git_reader:
            continue
        for word in command.words[1:]:
            path = os.path.join(
                command.directory or directory, os.path.expanduser(word.lstrip("<"))
            )
            if os.path.isfile(path):
                yield os.path.realpath(path)
            elif "*" in word or "?" in word:
                yield from map(os.path.realpath, glob.iglob(path))


def _get_reader_key(context: RequestContext) -> str:
    return compute_key(context.conversation.session_id, context.conversation.agent_id)


def _get_deletion_key(context: RequestContext) -> str:
    """Subagents share the deletions of their parent's turn."""
    return compute_key(context.conversation.session_id)
