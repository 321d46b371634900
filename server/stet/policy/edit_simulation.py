"""Predicts the text that a write, an edit or a patch would leave in each file."""

import os
from functools import cached_property

from stet.check.scope import UncheckedError, read_text
from stet.paths import find_workspace_root, get_relative_path
from stet.policy.cache import compute_key
from stet.policy.models import (
    FileAction,
    InsertAction,
    PatchAction,
    ReplaceAction,
    WriteAction,
    validate_path,
)
from stet.text import BOM
lazy from stet.filetree.gitignore import find_ignored_paths
lazy from stet.git.errors import GitError
lazy from stet.policy.codex_patch import ADD_HEADER, parse_patch
lazy from stet.policy.line_search import find_lines


class FilePreview:
    """A file's text before and after a call.

    `path` is relative to `root`, the file's own workspace, which may differ from the
    conversation's. `new_text` is None if the file is deleted or its text cannot be predicted.
    `unchecked_reason` is set if the file cannot be read as text.
    """

    def __init__(self, conversation_root: str, absolute_path: str) -> None:
        self.real_path = os.path.realpath(absolute_path)
        directory = os.path.dirname(self.real_path)
        default_root = (
            conversation_root if get_relative_path(conversation_root, directory) else None
        )
        self.root = find_workspace_root(directory, default_root)
        self.path = get_relative_path(self.root, self.real_path) or "."
        self.old_text: str | None = None
        self.new_text: str | None = None
        self.is_full_write = False
        self.unchecked_reason = ""

    @cached_property
    def is_secret(self) -> bool:
        """Whether git ignores the file, so that no message to the model may have its content."""
        try:
            return bool(find_ignored_paths(self.root, [self.path]))
        except GitError:
            return True

    @property
    def effect_key(self) -> str:
        """Equal for an edit and for the full write that the agent derives from it."""
        normalized_text = _normalize_line_endings(self.new_text or "").strip(f"{BOM}\n")
        return compute_key(self.real_path, normalized_text)


def simulate_action(conversation_root: str, cwd: str, action: FileAction) -> list[FilePreview]:
    """Preview each file that `action` names. A notebook's new text is not predicted."""
    if isinstance(action, PatchAction):
        return _simulate_patch(conversation_root, cwd, action)
    file = read_file_preview(conversation_root, cwd, action.path)
    match action:
        case WriteAction():
            file.new_text, file.is_full_write = action.content, action.is_full_write
        case ReplaceAction():
            file.new_text = _apply_replacements(file.old_text or "", action)
        case InsertAction() if file.old_text is not None:
            lines = file.old_text.split("\n")
            lines.insert(action.after_line, action.text.removesuffix("\n"))
            file.new_text = "\n".join(lines)
    return [file]


def read_file_preview(conversation_root: str, cwd: str, path: str) -> FilePreview:
    """Return a preview whose `old_text` is the file's current text."""
    absolute_path = os.path.join(cwd, os.path.expanduser(validate_path(path)))
    file = FilePreview(conversation_root, absolute_path)
    try:
        file.old_text = read_text(file.root, file.path)
    except UncheckedError as error:
        file.unchecked_reason = str(error)
    return file


def _has_crlf(text: str) -> bool:
    # Searching for one character is many times faster than searching for two.
    return "\r" in text and "\r\n" in text


def _normalize_line_endings(text: str) -> str:
    return text.replace("\r\n", "\n") if _has_crlf(text) else text


def _apply_replacements(original_text: str, action: ReplaceAction) -> str | None:
    """Return None if a replacement's `old_text` is missing or ambiguous."""
    text = _normalize_line_endings(original_text)
    for replacement in action.replacements:
        old_text = _normalize_line_endings(replacement.old_text)
        new_text = _normalize_line_endings(replacement.new_text)
        parts = text.split(old_text) if old_text else [text]
        match_count = len(parts) - 1
        if match_count == 1 or (match_count > 1 and replacement.replace_all):
            text = new_text.join(parts)
        elif not old_text and not text.strip():
            text = new_text
        elif (
            match_count == 0
            and old_text.strip()
            and (replaced_text := _replace_fuzzy_match(text, old_text, new_text))
        ):
            text = replaced_text
        else:
            return None
    return text.replace("\n", "\r\n") if _has_crlf(original_text) else text


def _replace_fuzzy_match(text: str, old_text: str, new_text: str) -> str | None:
    """Agents' tools tolerate wrong indentation and typographic quotes in `old_text`."""
    lines, old_lines = text.split("\n"), old_text.removesuffix("\n").split("\n")
    if (start_index := find_lines(lines, old_lines)) is None:
        return None
    file_indentation, edit_indentation = (
        line.removesuffix(line.lstrip()) for line in (lines[start_index], old_lines[0])
    )
    lines[start_index : start_index + len(old_lines)] = [
        line and file_indentation + line.removeprefix(edit_indentation)
        for line in new_text.removesuffix("\n").split("\n")
    ]
    return "\n".join(lines)


def _simulate_patch(conversation_root: str, cwd: str, action: PatchAction) -> list[FilePreview]:
    files_by_real_path: dict[str, FilePreview] = {}

    def get_file(path: str) -> FilePreview:
        file = read_file_preview(conversation_root, cwd, path)
        file.new_text = file.old_text
        return files_by_real_path.setdefault(file.real_path, file)

    for section in parse_patch(action.text):
        source = get_file(section.path)
        is_move = section.destination_path != section.path
        destination = get_file(section.destination_path) if is_move else source
        new_text = section.apply_to_text(source.new_text)
        source.new_text = None
        destination.new_text = new_text
        destination.is_full_write |= section.header == ADD_HEADER
        destination.old_text = source.old_text  # A moved file is compared with its own old text.
    return list(files_by_real_path.values())
