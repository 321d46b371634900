"""The rules for losses that leave no placeholder, and the message for the model."""

import pytest

from stet.analysis.analyzer import analyze_change
from stet.analysis.models import ALL_RULES, Rule
from stet.analysis.source import TextChange
from stet.settings import Settings
from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, SHRUNK, build_module

COMPLETE_FILES = {
    "a.py": "import os\n\n\ndef load(path):\n    with open(path) as file:\n"
    "        return parse(file.read(), strict=True)\n\n\ndef save(path):\n    os.remove(path)\n",
    "a.ts": "const limit = 5;\n\nexport function load(path: string) {\n"
    "  return parse(read(path), { strict: true });\n}\n\nexport default load;\n",
    "a.go": 'package main\n\nfunc load(path string) {\n\tparse(path, "strict")\n}\n\n'
    "func main() {\n\tload(os.Args[1])\n}\n",
    "a.json": '{\n  "name": "shop",\n  "modes": ["strict", "loose"],\n  "private": true\n}\n',
    "a.html": '<html>\n<body>\n<p class="strict">Hello there</p>\n<p>Bye</p>\n</body>\n</html>\n',
    "a.dart": "void load(String path) {\n  parse(path, strict: true);\n}\n\nvoid main() {\n}\n",
}
# A file template that uses a name, and the definition of that name.
DEFINITION_SAMPLES = {
    "a.py": (
        "import os\n\n\n{}def main():\n    return helper(1)\n",
        "def helper(n):\n    return n\n\n\n",
    ),
    "b.py": (
        "class A:\n{}    def run(self):\n        self.helper()\n",
        "    def helper(self):\n        pass\n\n",
    ),
    "c.py": ("import os\n\n\n{}print(Helper())\n", "@dataclass\nclass Helper:\n    size = 1\n\n\n"),
    "a.js": ("start();\n\n{}run(helper);\n", "function helper(n) {\n  return n;\n}\n\n"),
    "a.tsx": (
        "start();\n\n{}draw(<Helper />);\n",
        "const Helper = () => {\n  return null;\n};\n\n",
    ),
    "a.go": (
        "package main\n\n{}func main() {{\n\thelper()\n}}\n",
        "func helper() {\n\twork()\n}\n\n",
    ),
    "a.rs": (
        "use std::io;\n\n{}fn main() {{\n    helper();\n}}\n",
        "fn helper() {\n    work();\n}\n\n",
    ),
    "A.java": (
        "class A {{\n{}  void run() {{\n    helper();\n  }}\n}}\n",
        "  void helper() {\n    work();\n  }\n\n",
    ),
    "a.rb": (
        "class A\n{}  def run\n    helper(1)\n  end\nend\n",
        "  def helper(n)\n    n\n  end\n\n",
    ),
    "a.c": (
        "int n;\n\n{}int main() {{\n  helper();\n}}\n",
        "static void helper() {\n  n++;\n}\n\n",
    ),
    "a.php": ("<?php\n{}helper();\n", "function helper() {\n    work();\n}\n\n"),
    "a.sh": ("set -e\n\n{}helper now\n", "helper() {\n  work\n}\n\n"),
}
HELPER = "def helper(n):\n    return n + 1\n\n\n"
MAIN = "def main():\n    return helper(1)\n"


def analyze_texts(old, new, path="a.py", rules=ALL_RULES, **values):
    settings = Settings()
    settings.apply_values(values, "test")
    return analyze_change(TextChange(path, old, new), settings, rules)


def find_violated_rules(*arguments, **options):
    return [finding.rule for finding in analyze_texts(*arguments, **options).findings]


@pytest.mark.parametrize("path", COMPLETE_FILES)
def test_cut_off_truncated_file_is_reported_and_repaired(path):
    old = COMPLETE_FILES[path]
    new = old[: old.index("strict") + 3]
    result = analyze_texts(old, new, path)
    [finding] = result.findings
    assert (finding.rule, finding.severity) == ("cut-off", "error")
    assert finding.line == new.count("\n") + 1
    assert finding.lost_lines == old.count("\n") - new.count("\n")
    assert result.build_repair().text == old


def test_cut_off_at_any_position_repair_keeps_earlier_edit():
    edited = ORIGINAL.replace("def load(rows)", "def load(rows, limit)")
    for end in (
        "row.kind == 'par",
        "report('rank', le",
        "report('close', len(",
        "len(rank_found))\n  ",
    ):
        result = analyze_texts(ORIGINAL, edited[: edited.index(end) + len(end)])
        assert "cut-off" in [finding.rule for finding in result.findings]
        assert result.build_repair().text == edited


def test_cut_off_inside_new_code_has_no_repair():
    result = analyze_texts(
        ORIGINAL, build_module(*NAMES[:6], "def fresh(rows):\n    return max(rows, key=\n")
    )
    assert [(f.rule, f.lost_names) for f in result.findings] == [("cut-off", ["save", "close"])]
    assert result.build_repair() is None


@pytest.mark.parametrize(
    "new",
    [
        build_module(*NAMES[:7]),
        ORIGINAL + "print(\n",
        ORIGINAL.replace("def merge(rows)", "def merge(rows"),
    ],
    ids=["the last function deleted", "a broken line added", "a typo in the middle"],
)
def test_cut_off_deletion_or_typo_passes(new):
    assert find_violated_rules(ORIGINAL, new) == []


def test_cut_off_prose_file_passes():
    assert find_violated_rules("One (a\nb) two.\nThree.\n", "One (a\n", "a.md") == []


@pytest.mark.parametrize("path", DEFINITION_SAMPLES)
def test_dropped_definition_still_used_is_reported_and_repaired(path):
    template, definition = DEFINITION_SAMPLES[path]
    old, new = template.format(definition), template.format("")
    result = analyze_texts(old, new, path)
    [finding] = result.findings
    assert (finding.rule, finding.severity) == ("dropped-definition", "error")
    assert new[finding.start : finding.end].lower() == "helper"
    assert result.build_repair().text == old


def test_dropped_definition_repair_includes_its_dependencies():
    inner, unused = "def inner():\n    return 1\n\n\n", "def unused():\n    return 2\n\n\n"
    helper = HELPER.replace("+ 1", "+ inner()")
    assert (
        analyze_texts(inner + unused + helper + MAIN, MAIN).build_repair().text
        == inner + helper + MAIN
    )


def test_dropped_definition_repair_keeps_decorator_attached():
    main = "@command\n" + MAIN
    assert analyze_texts(HELPER + MAIN, main).build_repair().text == HELPER + main


@pytest.mark.parametrize(
    "new",
    [
        "from tools import helper\n\n\n" + MAIN,
        "from tools import *\n\n\n" + MAIN,
        "helper = make_helper()\n\n\n" + MAIN,
        MAIN + "\n\n" + HELPER,
        MAIN.replace("helper(1)", "2"),
        MAIN.replace("helper(1)", "tools.helper(1)"),
        MAIN.replace("helper(1)", "'helper(1)'  # helper"),
        MAIN.replace("main()", "main(helper)"),
        MAIN.replace("helper(1)", "run(helper=1)"),
    ],
)
def test_dropped_definition_provided_or_unused_name_passes(new):
    assert find_violated_rules(HELPER + MAIN, new) == []


def test_dropped_definition_package_name_is_not_a_use():
    old = "package main\n\nfunc main() {\n\trun()\n}\n\nvar n = 1\n"
    assert find_violated_rules(old, "package main\n\nvar n = 1\n", "a.go") == []


def test_dropped_definition_scoped_visibility_is_reported():
    main = "fn main() {\n    helper();\n}\n"
    old = "pub(crate) fn helper() {\n    work();\n}\n\n" + main
    assert find_violated_rules(old, main, "a.rs") == ["dropped-definition"]


def test_dropped_definition_field_with_same_name_is_not_a_use():
    template = "impl A {{\n{}    fn run(&self) -> u8 {{\n        self.size\n    }}\n}}\n"
    old = template.format("    fn size(&self) -> u8 {\n        1\n    }\n")
    assert find_violated_rules(old, template.format(""), "a.rs") == []


def test_dropped_definition_replaced_by_placeholder_is_reported_once():
    assert find_violated_rules(HELPER + MAIN, f"{PLACEHOLDER}\n\n{MAIN}") == ["placeholder"]


def test_analyzer_placeholder_rule_only_skips_other_rules():
    for old, new in ((ORIGINAL, ORIGINAL[:90]), (ORIGINAL, SHRUNK), (HELPER + MAIN, MAIN)):
        assert find_violated_rules(old, new) != []
        assert find_violated_rules(old, new, rules={Rule.PLACEHOLDER}) == []


@pytest.mark.parametrize(
    ("old_count", "new_count", "values", "expected"),
    [
        (40, 19, {}, ["shrink"]),
        (40, 20, {}, []),
        (39, 1, {}, []),
        (40, 0, {}, ["shrink"]),
        (40, 1, {"shrinkRatio": 0}, []),
        (40, 34, {"shrinkRatio": 1}, ["shrink"]),
        (4, 1, {"minLinesForShrink": 4}, ["shrink"]),
    ],
)
def test_shrink_thresholds_follow_settings(old_count, new_count, values, expected):
    old, new = ("".join(f"Line {n}.\n" for n in range(count)) for count in (old_count, new_count))
    assert find_violated_rules(old, new, "a.md", **values) == expected
    assert find_violated_rules(old.rstrip(), new, "a.md", **values) == expected


def test_shrink_alone_has_no_repair():
    result = analyze_texts(ORIGINAL, SHRUNK + "print(1)\n")
    assert result.findings[0].to_json() == {
        "rule": "shrink",
        "severity": "warning",
        "line": 1,
        "text": "def load(rows):",
        "lostLines": 35,
    }
    assert result.propose_repair() is None


def test_shrink_that_placeholder_explains_is_one_finding():
    result = analyze_texts(ORIGINAL, build_module("load", PLACEHOLDER, "close") + "print(1)\n")
    assert [finding.rule for finding in result.findings] == ["placeholder"]
    assert result.build_repair().text == ORIGINAL + "print(1)\n"


def test_message_for_placeholder_has_location_loss_and_advice():
    heading, entry, advice = analyze_texts(ORIGINAL, DAMAGED).format_message().split("\n")
    assert "a.py" in heading
    assert entry.startswith("- line 7, `# ... existing code ...`")
    assert "10 lines (parse, clean)" in entry
    assert "in full" in advice
    assert analyze_texts(ORIGINAL, ORIGINAL + "print(1)\n").format_message() == ""


@pytest.mark.parametrize(
    ("old", "new", "expected_text"),
    [
        (ORIGINAL, SHRUNK, "from 46 lines to 10"),
        (ORIGINAL, ORIGINAL[:-12], "token limit"),
        (HELPER + MAIN, MAIN, "helper is used here"),
        (MAIN, PLACEHOLDER + MAIN, "stands for no code"),
        (None, PLACEHOLDER + MAIN, "no earlier text"),
    ],
    ids=["shrink", "cut-off", "dropped-definition", "redundant placeholder", "new file"],
)
def test_message_for_each_rule_has_specific_text(old, new, expected_text):
    assert expected_text in analyze_texts(old, new).format_message()


def test_message_many_findings_is_truncated_with_losses_first():
    steps = [f"step_{number}()\n" for number in range(60)]
    message = analyze_texts(
        "".join(steps) + ORIGINAL, PLACEHOLDER.join(steps) + DAMAGED
    ).format_message()
    assert "parse, clean" in message
    assert "- and 40 more" in message


def test_message_control_characters_are_replaced():
    new = DAMAGED.replace(PLACEHOLDER, "# ... existing code \x1b\u202e ...\n")
    assert analyze_texts(ORIGINAL, new, "a\x1b.py").format_message().replace("\n", "").isprintable()


def test_finding_multiline_placeholder_quotes_scored_line():
    new = "function f() {\n  /*\n   * ... existing code ...\n   */\n}\n"
    [finding] = analyze_texts("function f() {\n  a();\n  b();\n}\n", new, "a.js").findings
    assert (finding.line, finding.text) == (2, "* ... existing code ...")
