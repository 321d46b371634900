"""Rule selection, the immutability of results, and the lazy loading of rules."""

import subprocess
import sys

import pytest

from stet.analysis.analyzer import analyze_change
from stet.analysis.models import ALL_RULES, Rule
from stet.analysis.source import TextChange
from stet.settings import RULE_NAMES, Settings
from tests.samples import DAMAGED, ORIGINAL, SHRUNK

MAIN = "def main():\n    return helper(1)\n"
VIOLATIONS = {
    Rule.PLACEHOLDER: (ORIGINAL, DAMAGED),
    Rule.SHRINK: (ORIGINAL, SHRUNK),
    Rule.CUT_OFF: (ORIGINAL, ORIGINAL[:-12]),
    Rule.DROPPED_DEFINITION: ("def helper(n):\n    return n\n\n\n" + MAIN, MAIN),
}
CLEAN_EDIT_SCRIPT = """
import sys
from stet.analysis.analyzer import analyze_change
from stet.analysis.source import TextChange
from stet.settings import Settings

change = TextChange("a.py", "a = 1\\nb = 2\\nc = 3\\n", "a = 1\\nb = 5\\nc = 3\\n")
assert not analyze_change(change, Settings()).findings
print(*sys.modules)
"""


def list_rules(result):
    return [finding.rule for finding in result.findings]


def test_rule_values_match_setting_names():
    assert list(Rule)[:4] == ["placeholder", "shrink", "cut-off", "dropped-definition"]
    assert (*Rule, "discarded-work") == RULE_NAMES


@pytest.mark.parametrize("rule", VIOLATIONS)
def test_analyzer_rule_set_selects_findings(rule):
    change = TextChange("a.py", *VIOLATIONS[rule])
    assert list_rules(analyze_change(change, Settings(), {rule})) == [rule]
    assert rule not in list_rules(analyze_change(change, Settings(), ALL_RULES - {rule}))


def test_filter_findings_returns_new_result_and_keeps_original():
    result = analyze_change(TextChange("a.py", ORIGINAL, SHRUNK + "```\n"), Settings())
    filtered = result.filter_findings(lambda finding: finding.rule != Rule.SHRINK)
    assert list_rules(result) == ["shrink", "tool-artifact"]
    assert list_rules(filtered) == ["tool-artifact"]
    assert "shrank" in result.format_message()
    assert "shrank" not in filtered.format_message()


def test_analyzer_clean_edit_imports_no_rule_diff_or_parser():
    output = subprocess.check_output([sys.executable, "-c", CLEAN_EDIT_SCRIPT], text=True)
    modules = set(output.split())
    rule_modules = {name for name in modules if name.startswith("stet.analysis.rules.")}
    assert rule_modules == {"stet.analysis.rules.registry"}
    assert modules.isdisjoint({"stet.diff.lines", "stet.syntax.spans", "stet.analysis.repair"})
