"""The rule `broken-syntax`: a file that parsed no longer does, or it defines a name twice."""

import re

from stet.analysis.models import Finding, Rule, RuleContext
from stet.analysis.outline.masking import MaskedSource
from stet.analysis.rules.changed_lines import build_line_finding, list_added_indexes
from stet.analysis.rules.duplicates import find_duplicates
from stet.analysis.source import SourceText, TextChange
from stet.syntax.spans import RegionKind, find_syntax_error, is_valid_syntax
from stet.syntax.validation import VALIDATED_LANGUAGES
from stet.text import sanitize_for_display, strip_bom

# These grammars cover too few dialects, or too little of the language, for an error to be evidence.
_UNRELIABLE_GRAMMARS = ("c", "cpp", "css", "html", "make", "objc", "powershell", "sql", "vue")
_CONTAINER_TAGS = (
    "article aside body div footer form head header main nav ol section select table ul".split()
)
_DATA_LANGUAGES = ("json", "toml", "xml", "yaml")
_TEMPLATE_TAG = r"(?<!\$)\{\{[^{}]*\}\}|\{%[^%]*%\}|<%[^%]*%>"
_MAX_DESCRIPTION_LENGTH = 100


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    if error := _find_new_error(change):
        line_index, description = error
        suffix = (
            f": {sanitize_for_display(description, _MAX_DESCRIPTION_LENGTH)}" if description else ""
        )
        line_index = min(line_index, len(change.new.lines) - 1)
        summary = f"The file no longer parses{suffix}."
        return [build_line_finding(Rule.BROKEN_SYNTAX, change, [line_index], summary)]
    return find_duplicates(change)


def _find_new_error(change: TextChange) -> tuple[int, str] | None:
    """Return the line index and description of a syntax error, if the old text had none."""
    old, new, language = change.old, change.new, change.language
    if change.has_same_code:
        return None
    if language.name in _DATA_LANGUAGES and re.search(_TEMPLATE_TAG, change.added_text):
        return None
    if language.name in VALIDATED_LANGUAGES:
        if (error := _validate_source(new, language.name)) and not _validate_source(
            old, language.name
        ):
            return error[0] - 1, error[1]
        return None
    if language.name in ("html", "svelte", "vue") and (name := _find_unbalanced_tag(change)):
        return next(
            (hunk[1].start for hunk in change.hunks), 0
        ), f"its <{name}> tags are unbalanced"
    if not language.parser or is_valid_syntax(new.path, new.text):
        return None
    if not new.syntax.errors:
        return None
    is_unbalanced = MaskedSource(new).bracket_depth != 0
    lacks_token = all(start == end for start, end in new.syntax.errors)
    is_reliable = lacks_token or language.name not in _UNRELIABLE_GRAMMARS
    if not (is_unbalanced or is_reliable) or not old.syntax.is_parsed:
        return None
    if is_unbalanced and MaskedSource(old).bracket_depth == 0:
        return _locate_error(change), "its brackets are unbalanced"
    return (_locate_error(change), "") if is_reliable and not old.syntax.errors else None


def _find_unbalanced_tag(change: TextChange) -> str:
    """Return an element whose start and end tags were equal in number, and no longer are."""

    def count_open_tags(text: str, name: str) -> int:
        return len(re.findall(rf"<{name}(?:\s[^<>]*)?(?<!/)>", text)) - text.count(f"</{name}>")

    changed_text = "\n".join([*change.added_lines, *change.removed_lines])
    names = sorted(set(re.findall(r"</?(\w+)", changed_text)).intersection(_CONTAINER_TAGS))
    old_text, new_text = (
        MaskedSource(source).text if names else "" for source in (change.old, change.new)
    )
    return next(
        (
            name
            for name in names
            if count_open_tags(new_text, name) and not count_open_tags(old_text, name)
        ),
        "",
    )


def _validate_source(source: SourceText, language_name: str) -> tuple[int, str] | None:
    text = re.sub("[\ud800-\udfff]", "x", strip_bom(source.original))  # Bytes that are not UTF-8.
    error = find_syntax_error(language_name, text)
    if not error or language_name != "json":
        return error
    # Many tools read JSON with comments, and most of those accept trailing commas.
    comments = [
        (start, end) for start, end, kind in source.syntax.regions if kind == RegionKind.COMMENT
    ]
    characters = list(source.text)
    for start, end in comments:
        characters[start:end] = re.sub(".", " ", source.text[start:end])
    text = "".join(characters)
    if comments or re.search(r"\.jsonc$|[jt]sconfig|\.vscode/|devcontainer", source.path):
        text = re.sub(r",(?=\s*[\]}])", " ", text)
    return find_syntax_error(language_name, text)


def _locate_error(change: TextChange) -> int:
    """Return the first added line inside the first error, which may span the whole file."""
    start, end = map(change.new.get_line_index, change.new.syntax.errors[0])
    return next((index for index in list_added_indexes(change) if start <= index <= end), start)
