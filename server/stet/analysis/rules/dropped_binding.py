"""The rule `dropped-definition`, for an import, constant or variable that the file still uses."""

import builtins
import re
from collections.abc import Iterator
from itertools import islice

from stet.analysis.models import Finding, LostCode, Rule, RuleContext, Severity, format_name_list
from stet.analysis.outline.masking import MaskedSource, list_definitions
from stet.analysis.outline.parser import parse_outline
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.prefilters import find_dropped_binding_candidates, guess_bound_names
from stet.analysis.rules.changed_lines import build_lines_edit, list_removed_indexes, list_words
from stet.analysis.rules.name_resolution import get_line_context
from stet.analysis.source import SourceText, TextChange
from stet.diff.edits import TextEdit

_SCRIPT_GLOBALS = frozenset(
    "React JSX Buffer URL URLSearchParams AbortController Blob File FormData Headers Request"
    " Response TextDecoder TextEncoder WebSocket ReadableStream WritableStream Promise Map Set"
    " console crypto fetch performance process require module exports setImmediate setInterval"
    " setTimeout __dirname __filename afterAll afterEach beforeAll beforeEach describe expect it"
    " jest test vi defineProps defineEmits defineExpose withDefaults".split()
)
# The names that a language's runtime, prelude or test runners provide without an import.
_GLOBAL_NAMES: frozendict[str, frozenset[str]] = frozendict(
    dict.fromkeys(("javascript", "svelte", "tsx", "typescript", "vue"), _SCRIPT_GLOBALS),
    python=frozenset(dir(builtins)),
    rust=frozenset(
        "Result Option Default From Into TryFrom TryInto FromIterator Future Debug Hash size_of"
        " align_of println eprintln print eprint assert_eq assert_ne self".split()
    ),
)
# A local variable's declaration. In the languages below, a plain assignment declares one too.
_DECLARATION = r"(?:(?:const|let(?: mut)?|var|val) (\w+)(?:: [^=]+)? +=|(\w+) +:=) "
_ASSIGNMENT = r"(\$?\w+)(?:: [^=]+)? += "
_IMPLICIT_DECLARATION_LANGUAGES = ("php", "python")
_CRATE_IMPORT = r"use [a-z]\w*;"  # A Rust crate is in scope without it.
_MAX_OCCURRENCES = 1000
_MAX_BINDINGS = 100  # Each takes a search of the whole text.
# A name after one of these is a member, a key or a label.
_QUALIFIER = r"(?:(?<!\.)\.\s*|->|::|[$#-])$"
_BINDING_PREFIX = (
    r"\b(?:as|const|let|var|val|for|def|class|fn|func|function|type|struct|enum|mod|global"
    r"|static|lambda|catch|final)\b[\s(\[{]*(?:[\w*&]+[\s,]+)*[*&]*$|\|[\w, ]*$"
)
_BINDING_SUFFIX = (
    r"\s*(?:(?::[^=]*)?=(?![=~])|:(?!:|\s*$)|\?:|(?:,\s*\w+\s*)*:=|(?:,\s*\w+\s*)+=(?!=))"
)


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    old, new = change.old, change.new
    if not new.syntax.is_parsed or len(new.syntax.errors) > len(old.syntax.errors):
        return []
    masked_new = MaskedSource(new)
    provided_names = {new.text[start:end] for start, end, _ in list_definitions(new)}
    provided_names.update(_list_imported_words(new), _GLOBAL_NAMES.get(new.language.name, ()))
    names = find_dropped_binding_candidates(change) - provided_names
    if not names or _get_wildcards(new) - _get_wildcards(old):
        return []
    explained_indexes = context.explained_indexes
    findings = []
    for node, bound_names in islice(_iterate_removed_bindings(change, names), _MAX_BINDINGS):
        offsets = {
            name: offset
            for name in bound_names
            if (offset := _find_use(masked_new, change, name)) is not None
        }
        if not offsets or not explained_indexes.isdisjoint(node.line_range):
            continue
        name = min(offsets, key=offsets.__getitem__)
        is_import = _is_import(node)
        kind = "import" if is_import else "definition"
        finding = Finding(
            Rule.DROPPED_DEFINITION,
            new,
            offsets[name],
            offsets[name] + len(name),
            summary=f"{format_name_list([name])} is used here, but its {kind} is gone.",
            lost_code=LostCode(old, node.line_range, sorted(offsets)),
            edits=_build_edits(change, node),
        )
        findings.append(
            finding.copy_with_severity(Severity.INFO)
            if _may_be_external(change, node, is_import)
            else finding
        )
    return findings


def find_variable_findings(context: RuleContext) -> list[Finding]:
    """Report the first local variable that lost its only assignment, and is still read."""
    change = context.change
    old, new = change.old, change.new
    is_implicit = change.language.name in _IMPLICIT_DECLARATION_LANGUAGES
    pattern = _ASSIGNMENT if is_implicit else _DECLARATION
    names_by_line = {
        line: match[match.lastindex or 0]
        for line in change.removed_lines
        if change.language.parser and (match := re.match(pattern, line))
    }
    if not names_by_line:
        return []
    retained_words = set(list_words(new.text)).difference(
        list_words(change.added_text), _GLOBAL_NAMES.get(change.language.name, ())
    )
    candidates = [
        (index, name)
        for index in list_removed_indexes(change)
        if (name := names_by_line.get(old.stripped_lines[index], "")).lstrip("$") in retained_words
    ]
    if not candidates or not new.syntax.is_parsed:
        return []
    outline, masked_new = parse_outline(MaskedSource(old)), MaskedSource(new)
    for index, name in candidates[:_MAX_BINDINGS]:
        node = outline.nodes_by_line.get(index)
        if not node or not _is_first_local_occurrence(node, name):
            continue
        offset = _find_use(masked_new, change, name)
        scope_lines = old.stripped_lines[node.end_index : node.parent.end_index]
        if offset is not None and new.stripped_lines[new.get_line_index(offset)] in scope_lines:
            lost_code = LostCode(old, node.line_range, [name])
            summary = f"{format_name_list([name])} is used here, but its assignment is gone."
            span = offset, offset + len(name)
            return [
                Finding(Rule.DROPPED_DEFINITION, new, *span, summary=summary, lost_code=lost_code)
            ]
    return []


def _is_first_local_occurrence(node: Node, name: str) -> bool:
    """Return whether the statement `node` is nested, and no earlier line has `name` in its code."""
    if node.kind != NodeKind.STATEMENT or node.parent.is_root:
        return False
    earlier_code = "\n".join(node.outline.masked.lines[: node.line_index])
    return not re.search(rf"(?<![\w.]){re.escape(name)}\b", earlier_code)


def _iterate_removed_bindings(
    change: TextChange, names: set[str]
) -> Iterator[tuple[Node, set[str]]]:
    """Yield each removed import or constant that binds some of `names`, with those names."""
    outline = parse_outline(MaskedSource(change.old))
    for index in list_removed_indexes(change):
        node = outline.nodes_by_line.get(index)
        if not node or node.kind != NodeKind.STATEMENT or re.fullmatch(_CRATE_IMPORT, node.code):
            continue
        bound_names = names.intersection(guess_bound_names(node.code, change.language.name))
        if bound_names and (_is_import(node) or _is_constant(node)):
            names = names - bound_names
            yield node, bound_names


def _is_constant(node: Node) -> bool:
    """Return whether `node` is at the top level, in a Go group, or a constant of a class."""
    parent = node.parent
    if parent.is_root or re.fullmatch(r"(?:const|var) \(", parent.code):
        return True
    is_member = re.search(r"\b(?:class|object)\b", parent.code)
    return bool(is_member and re.search(r"\b(?:const|final|readonly)\b", node.code))


def _is_import(node: Node) -> bool:
    source = node.outline.source
    start, end = source.line_offsets[node.line_index : node.line_index + 2]
    is_captured = any(
        first < end and start < last for first, last in source.syntax.captures.get("import", ())
    )
    return is_captured or "require(" in node.code


def _list_imported_words(source: SourceText) -> list[str]:
    spans = source.syntax.captures.get("import", ())
    text = "\n".join(source.text[start:end] for start, end in spans)
    # In `from a import b`, and in `import b from "a"`, the module is not bound. Nor is a
    # directory in a Go import path, unless only a major version follows it.
    unbound_pattern = r"""\bfrom +(?:[\w.]+ +import|["'].*?["'])|[\w.-]+/(?!v\d+")"""
    return list_words(re.sub(unbound_pattern, " ", text))


def _get_wildcards(source: SourceText) -> set[str]:
    spans = source.syntax.captures.get("import.all", ())
    return {source.stripped_lines[source.get_line_index(start)] for start, _ in spans}


def _find_use(masked: MaskedSource, change: TextChange, name: str) -> int | None:
    """Return the offset of the first use of `name`, or None if anything may bind it."""
    new, pattern = change.new, re.escape(name)
    if change.language.name == "bash":  # A variable is expanded inside strings too.
        matches = list(re.finditer(rf"(\$\{{?)?\b({pattern})\b(:?[-=?])?", new.text))
        is_unset = matches and all(match[1] and not match[3] for match in matches)
        return matches[0].start(2) if is_unset else None
    use_offset = None
    # A pattern that starts with a literal is searched for much faster.
    occurrences = re.finditer(rf"{pattern}(?<!\w{pattern})(?![\w$-])", masked.text)
    for match in islice(occurrences, _MAX_OCCURRENCES):
        line_index = new.get_line_index(match.start())
        before, after = get_line_context(masked.text, *match.span())
        if re.search(_QUALIFIER, before) or before.lstrip() in ("package ", "from "):
            continue
        if _may_bind(name, before, after, bool(masked.get_defined_name(line_index))):
            return None
        # A use that the change adds may refer to something that it also adds elsewhere.
        if use_offset is None and (
            new.stripped_lines[line_index] not in change.added_lines
            or _is_retained_access(change, line_index, before + name, after)
        ):
            use_offset = match.start()
    return use_offset


def _is_retained_access(change: TextChange, line_index: int, prefix: str, after: str) -> bool:
    """Return whether an edited line is unchanged up to a call or member access after `prefix`."""
    if not after.startswith((".", "(", "::")):
        return False
    old_range = change.get_hunk(line_index)[0]
    retained_text = change.new.lines[line_index][: len(prefix) + 1].lstrip()
    old_lines = change.old.stripped_lines[old_range.start : old_range.stop]
    return any(line.startswith(retained_text) for line in old_lines)


def _may_bind(name: str, before: str, after: str, is_definition_line: bool) -> bool:
    """Return whether `name`, between `before` and `after`, is declared, assigned or a parameter."""
    if after.startswith((".", "(", "::", "<", "[")):
        return False
    if re.search(_BINDING_PREFIX, before) and not re.search(r"\b(?:in|of|range)\b", before):
        return True
    if name[0].isupper():  # A type in an annotation, or a constant, is not a parameter.
        return bool(re.match(_BINDING_SUFFIX, after)) and not re.search(r"[:<>=|]", before)
    is_list_item = re.search(r"(?:^|[(,{\[*])\s*$", before)
    is_in_signature = (
        is_definition_line
        or "=>" in after
        or not before.strip()
        or re.search(r"\bfunc(?:tion)?\b", before)
    )
    return bool((is_list_item and is_in_signature) or re.match(_BINDING_SUFFIX, after))


def _may_be_external(change: TextChange, node: Node, is_import: bool) -> bool:
    """Return whether a wildcard import, a base class or a sibling file may provide the name."""
    new, language = change.new, change.language
    if not is_import and re.search(r"\bprivate\b", node.code) and " partial " not in new.text:
        return False
    if _get_wildcards(new) or language.name in ("svelte", "vue"):
        return True
    if node.code.startswith("import static ") and "inherits" in new.syntax.captures:
        return True
    if not is_import:
        return language.shares_names or (
            language.name == "javascript"
            and not re.search(r"\b(?:import|export|require)\b", new.text)
        )
    # A class of the same project needs no import after it has moved to this package.
    package = re.search(r"(?m)^(?:package|namespace) (\w+)(?:[.\\]\w+)?", new.text)
    return language.name != "go" and package is not None and package[0].split()[1] in node.code


def _build_edits(change: TextChange, node: Node) -> list[TextEdit] | None:
    """Reinsert the statement, if it was removed whole and nothing took its position."""
    old_range, new_range = change.get_old_hunk(node.line_index)
    if node.end_index > old_range.stop or (
        node.parent.line_index in old_range and not node.parent.is_root
    ):
        return None
    line_index = new_range.start
    if any(change.new.stripped_lines[index] for index in new_range):
        if len(new_range) != len(old_range) - len(node.line_range):
            return None
        line_index += node.line_index - old_range.start  # The other lines were edited in place.
    lines = change.old.lines[node.line_index : node.end_index]
    return [build_lines_edit(change.new, range(line_index, line_index), lines)]
