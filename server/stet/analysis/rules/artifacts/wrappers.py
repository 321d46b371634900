"""Text around a file's content: tool-call tags, Markdown fences and a chat's introduction."""

import re
from functools import lru_cache
from itertools import takewhile
lazy from collections.abc import Iterator

from stet.analysis.prefilters import CHAT_PREFIXES, TOOL_TAG_NAMES
from stet.analysis.rules.changed_lines import build_lines_edit, get_content_span, is_sample_path
lazy from stet.analysis.models import Finding
lazy from stet.analysis.rules.artifacts.scan import ArtifactScan
lazy from stet.diff.edits import TextEdit

_TAG_NAME = rf"(?:\w+:|｜\w+｜)?(?:{'|'.join(TOOL_TAG_NAMES)})"
_CONTROL_TOKEN = r"<[|｜][\w▁ ]+[|｜]>|<line_count>\d+</line_count>|EOF\s*< /dev/null"
_END_TAG_LINE = rf"(.*?)(</({_TAG_NAME})>|\]\]>|{_CONTROL_TOKEN})(?!\2)(?:<.*>)?"
_INJECTED_BLOCKS = (
    r"(?s)\A\s*(<think>.*?</think>)[ \r]*\n",
    r"(?s)\n(<system-reminder>(?:(?!<system-reminder>).)*</system-reminder>)\s*\Z",
)
_TAG_SUMMARY = "This line has the markup of a tool call."
_HEREDOC_END = r"'?(?:EOF|EOL)'?"
_OPENING_TAG = rf"<(?:{_TAG_NAME}|path)\b.*>|<!\[CDATA\["
_FENCE = r'`{3,} ?(?:[\w+#.:/-]+(?: [\w./-]+| \w+="[^"]*")?)?'
_SENTENCES = r"[A-Z][\w'’]*[!,]? [^;{}=]*[.:!]"
_FILE_NAME = r"(?:#+ |\*\*|`|File: )*[\w./-]+\.\w+[*`:]*"
_MAX_CHAT_LINES = 4
_MAX_TAIL_LINES = 20
_MARKDOWN_FENCES = ("```markdown", "```md", "```mdx", "````markdown", "````md")


def find_injected_blocks(scan: ArtifactScan) -> Iterator[Finding]:
    """Find a model's reasoning before the content, and a tool's reminder after it."""
    new = scan.change.new
    for pattern in _INJECTED_BLOCKS if not scan.is_fixture else ():
        if match := re.search(pattern, new.text):
            line_range = range(
                new.get_line_index(match.start(1)), new.get_line_index(match.end(1)) + 1
            )
            if line_range.start in scan.pending_indexes:
                edits = [build_lines_edit(new, line_range)]
                yield scan.report_lines(
                    [line_range.start], _TAG_SUMMARY, edits, other_indexes=line_range
                )


def find_tool_tags(scan: ArtifactScan) -> Iterator[Finding]:
    """Find end tags without a start tag, control tokens, and the start tags that wrap a file."""
    new, content_indexes = scan.change.new, scan.content_indexes
    if scan.is_fixture:
        return
    opening_indexes = _list_wrapping_tags(scan, content_indexes)
    # For each line with an end tag, the content before that tag.
    prefixes = {
        index: match[1]
        for index, match in scan.match_lines(_END_TAG_LINE).items()
        if index not in opening_indexes
        and (not match[1] or _is_in_tail(scan, content_indexes, index))
        and (opening_indexes or _is_unpaired(scan, match))
    }
    stray_indexes = scan.select_unquoted(prefixes) + [
        index
        for index in scan.match_lines(_HEREDOC_END)
        if index == content_indexes[-1] and not re.search(r"<<|\b__END__\b", new.text)
    ]
    if not stray_indexes:
        return
    tail_index = next(
        (index for index in stray_indexes if _is_in_tail(scan, content_indexes, index)),
        len(scan.lines),
    )
    edits = [
        build_lines_edit(new, range(index, index + 1))
        for index in opening_indexes + stray_indexes
        if index < tail_index
    ]
    if prefix := prefixes.get(tail_index):
        edits.append(
            TextEdit(get_content_span(new, tail_index)[0] + len(prefix), len(new.text), "")
        )
    elif tail_index < len(scan.lines):
        edits.append(build_lines_edit(new, range(tail_index, len(scan.lines))))
    yield scan.report_lines(
        opening_indexes + stray_indexes,
        _TAG_SUMMARY,
        edits,
        other_indexes=range(tail_index, len(scan.lines)),
    )


def _list_wrapping_tags(scan: ArtifactScan, content_indexes: list[int]) -> list[int]:
    """Return the start tags above the content. In prose and markup, they may be content too."""
    line_indexes = list(takewhile(scan.match_lines(_OPENING_TAG).__contains__, content_indexes))
    is_code = scan.has_grammar and not scan.is_markup
    names_tool = any(re.match(r"<\w+_\w|<invoke", scan.lines[index]) for index in line_indexes)
    return line_indexes if is_code or names_tool else []


def _is_in_tail(scan: ArtifactScan, content_indexes: list[int], line_index: int) -> bool:
    """Return whether only added tool tags follow the line at `line_index`."""
    return line_index >= content_indexes[-_MAX_TAIL_LINES:][0] and all(
        index in scan.pending_indexes
        and re.match(rf"</?(?:{_TAG_NAME}|path)\b|{_CONTROL_TOKEN}", scan.lines[index])
        for index in takewhile(line_index.__lt__, reversed(content_indexes))
    )


def _is_unpaired(scan: ArtifactScan, match: re.Match[str]) -> bool:
    """Return whether the change added an end tag, in `match`, for which no start tag is left."""
    _, end_tag, name = match.groups()
    if not name and end_tag != "]]>":
        return not match[1] or scan.change.new.text.count("<|") == 1
    start_tag = rf"<{name}[\s>=]" if name else r"<!\[CDATA\["
    old, new = scan.change.old.text, scan.change.new.text
    old_excess, new_excess = (_count_excess_tags(text, start_tag, end_tag) for text in (old, new))
    return new_excess > max(old_excess, 0) and bool(name or not match[1])


@lru_cache(maxsize=4)
def _count_excess_tags(text: str, start_pattern: str, end_tag: str) -> int:
    return text.count(end_tag) - len(re.findall(start_pattern, text))


def find_fences(scan: ArtifactScan) -> Iterator[Finding]:
    """Find Markdown fences in code, or around a whole file. Remove the chat text outside them."""
    new, content_indexes = scan.change.new, scan.content_indexes
    fence_indexes = list(scan.match_lines(_FENCE))
    if not fence_indexes:
        return
    first_index, last_index = fence_indexes[0], fence_indexes[-1]
    head_indexes = [index for index in content_indexes if index < first_index]
    tail_indexes = [index for index in content_indexes if index > last_index]
    is_at_start, is_at_end = _is_chat(scan, head_indexes), _is_chat(scan, tail_indexes)
    if scan.has_grammar and not scan.is_markup:
        if not (is_at_start and is_at_end and len(fence_indexes) == 2):
            fence_indexes = scan.select_unquoted(fence_indexes)
    elif first_index < last_index and _is_wrapped(scan, first_index, head_indexes + tail_indexes):
        fence_indexes = [first_index, last_index]
    elif not tail_indexes and _has_unpaired_fence(scan):
        fence_indexes = [last_index]
    elif not head_indexes and _has_unpaired_fence(scan):
        fence_indexes = [first_index]
    else:
        return
    ranges = {index: range(index, index + 1) for index in fence_indexes}
    if is_at_end and last_index in ranges and scan.lines[last_index].strip("`") == "":
        ranges[last_index] = range(last_index, len(scan.lines))
    if is_at_start and first_index in ranges and first_index != content_indexes[-1]:
        ranges[first_index] = range(ranges[first_index].stop)
    if ranges:
        yield scan.report_lines(
            fence_indexes,
            "This line has a Markdown fence that is not part of the file.",
            [build_lines_edit(new, line_range) for line_range in ranges.values()],
            other_indexes=[index for line_range in ranges.values() for index in line_range],
        )


def _is_chat(scan: ArtifactScan, line_indexes: list[int]) -> bool:
    """Return whether the lines are a few added sentences or file names."""
    if len(line_indexes) > _MAX_CHAT_LINES or any(
        index not in scan.pending_indexes for index in line_indexes
    ):
        return False
    text = " ".join(scan.lines[index] for index in line_indexes)
    return not text or bool(re.fullmatch(rf"(?:{_SENTENCES} ?)?(?:{_FILE_NAME})?", text))


def _is_wrapped(scan: ArtifactScan, opening_index: int, outer_indexes: list[int]) -> bool:
    """Return whether a fence encloses a whole file of a format in which fences can be content."""
    change = scan.change
    if not _is_chat(scan, outer_indexes):
        return False
    if change.old.text.strip():
        return 2 * sum(change.removed_lines.values()) < change.old.line_count
    is_markdown = change.language.is_prose or change.path.lower().endswith("md")
    if is_markdown or is_sample_path(change.path):
        return not outer_indexes and scan.lines[opening_index] in _MARKDOWN_FENCES
    return scan.is_markup or not outer_indexes


def _has_unpaired_fence(scan: ArtifactScan) -> bool:
    """Return whether the number of fences became odd. Nested code blocks make that unreliable."""
    old_fences, new_fences = (
        re.findall(r"```+\w*", source.text) for source in (scan.change.old, scan.change.new)
    )
    # In an alternation of opening and closing fences, every second one has no language.
    is_alternating = all(fence == "```" for fence in new_fences[1::2])
    is_last_bare = new_fences[-1] == "```"
    return len(new_fences) % 2 > len(old_fences) % 2 and (
        len(new_fences) == 1 or (is_alternating and is_last_bare)
    )


def find_chat_preamble(scan: ArtifactScan) -> Iterator[Finding]:
    content_indexes = scan.content_indexes
    if not (scan.has_grammar and content_indexes and content_indexes[0] in scan.pending_indexes):
        return
    index = content_indexes[0]
    if scan.lines[index].startswith(CHAT_PREFIXES) and re.fullmatch(_SENTENCES, scan.lines[index]):
        end_index = content_indexes[1] if len(content_indexes) > 1 else index + 1
        edits = [build_lines_edit(scan.change.new, range(end_index))]
        yield scan.report_lines([index], "This line has the text of a chat message.", edits)
