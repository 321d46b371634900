"""Parses Codex's patch format, and applies a patch as Codex does.

Codex sends every edit as a patch, so this module is on the hook path and uses plain classes.
"""

from stet.policy.line_search import find_lines

ADD_HEADER = "*** Add File:"
_DELETE_HEADER = "*** Delete File:"
_UPDATE_HEADER = "*** Update File:"
_FILE_HEADERS = (ADD_HEADER, _DELETE_HEADER, _UPDATE_HEADER)
MOVE_HEADER = "*** Move to:"


class PatchSection:
    """The part of a patch that concerns one file. `header` is one of `_FILE_HEADERS`."""

    def __init__(self, header: str, path: str) -> None:
        self.header = header
        self.path = path
        self.destination_path = path
        self.body_lines: list[str] = []

    def apply_to_text(self, old_text: str | None) -> str | None:
        """Return the new text, or None if the file is deleted or a hunk does not match."""
        if self.header == ADD_HEADER:
            return "".join(f"{line[1:]}\n" for line in self.body_lines if line.startswith("+"))
        if self.header == _DELETE_HEADER or old_text is None:
            return None
        new_text = _apply_hunks(old_text.replace("\r\n", "\n"), _parse_hunks(self.body_lines))
        return new_text.replace("\n", "\r\n") if new_text and "\r\n" in old_text else new_text


class _PatchHunk:
    def __init__(self, heading: str) -> None:
        self.heading = heading
        self.old_lines: list[str] = []
        # An integer is the index of a context line in `old_lines`. The file's version of it stays.
        self.new_lines: list[str | int] = []
        self.is_at_end_of_file = False


def parse_patch(patch_text: str) -> list[PatchSection]:
    """Parse without validating: a patch that Codex rejects as malformed changes no file."""
    sections: list[PatchSection] = []
    for line in patch_text.replace("\r\n", "\n").split("\n"):
        # Within an update, an indented header is a context line.
        is_in_update = bool(sections) and sections[-1].header == _UPDATE_HEADER
        stripped_line = line.rstrip() if is_in_update else line.strip()
        if header := next(filter(stripped_line.startswith, _FILE_HEADERS), None):
            sections.append(PatchSection(header, stripped_line.removeprefix(header).strip()))
        elif stripped_line == "*** End Patch":
            break
        elif sections and stripped_line.startswith(MOVE_HEADER):
            sections[-1].destination_path = stripped_line.removeprefix(MOVE_HEADER).strip()
        elif sections:
            sections[-1].body_lines.append(line)
    return sections


def _parse_hunks(body_lines: list[str]) -> list[_PatchHunk]:
    hunks = [_PatchHunk("")]
    for line in body_lines:
        hunk = hunks[-1]
        if line.startswith("@@"):
            hunks.append(_PatchHunk(line[3:]))
        elif line.rstrip() == "*** End of File":
            hunk.is_at_end_of_file = True
        elif line.startswith("+"):
            hunk.new_lines.append(line[1:])
        elif line.startswith("-"):
            hunk.old_lines.append(line[1:])
        elif line or hunk.old_lines or hunk.new_lines:
            hunk.new_lines.append(len(hunk.old_lines))
            hunk.old_lines.append(line[1:])
    return hunks


def _apply_hunks(text: str, hunks: list[_PatchHunk]) -> str | None:
    lines = text.removesuffix("\n").split("\n") if text else []
    output_lines: list[str] = []
    appended_lines: list[str] = []
    copied_count = search_index = 0
    for hunk in hunks:
        if hunk.heading.strip():
            if (heading_index := find_lines(lines, [hunk.heading], search_index)) is None:
                return None
            search_index = heading_index + 1
        if not hunk.old_lines:
            appended_lines += map(str, hunk.new_lines)
            continue
        if (start_index := _locate_hunk(lines, hunk, search_index)) is None:
            return None
        output_lines += lines[copied_count:start_index]
        output_lines += [
            line if isinstance(line, str) else lines[start_index + line] for line in hunk.new_lines
        ]
        copied_count = search_index = start_index + len(hunk.old_lines)
    return "".join(f"{line}\n" for line in (*output_lines, *lines[copied_count:], *appended_lines))


def _locate_hunk(lines: list[str], hunk: _PatchHunk, search_index: int) -> int | None:
    """Return the index in `lines` at which `hunk` applies.

    Trailing blank lines may represent the end of the file. If they prevent a match, they are
    removed from `hunk`.
    """
    while True:
        minimum_index = len(lines) - len(hunk.old_lines) if hunk.is_at_end_of_file else 0
        start_index = find_lines(lines, hunk.old_lines, max(search_index, minimum_index))
        if start_index is not None or len(hunk.old_lines) < 2 or hunk.old_lines[-1]:
            return start_index
        while len(hunk.old_lines) > 1 and not hunk.old_lines[-1]:
            hunk.old_lines.pop()
        hunk.new_lines = [
            line for line in hunk.new_lines if isinstance(line, str) or line < len(hunk.old_lines)
        ]
