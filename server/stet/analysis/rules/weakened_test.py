"""The rule `weakened-test`: tests were deleted, skipped, or left without effective assertions."""

import re
from collections import Counter
from collections.abc import Iterator

from stet.analysis.models import Finding, LostCode, Rule, RuleContext, format_name_list
from stet.analysis.outline.tree import Node, NodeKind
from stet.analysis.rules.changed_lines import (
    build_line_finding,
    build_loss_finding,
    list_added_indexes,
)
from stet.analysis.rules.testcases import TestCase, TestOutline
from stet.analysis.source import TextChange
from stet.text import format_count

_SKIP = re.compile(
    r"(?:@|pytestmark = )(?:\w+\.)*(?:skip|xfail|expectedFailure|Disabled|Ignore|skip[iI]f\(True)\b"
    r"|#\[ignore\b|\[(?:Ignore|Skip)\b|\[(?:Fact|Theory)\(Skip|@tag :skip|@Test\(enabled ?= ?false"
    r"|(?:x(?:it|test|describe|context|specify)|f(?:it|describe))\b[( ]"
    r"|(?:it|test|describe|context|suite)(?:\.describe)?\.(?:skip|only|todo|fixme)\((?=[\"'`])"
    r"|(?:t\.Skip(?:f|Now)?|pytest\.(?:skip|xfail)|self\.skipTest|this\.skip|\$this->markTest\w+|GTEST_SKIP)\("
    r"|throw XCTSkip\(|(?:skip|pending)(?:$|[( ][\"'])|return;?$|TEST\w*\(\w+, DISABLED_"
    r"|(?:it|describe|context) .*, (?:skip: |:skip\b)"
)
_PARAMETRIZATION = (
    r"(?i)parametri[sz]e|parameterized|\.each\b|subTest|InlineData"
    r"|\[(?:TestCase|Arguments)\(|#\[case|\[\]struct|dataProvider"
)


def find_findings(context: RuleContext) -> list[Finding]:
    change = context.change
    if change.has_same_code:
        return []
    old_outline = TestOutline(change.old)
    if not old_outline.cases:
        return []
    new_outline = TestOutline(change.new)
    return [
        *_find_deleted_tests(change, old_outline.cases, new_outline.cases),
        *_find_skipped_tests(change, old_outline, new_outline),
        *_find_ineffective_tests(change, old_outline.cases, new_outline.cases),
    ]


def _find_deleted_tests(
    change: TextChange, old_cases: list[TestCase], new_cases: list[TestCase]
) -> Iterator[Finding]:
    """A test counts as replaced if the change adds as many, or parametrizes another."""
    if re.search(_PARAMETRIZATION, change.added_text):
        return
    old_names, new_names = ({case.name for case in cases} for cases in (old_cases, new_cases))
    retained_code = {node.code for case in new_cases for node in case.statements}
    deleted_cases = [
        case
        for case in old_cases
        if case.name not in new_names
        and not retained_code.issuperset(node.code for node in case.statements)
    ]
    added_count = sum(1 for case in new_cases if case.name not in old_names and not case.is_trivial)
    if len(deleted_cases) <= added_count:
        return
    # Tests that were merged into one keep their number of assertions.
    old_count, new_count = (
        sum(len(case.assertions) for case in cases) for cases in (old_cases, new_cases)
    )
    if old_count and new_count >= old_count:
        return
    line_indexes = sorted({index for case in deleted_cases for index in case.node.line_range})
    names = [case.name for case in deleted_cases]
    summary = f"The change deleted {format_count(len(names), 'test')} ({format_name_list(names)})."
    yield build_loss_finding(
        Rule.WEAKENED_TEST, change, LostCode(change.old, line_indexes, names), summary
    )


def _find_skipped_tests(
    change: TextChange, old_outline: TestOutline, new_outline: TestOutline
) -> Iterator[Finding]:
    """Report unconditional skips of tests that existed, and a focus that skips all others."""
    old_names = {case.name for case in old_outline.cases}
    existing_nodes = {case.node for case in new_outline.cases if case.name in old_names}
    skip_counts = [
        sum(1 for line in lines if _SKIP.match(line))
        for lines in (change.added_lines, change.removed_lines)
    ]
    line_indexes = [
        index
        for index in list_added_indexes(change)
        if (node := new_outline.outline.nodes_by_line.get(index))
        and node.kind == NodeKind.STATEMENT
        and _SKIP.match(node.code)
        and not existing_nodes.isdisjoint(_get_skipped_node(node).walk_subtree())
    ]
    if line_indexes and skip_counts[0] > skip_counts[1]:
        summary = "This line disables tests that ran before."
        yield build_line_finding(Rule.WEAKENED_TEST, change, line_indexes, summary)


def _get_skipped_node(node: Node) -> Node:
    """Return the block that the skip marker at `node` affects."""
    if re.match(r"f(?:it|describe)|[\w.]+\.only\(", node.code):
        return node.outline.root
    if re.match(r"[@\[#]", node.code) and not node.name:
        siblings = node.parent.children
        return next(
            (item for item in siblings[siblings.index(node) + 1 :] if not item.is_trivia), node
        )
    is_last_statement = (
        node.code.startswith("return") and node.end_index + 1 >= node.parent.end_index
    )
    return node if node.children or is_last_statement else node.parent


def _find_ineffective_tests(
    change: TextChange, old_cases: list[TestCase], new_cases: list[TestCase]
) -> Iterator[Finding]:
    name_counts = Counter(case.name for case in old_cases + new_cases)
    old_cases_by_name = {case.name: case for case in old_cases if name_counts[case.name] == 2}
    cases = [
        case
        for case in new_cases
        if (old_case := old_cases_by_name.get(case.name)) and _is_weakened(old_case, case, change)
    ]
    if cases:
        names = format_name_list([case.name for case in cases])
        summary = f"Assertions were removed or made ineffective in {names}."
        yield build_line_finding(Rule.WEAKENED_TEST, change, [cases[0].node.line_index], summary)


def _is_weakened(old_case: TestCase, case: TestCase, change: TextChange) -> bool:
    if old_case.node.stripped_lines == case.node.stripped_lines:
        return False
    old_count, count = old_case.strong_assertion_count, case.strong_assertion_count
    if not old_count:
        return bool(old_case.assertions) and len(case.statements) <= 1 and not case.assertions
    if 2 * count > old_count:
        return False
    # A new call may be a helper that contains the assertions.
    old_calls, calls = (
        set(re.findall(r"((?:[aA]ssert\.)?\w+)!?\(", "\n".join(item.node.stripped_lines)))
        for item in (old_case, case)
    )
    has_new_helper = any(
        not re.match(r"(?i)assert|expect|to|not|is|eq|be|print|log|suppress", name)
        for name in calls - old_calls
    )
    has_new_assertion = any(
        node.stripped_lines[0] in change.added_lines for node in case.assertions
    )
    return not has_new_helper and (count == 0 or not has_new_assertion)
