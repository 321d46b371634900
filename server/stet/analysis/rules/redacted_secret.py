"""The rule `redacted-secret`: a mask replaced a real value. No finding contains the value."""

import re

from stet.analysis.models import Finding, Rule, RuleContext, Severity
from stet.analysis.rules.changed_lines import (
    build_content_edit,
    build_line_finding,
    is_sample_path,
    list_added_indexes,
)
from stet.analysis.source import TextChange

_MASK = (
    r"(?i:[\[<{(]{1,2}[\w :-]{0,30}(?:redacted|masked|hidden|filtered|removed)"
    r"[\w :=-]{0,40}[\]>})]{1,2})"
    r"|[*_]*(?:[A-Z]+_)*(?i:redacted)(?:[_-]\w+)?[*_]*|\*{3,}(?:[A-Z]+\*{3,})?|[•●█]{3,}"
    r"|x{4,}|X{4,}|\bxxx\b|\[(?:SECRET|PASSWORD|TOKEN|API_KEY)\]|\.{3}|…"
)
_LOCAL_FILE = r"(?i)(?:^|[/._])(?:env|local|secrets?|credentials)(?:rc)?(?:[._]|$)"
_TEMPLATE_VALUE = r"(?i:<[\w -]+>(?![^<]*+</)|(?:your|insert)[_-][\w-]+|change[_-]?me\w*)"
_SECRET_NAME = r"(?i)key|secret|token|pass|pwd|credential|auth|bearer|dsn|salt|private|://[^/]*:$"
_DISPLAYED_TEXT_NAME = r"(?i)(?:placeholder|label|hint|title|example)\W*$"
_REFERENCE = (
    r"(?i)^[$%<{]|[$#]\{|\{\w*\}|\benv\b|^(?:true|false|null|none|string|example.*|test.*)$"
)
_DATA_LANGUAGES = ("unknown", "bash", "hcl", "json", "make", "toml", "xml", "yaml")
_MAX_MASKS_PER_LINE = 3
_MAX_LINE_LENGTH = 5000
_MAX_SEARCHED_LINES = 500
_MIN_SECRET_LENGTH = 4
_MIN_RANDOM_LENGTH = 20


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    if is_sample_path(change.path) or change.language.is_prose:
        return []
    pairs = _pair_masked_lines(change, f"{_MASK}|{_TEMPLATE_VALUE}")
    if not pairs:
        return []
    old_lines = change.old.stripped_lines
    edits = [build_content_edit(change.new, index, old_lines[pairs[index]]) for index in pairs]
    summary = "This line has a mask in place of the real value."
    finding = build_line_finding(Rule.REDACTED_SECRET, change, pairs, summary, edits)
    if re.search(_LOCAL_FILE, change.path) or _pair_masked_lines(change, _MASK):
        return [finding]
    # Replacing a committed secret with a template's value is also how a leak is fixed.
    has_other_changes = len(list_added_indexes(change)) > len(pairs)
    return [finding.copy_with_severity(Severity.INFO)] if has_other_changes else []


def _pair_masked_lines(change: TextChange, mask_pattern: str) -> dict[int, int]:
    """Map the index of each added line that masks a secret to that of the line with the secret."""
    old_lines, new_lines = change.old.stripped_lines, change.new.stripped_lines
    mask_pattern = f"""["']?(?:{mask_pattern})["']?"""  # A mask may need quotes that a value lacks.
    pairs: dict[int, int] = {}
    next_index = 0  # Lines keep their order.
    for index in list_added_indexes(change):
        if len(parts := re.split(mask_pattern, new_lines[index][:_MAX_LINE_LENGTH])) == 1:
            continue
        old_range = change.get_hunk(index)[0]
        for old_index in range(max(old_range.start, next_index), old_range.stop)[
            :_MAX_SEARCHED_LINES
        ]:
            old_line = old_lines[old_index]
            if old_line in change.removed_lines and _has_secret_between(parts, old_line, change):
                pairs[index] = old_index
                next_index = old_index + 1
                break
    return pairs


def _has_secret_between(parts: list[str], old_line: str, change: TextChange) -> bool:
    """Return whether `old_line` consists of `parts`, with a secret in one of the gaps."""
    if (
        len(parts) > _MAX_MASKS_PER_LINE + 1
        or len(old_line) > _MAX_LINE_LENGTH
        or not (old_line.startswith(parts[0]) and old_line.endswith(parts[-1]))
    ):
        return False
    # Each gap is atomic, so that matching takes linear time.
    gaps = "".join(f"(?>(.+?){re.escape(part)})" for part in parts[1:-1])
    match = re.fullmatch(f"{re.escape(parts[0])}{gaps}(.+){re.escape(parts[-1])}", old_line)
    return match is not None and any(
        _is_secret(old_line[: match.start(group)], match[group], change)
        for group in range(1, len(parts))
    )


def _is_secret(prefix: str, value: str, change: TextChange) -> bool:
    """`prefix` is the text before `value` on its line."""
    is_in_string = prefix.count('"') % 2 or prefix.count("'") % 2 or prefix.count("`") % 2
    is_quoted = value[0] == value[-1] in "\"'"
    if not (is_in_string or is_quoted or change.language.name in _DATA_LANGUAGES):
        return False
    if re.search(_DISPLAYED_TEXT_NAME, prefix):
        return False
    value = value.strip("\"'")
    is_private_key = "PRIVATE KEY" in prefix + value
    if len(value) < _MIN_SECRET_LENGTH or (" " in value and not is_private_key):
        return False
    if re.search(_REFERENCE, value) or re.fullmatch(f"{_MASK}|{_TEMPLATE_VALUE}", value):
        return False
    has_digit = any(map(str.isdigit, value))
    if len(value) >= _MIN_RANDOM_LENGTH and has_digit and re.fullmatch(r"[\w+/=.-]+", value):
        is_random = not value.islower() or "/" not in value
        if is_random and re.search(r"""[=:]\s*["']?[\w-]*$""", prefix):
            return True
    is_assigned = re.search(r"""(?:[=:>,]\s*["'`]?|(?i:bearer|basic) )[\w.+/-]*$""", prefix)
    return is_private_key or bool(is_assigned and re.search(_SECRET_NAME, prefix))
