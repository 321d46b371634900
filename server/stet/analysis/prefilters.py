"""Cheap necessary conditions for each rule. Most edits meet none, and need no diff or parse."""

import re
lazy from bisect import bisect_left
lazy from collections.abc import Collection, Iterable, Iterator

lazy from stet.analysis.models import RuleContext
lazy from stet.analysis.outline.line_patterns import get_word_set
lazy from stet.analysis.placeholders.candidates import find_candidate_lines
lazy from stet.analysis.source import SourceText, TextChange

_TAIL_LENGTH = 1000  # characters
_TAIL_LINE_COUNT = 8
_MAX_LINE_LENGTH = 500
_MAX_SEARCHED_NAMES = 100  # Searching for more names takes longer than parsing.
_MIN_LITERAL_LINE_LENGTH = 90
_LITERAL_PREFIX_LENGTH = 6
_MIN_SHORTENING = 28
_MAX_IMPORT_LENGTH = 4000
_MAX_SEARCHED_LINES = 500
_HEADER_LENGTH = 10_000

TOOL_TAG_NAMES = tuple(
    "content invoke parameter function_calls function tool_call tool_use write_to_file write_file"
    " create_file replace_in_file file_text file_content final_file_content file new_str new_string"
    " diff think thinking system-reminder boltAction boltArtifact"
    " arg_value arguments code_edit".split()
)
CHAT_PREFIXES = ("Here is ", "Here's ", "Here’s ", "Sure, ", "Sure! ", "Certainly", "Below is ")
ESCAPE_SEQUENCES = ("\\n", '\\"', "&lt;", "&gt;", "&amp;", "&quot;")
_ARTIFACT_PREFIXES = (
    *("```", "<<<", ">>>", "*** ", "@@", "+", "--- S", "-------", "\\ No", "]]>", "EOF", "EOL"),
    *CHAT_PREFIXES,
)
_ARTIFACT_SUBSTRINGS = (
    "runcated,RUNCATED,more lines, omitted,lines hidden,Showing lines,End of file,clipped,"
    "to expand),<|,｜,</line_count>"
).split(",")
_MASKS = "*** ... … • ● █ xxx redacted masked your changeme < [".split()
# The first character of each misread UTF-8 sequence in Western and Cyrillic code pages.
_MOJIBAKE_LEADS = "ÂÃÄÅÆÐÑØÙàáâãäåæçèéêëìíïðРСв"
_MOJIBAKE_TRAILS = "€‚ƒ„†‡ˆ‰Š‹ŒŽ˜™š›œžŸЂ" + "".join(map(chr, range(0x80, 0xC0)))
_IMPORT_PREFIXES = ("import ", "from ", "use ", "pub use ", "lazy ")
_NAME_SEPARATORS = str.maketrans("{}(),;", ",,,,,,")


def may_have_placeholder(context: RuleContext) -> bool:
    change = context.change
    has_user_patterns = context.settings.extra_patterns and change.added_lines
    return bool(has_user_patterns or find_candidate_lines(change))


def may_be_cut_off(context: RuleContext) -> bool:
    """Return whether the last line changed and one of the last lines was removed."""
    change = context.change
    old_tail = change.old.text[-_TAIL_LENGTH:].rstrip()
    new_tail = change.new.text[-_TAIL_LENGTH:].rstrip()
    has_same_last_line = old_tail.rpartition("\n")[2] == new_tail.rpartition("\n")[2]
    if not change.removed_lines or has_same_last_line or not new_tail:
        return False
    if change.language.is_prose and change.new.text.endswith("\n") and change.line_count_delta >= 0:
        return False
    lines = old_tail.rsplit("\n", _TAIL_LINE_COUNT)
    return len(lines) == 1 or any(line.strip() in change.removed_lines for line in lines[1:])


def may_drop_definition(context: RuleContext) -> bool:
    return bool(find_dropped_name_candidates(context.change))


def may_shrink(context: RuleContext) -> bool:
    """Return whether the change removed enough lines for the shortest file that is checked."""
    settings = context.settings
    min_removed_count = settings.min_lines_for_shrink * (1 - settings.shrink_ratio)
    return 1 - context.change.line_count_delta > min_removed_count


def may_have_corrupt_text(context: RuleContext) -> bool:
    change = context.change
    text = change.added_text
    if "\0" in text or "\ufffd" in text or any(iterate_shortened_lines(change)):
        return True
    old_text = "".join(line for line in change.removed_lines if not line.isascii())
    has_substitutes = bool(old_text) and (
        text.count("?") > sum(line.count("?") for line in change.removed_lines)
        or any(
            not " " <= character <= "~" for character in set(text) - set(old_text) - {"\n", "\t"}
        )
    )
    return has_substitutes or has_mojibake_lead(text)


def may_have_artifact(context: RuleContext) -> bool:
    change = context.change
    text = change.added_text
    if any(substring in text for substring in _ARTIFACT_SUBSTRINGS):
        return True
    if "</" in text and any(f"{name}>" in text for name in TOOL_TAG_NAMES):
        return True
    for line in change.added_lines:
        if line.startswith(_ARTIFACT_PREFIXES) or line == "=======" or _starts_with_number(line):
            return True
    return ("\\" in text or "&" in text) and any(
        sequence in line and (has_unquoted_substring(line, sequence) or change.new.line_count == 1)
        for sequence in ESCAPE_SEQUENCES
        if sequence in text
        for line in change.added_lines
    )


def may_have_masked_secret(context: RuleContext) -> bool:
    """Return whether an added line has a new mask, and starts like a removed line up to it."""
    change = context.change
    if not change.removed_lines:
        return False
    added_text = change.added_text.lower()
    removed_text = "\n".join(["", *change.removed_lines]).lower()
    prefixes = {
        _get_assignment_prefix(line.partition(mask)[0])
        for mask in _MASKS
        if mask in added_text and added_text.count(mask) > removed_text.count(mask)
        for line in added_text.split("\n")
        if mask in line
    } - {""}
    return len(prefixes) > _MAX_SEARCHED_LINES or any(
        f"\n{prefix}" in removed_text for prefix in prefixes
    )


def may_be_stale(context: RuleContext) -> bool:
    return context.seen_text is not None and context.seen_text != context.change.old.original


def may_drop_binding(context: RuleContext) -> bool:
    return bool(find_dropped_binding_candidates(context.change))


def may_drop_export(context: RuleContext) -> bool:
    return bool(context.change.language.parser and find_removed_names(context.change))


def may_weaken_test(context: RuleContext) -> bool:
    change = context.change
    path = change.path.lower()
    is_test_file = "test" in path or "spec" in path or "#[test]" in change.old.text
    return is_test_file and bool(change.language.parser) and is_content_edit(context)


def may_drop_content(context: RuleContext) -> bool:
    return bool(context.change.removed_lines and context.change.added_lines)


def is_content_edit(context: RuleContext) -> bool:
    """Return whether the file existed, and more than its whitespace changed."""
    change = context.change
    return bool(change.old.text and (change.added_lines or change.removed_lines))


def is_edit(context: RuleContext) -> bool:
    change = context.change
    return bool(change.old.text) and change.old.text != change.new.text


def has_mojibake_lead(text: str) -> bool:
    """Return whether `text` has two characters that may be a misread UTF-8 sequence."""
    return not text.isascii() and any(
        part[:1] in _MOJIBAKE_TRAILS and part[:1] not in "»\xa0"
        for lead in _MOJIBAKE_LEADS
        if lead in text
        for part in text.split(lead)[1:]
    )


def has_unquoted_substring(line: str, substring: str) -> bool:
    """Return whether the first `substring` of `line` follows an even number of each quote."""
    prefix, separator, _ = line.partition(substring)
    return bool(separator) and not any(prefix.count(quote) % 2 for quote in "\"'`")


def iterate_shortened_lines(change: TextChange) -> Iterator[tuple[str, str]]:
    """Yield each long removed line with a much shorter added line that starts like it."""
    long_lines = [
        line
        for line in change.removed_lines
        if len(line) >= _MIN_LITERAL_LINE_LENGTH
        and (max(map(len, line.split())) > 2 * _MIN_SHORTENING or "..." in change.added_text)
    ]
    if not long_lines:
        return
    added_lines = sorted(change.added_lines)
    for old_line in long_lines:
        index = bisect_left(added_lines, old_line)  # Its neighbors share the longest prefixes.
        for new_line in added_lines[max(index - 1, 0) : index + 1]:
            is_shorter = len(new_line) < len(old_line) - _MIN_SHORTENING
            if is_shorter and new_line.startswith(old_line[:_LITERAL_PREFIX_LENGTH]):
                yield old_line, new_line


def find_removed_names(change: TextChange) -> set[str]:
    """Return the names that seem defined by a removed line, and no longer occur."""
    names = _guess_defined_names(change.removed_lines).union(
        name for line in change.removed_lines for name in _guess_assigned_names(line)
    )
    return names - _select_words(names, change.new.text)


def find_dropped_binding_candidates(change: TextChange) -> set[str]:
    """Return the names that seem imported or assigned by only removed lines, and still occur."""
    if not change.language.parser or not (
        names := _collect_bound_names(change.removed_lines, change.old)
    ):
        return set()
    names -= _collect_bound_names(change.added_lines, change.new)
    return _select_words(names, change.new.text)


def guess_bound_names(line: str, language_name: str) -> list[str]:
    """Return the names that the stripped `line` binds, if it is an import or an assignment."""
    if line.endswith('"') and language_name == "go" and "=" not in line:
        alias, _, path = line.removeprefix("import ").rstrip('"').rpartition('"')
        return [alias.strip() or path.rpartition("/")[2]]
    if line.startswith("#define "):
        return line.replace("(", " ").split()[1:2]
    if "=" in line:
        return _guess_assigned_names(line)
    if line.startswith(_IMPORT_PREFIXES):
        line = (
            line.rpartition("import ")[2]
            .removeprefix("pub ")
            .removeprefix("use ")
            .partition(" from ")[0]
        )
    items = [
        item.split()[-1] for item in line.translate(_NAME_SEPARATORS).split(",") if item.strip()
    ]
    if language_name == "python":
        return [item.partition(".")[0] for item in items]
    return [item.replace("\\", ".").replace("::", ".").rpartition(".")[2] for item in items]


def _guess_assigned_names(line: str) -> list[str]:
    target, separator, _ = line.partition("=")
    if "{" in target:
        return (
            target.partition("{")[2].partition("}")[0].replace(",", " ").split()
            if "require(" in line
            else []
        )
    words = target.partition(":")[0].split()
    return (
        words[-1:] if separator and words and words[-1].isidentifier() and "(" not in target else []
    )


def _collect_bound_names(lines: Collection[str], source: SourceText) -> set[str]:
    # Each line is searched for, so in a large change only the start of the file is.
    text = source.text if len(lines) <= _MAX_SEARCHED_LINES else source.text[:_HEADER_LENGTH]
    return {
        name
        for line in lines
        if len(line) < _MAX_LINE_LENGTH and _may_bind_globally(line, text)
        for name in guess_bound_names(line, source.language.name)
        if name.isidentifier() and name != "_"
    }


def _may_bind_globally(line: str, text: str) -> bool:
    """Return whether `line` is an import, part of one, a constant or a top-level assignment."""
    if line.startswith((*_IMPORT_PREFIXES, "#define ")):
        return True
    if "=" in line:
        target = line.partition("=")[0]
        return (
            target.isupper()
            or " final " in target
            or " const " in target
            or f"\n{line}" in text
            or text.startswith(line)
        )
    if (line.count(" ") > 2 and "," not in line) or "(" in line or ":" in line:
        return False
    end = max(text.find(line), 0)
    start = max(
        text.rfind(keyword, max(end - _MAX_IMPORT_LENGTH, 0), end)
        for keyword in ("import ", "use ")
    )
    return (
        start >= 0
        and text.count("(", start, end) + text.count("{", start, end) == 1
        and not any(bracket in text[start:end] for bracket in ")}")
    )


def _get_assignment_prefix(text: str) -> str:
    """Return `text` up to its last delimiter that can precede a literal, or ""."""
    return text[: max(map(text.rstrip("\"'[<{( ").rfind, "=:,>")) + 1]


def _starts_with_number(line: str) -> bool:
    """Return whether `line` starts with a number and a separator that a tool puts after one."""
    numbered_line = line.removeprefix("L")
    return numbered_line[:1].isdigit() and numbered_line.lstrip("0123456789")[:1] in "→\t|│:# "


def find_dropped_name_candidates(change: TextChange) -> set[str]:
    """Return the names that seem defined by a removed line, by no added line, and still occur."""
    if not change.language.parser or not (names := _guess_defined_names(change.removed_lines)):
        return set()
    names -= _guess_defined_names(change.added_lines)
    if len(names) > _MAX_SEARCHED_NAMES:
        return names
    return {name for name in names if _is_used_without_definition(name, change.new)}


def _is_used_without_definition(name: str, source: SourceText) -> bool:
    """Return whether `name` occurs in `source`, but in no line that starts a definition of it."""
    lines = [line for line in source.find_lines_containing(name) if _has_word(line, name)]
    keywords = get_word_set("definitionWords")
    definition_lines = (line for line in lines if line.partition(" ")[0] in keywords)
    return bool(lines) and name not in _guess_defined_names(definition_lines)


def _guess_defined_names(stripped_lines: Iterable[str]) -> set[str]:
    tokens = (
        token
        for line in stripped_lines
        if line[0].isalpha() or line[0] in "_@$"
        for token in _find_name_tokens(
            line[:_MAX_LINE_LENGTH].replace("(crate)", "").replace("(super)", "")
        )
    )
    return set(filter(None, map(_extract_identifier, tokens)))


def _find_name_tokens(line: str) -> list[str]:
    """Return the tokens that may name the function or class whose definition `line` starts."""
    prefix, parenthesis, arguments = line.partition("(")
    tokens, keywords = prefix.split(), get_word_set("definitionWords")
    if not keywords.isdisjoint(tokens[:-1]):
        index = max(i for i, token in enumerate(tokens[:-1]) if token in keywords)
        is_pointer = tokens[index] == "struct" and line[-1] in ",;" and "*" in prefix
        return ["" if is_pointer else tokens[index + 1], tokens[-1] if parenthesis else ""]
    if "=" in prefix:
        target, _, value = prefix.partition("=")
        return target.partition(":")[0].split()[-1:] if _is_function_literal(value, line) else []
    if not parenthesis or not tokens:
        return []
    if tokens[0] in get_word_set("statementWords") or "." in tokens[-1]:
        return []
    is_mapping_entry = tokens[0].endswith(":") and line[-1] == ","
    has_callback = len(tokens) == 1 and line.count("(") > line.count(")") and ")" in line
    if is_mapping_entry or has_callback or arguments.startswith(("'", '"', "`")):
        return []
    has_body = line[-1] in "{}" or (len(tokens) > 1 and (line[-1] != ";" or "=>" in line))
    return [tokens[-1].lstrip("*&")] if has_body else []


def _is_function_literal(value: str, line: str) -> bool:
    """`value` is the right side of the assignment in `line`, up to the first parenthesis."""
    value = value.strip().removeprefix("async").lstrip()
    if not value or value[0] == "<":
        return line[-1] == "(" or "=>" in line
    parameter, arrow, _ = value.partition("=>")
    return value.startswith("function") or bool(arrow and parameter.strip().isidentifier())


def _extract_identifier(token: str) -> str:
    token = token.removeprefix("self.")
    for index, character in enumerate(token):
        if not character.isalnum() and character not in "_$-?!":
            return token[:index]
    return token


def _select_words(words: set[str], text: str) -> set[str]:
    """Return those of `words` that occur in `text`."""
    if len(words) > _MAX_SEARCHED_NAMES:
        return words.intersection(re.findall(r"\w+", text))
    return {word for word in words if _has_word(text, word)}


def _has_word(text: str, word: str) -> bool:
    start = text.find(word)
    while start >= 0:
        end = start + len(word)
        adjacent_characters = text[start - 1 : start] + text[end : end + 1]
        if not any(character.isalnum() or character == "_" for character in adjacent_characters):
            return True
        start = text.find(word, end)
    return False
