"""A change to comment lines skips the parse only if it cannot affect the syntax."""

import pytest

from stet.analysis.analyzer import analyze_change
from stet.analysis.source import TextChange
from stet.settings import load_settings


@pytest.mark.parametrize(
    ("path", "before", "comment", "after", "is_broken"),
    [
        ("a.py", "", '# Licensed under the "License" (c)\n\n', "x = 1\n", False),
        ("a.py", "x = [\n", "    # The first item.\n", "    1,\n]\n", False),
        ("a.py", "x = 1 + \\\n", "# The second operand.\n", "    2\n", True),
        ("a.py", "x = 1 + \\\r\n", "# The second operand.\r\n", "    2\r\n", True),
        ("a.py", 'x = """\n', '# """\n', 'two words\n"""\n', True),
        ("a.js", "/*\n", "// ends here */\n", "two words (\n*/\nrun();\n", True),
        ("a.js", "", "# Not a comment here.\n", "run();\n", True),
    ],
)
def test_inserted_comment_is_reported_only_if_syntax_breaks(
    tmp_path, path, before, comment, after, is_broken
):
    change = TextChange(path, before + after, before + comment + after)
    findings = analyze_change(change, load_settings(str(tmp_path), None)).all_findings
    assert [finding.rule for finding in findings] == ["broken-syntax"] * is_broken
