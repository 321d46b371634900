"""Rewrites a file action so that it leaves other texts: the inverse of `edit_simulation`."""

import os
from collections.abc import Iterator, Mapping

from stet.diff.lines import compute_hunks
from stet.policy.codex_patch import ADD_HEADER, MOVE_HEADER, PatchSection, parse_patch
from stet.policy.edit_simulation import FilePreview
from stet.policy.models import (
    PatchAction,
    RepairableAction,
    ReplaceAction,
    Replacement,
    ToolCall,
    WriteAction,
)


def rewrite_action(call: ToolCall, texts: Mapping[FilePreview, str]) -> RepairableAction | None:
    """Return an action of the same type that writes `texts`, or None if it cannot express them.

    The caller must simulate the result, because agents normalize and search text in their own ways.
    """
    file, text = next(iter(texts.items()))
    match action := call.action:
        case WriteAction():
            return WriteAction(action.path, text, is_full_write=action.is_full_write)
        case ReplaceAction() if len(action.replacements) == 1:
            replacement = _rewrite_replacement(action.replacements[0], file.old_text or "", text)
            return ReplaceAction(action.path, [replacement]) if replacement else None
        case ReplaceAction() if file.old_text and file.old_text != text:
            return ReplaceAction(action.path, [_build_replacement(file.old_text, text)])
        case PatchAction():
            return _rewrite_patch(action, call.cwd, texts)
    return None


def _rewrite_replacement(replacement: Replacement, old_text: str, text: str) -> Replacement | None:
    """Return None if the repair changes text outside the replaced range, or leaves no change."""
    old_text, text, target = (
        item.replace("\r\n", "\n") for item in (old_text, text, replacement.old_text)
    )
    if not target or old_text.count(target) != 1 or text == old_text:
        return None
    prefix, _, suffix = old_text.partition(target)
    if not text.startswith(prefix) or not text[len(prefix) :].endswith(suffix):
        return None
    new_text = text[len(prefix) : len(text) - len(suffix)]
    return Replacement(replacement.old_text, new_text, replacement.replace_all)


def _build_replacement(old_text: str, text: str) -> Replacement:
    """Return one replacement for all differences: of their lines if unique, else of the file."""
    old_lines, lines = (item.replace("\r\n", "\n").split("\n") for item in (old_text, text))
    whole_file = Replacement("\n".join(old_lines), "\n".join(lines))
    if not (hunks := compute_hunks(old_lines, lines)):
        return whole_file
    start = max(hunks[0][0].start - 1, 0)
    old_span, new_span = (
        "\n".join(item[start : line_range.stop + 1])
        for item, line_range in zip((old_lines, lines), hunks[-1], strict=True)
    )
    is_unique = old_span.strip() and whole_file.old_text.count(old_span) == 1
    return Replacement(old_span, new_span) if is_unique else whole_file


def _rewrite_patch(action: PatchAction, cwd: str, texts: Mapping[FilePreview, str]) -> PatchAction:
    files_by_path = {file.real_path: file for file in texts}
    lines = ["*** Begin Patch"]
    for section in parse_patch(action.text):
        lines.append(f"{section.header} {section.path}")
        if section.destination_path != section.path:
            lines.append(f"{MOVE_HEADER} {section.destination_path}")
        file = files_by_path.get(os.path.realpath(os.path.join(cwd, section.destination_path)))
        lines += _format_body(section, file.old_text, texts[file]) if file else section.body_lines
    return PatchAction("\n".join([*lines, "*** End Patch", ""]))


def _format_body(section: PatchSection, old_text: str | None, text: str) -> Iterator[str]:
    """An update is one hunk with the whole file as its context, so its position is unique."""
    old_lines, lines = (
        item.replace("\r\n", "\n").removesuffix("\n").split("\n") for item in (old_text or "", text)
    )
    if section.header == ADD_HEADER:
        yield from (f"+{line}" for line in lines)
        return
    yield "@@"
    start = 0
    for old_range, new_range in compute_hunks(old_lines, lines):
        yield from (f" {line}" for line in old_lines[start : old_range.start])
        yield from (f"-{old_lines[index]}" for index in old_range)
        yield from (f"+{lines[index]}" for index in new_range)
        start = old_range.stop
    yield from (f" {line}" for line in old_lines[start:])
