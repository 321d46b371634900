import ast
import json
import random
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pytest

from stet.analysis.analyzer import analyze_change
from stet.analysis.source import TextChange
from stet.settings import Settings
from tests.analysis.file_formats import FILE_FORMATS
from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, build_function, build_module

CASES_DIRECTORY = Path(__file__).parent / "cases"
JS_PLACEHOLDER = "// ... existing code ...\n"

# The ids in edits.jsonl whose labelled repair is declined. Every other one must be correct.
KNOWN_DECLINED_IDS = {"haskell-3376620"}


class RepairCase(NamedTuple):
    title: str
    path: str
    old_text: str
    new_text: str
    expected_text: str | None  # None if no repair may be verified.
    is_proposal: bool


def load_repair_cases():
    for block in (CASES_DIRECTORY / "repairs.txt").read_text("utf-8").split("\n=== ")[1:]:
        title, *lines = block.splitlines()
        path, _, description = title.partition(": ")
        old_text, new_text, expected_text = (
            "".join(line[1:] + "\n" for line in lines if line[:1] in prefixes)
            for prefixes in (" <-", " ~+", " <+>")
        )
        expected_text = None if description.startswith("declines") else expected_text
        is_proposal = description.startswith("proposes")
        yield RepairCase(title, path, old_text, new_text, expected_text, is_proposal)


REPAIR_CASES = list(load_repair_cases())
LABELLED_EDITS = list(map(json.loads, (CASES_DIRECTORY / "edits.jsonl").read_bytes().splitlines()))
WRONG_REPAIRS = list(
    map(json.loads, (CASES_DIRECTORY / "wrong-repairs.jsonl").read_bytes().splitlines())
)
# The other ids in wrong-repairs.jsonl get a proposal or no repair.
VERIFIED_WRONG_REPAIR_IDS = {
    "restored-code-calls-lost-helper",
    "restored-code-needs-lost-import",
    "finally-clause-stays-lost",
    "dependency-array-ellipsis-remains",
    "named-members-outside-gap",
}


def analyze_edit(old_text, new_text, path="a.py"):
    return analyze_change(TextChange(path, old_text, new_text), Settings())


def get_repaired_text(old_text, new_text, path="a.py"):
    repair = analyze_edit(old_text, new_text, path).build_repair()
    return repair and repair.text


@pytest.mark.parametrize("case", REPAIR_CASES, ids=lambda case: case.title)
def test_repair_of_written_case_has_expected_text_and_edits(case):
    result = analyze_edit(case.old_text, case.new_text, case.path)
    assert any(finding.lost_text for finding in result.findings)
    repair = result.propose_repair() if case.is_proposal else result.build_repair()
    assert (repair and repair.text) == case.expected_text
    if repair:
        assert repair.is_verified != case.is_proposal
        text = case.new_text
        for start, end, replacement in reversed(repair.edits):
            text = text[:start] + replacement + text[end:]
        assert text == case.expected_text


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_repair_in_any_file_format_preserves_the_format(file_format):
    convert = FILE_FORMATS[file_format]
    for title, path, old_text, new_text, expected_text, is_proposal in REPAIR_CASES:
        if not is_proposal and path.startswith(("a.js", "a.ts", "a.html", "a.y")):
            repaired_text = get_repaired_text(convert(old_text), convert(new_text), path)
            assert repaired_text == (expected_text and convert(expected_text)), title


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_repair_after_format_change_uses_the_new_format(file_format):
    convert = FILE_FORMATS[file_format]
    for new_text in (DAMAGED, build_module(PLACEHOLDER, *NAMES[2:])):
        assert get_repaired_text(ORIGINAL, convert(new_text)) == convert(ORIGINAL)
        assert get_repaired_text(convert(ORIGINAL), new_text) == ORIGINAL


def test_repair_of_invalid_utf8_and_control_characters_preserves_them():
    body = "    name = 'caf\udce9\f\u2028😀'  \r\n\t\n    return name\n"
    repaired_text = get_repaired_text(f"def f():\n{body}", f"def g():\n    {PLACEHOLDER}")
    assert repaired_text == f"def g():\n{body}"


def list_nonblank_lines(text):
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def test_repair_of_labelled_edits_matches_the_labels():
    declined_ids = set()
    for case in LABELLED_EDITS:
        if expected_text := case.get("repaired"):
            text = get_repaired_text(case["old"], case["new"], case["path"])
            if text is None:
                declined_ids.add(case["id"])
            else:
                assert list_nonblank_lines(text) == list_nonblank_lines(expected_text), case["id"]
    assert declined_ids == KNOWN_DECLINED_IDS


@pytest.mark.parametrize("case", WRONG_REPAIRS, ids=lambda case: case["id"])
def test_repair_of_known_wrong_reading_is_right_or_not_verified(case):
    text = get_repaired_text(case["old"], case["new"], case["path"])
    assert (text is not None) == (case["id"] in VERIFIED_WRONG_REPAIR_IDS)
    if text is not None:
        assert list_nonblank_lines(text) == list_nonblank_lines(case["repaired"])


def test_proposal_next_to_changed_line_names_the_ambiguous_line():
    case = next(case for case in REPAIR_CASES if "gateway.capture_payment" in case.new_text)
    [ambiguity] = analyze_edit(case.old_text, case.new_text).propose_repair().ambiguities
    assert "Line 3 of the old text, `bank.charge(order.card, total)`" in ambiguity


@pytest.mark.parametrize(("old_unit", "new_unit"), list(permutations(("\t", "  ", "    "), 2)))
def test_repair_after_indentation_style_change_uses_the_new_style(old_unit, new_unit):
    def build_class(unit, *names):
        method = "\tdef {0}(self):\n\t\tif self.{0}_flag:\n\t\t\treturn {0!r}\n\n"
        members = (f"\t{name}" if name == PLACEHOLDER else method.format(name) for name in names)
        return f"class Job:\n{''.join(members)}".replace("\t", unit)

    new_text = build_class(new_unit, "load", PLACEHOLDER, "close")
    repaired_text = get_repaired_text(build_class(old_unit, *NAMES), new_text)
    assert repaired_text == build_class(new_unit, *NAMES)


@pytest.mark.parametrize(("old_word", "new_word"), list(permutations(("café", "caf\udce9"))))
def test_repair_that_would_mix_encodings_is_declined(old_word, new_word):
    old_text = f"# {old_word}\n" + ORIGINAL.replace("'parse'", f"'{old_word}'")
    assert analyze_edit(old_text, f"# {new_word}\n{DAMAGED}").propose_repair() is None
    assert get_repaired_text(old_text, f"# {old_word}\n{DAMAGED}") == old_text


@pytest.mark.parametrize(
    ("path", "new_code"),
    [
        ("a.js", f"function stop() {{\n  {JS_PLACEHOLDER}}}\n"),
        ("a.js", "function stop() { /* ... existing code ... */ }\n"),
        ("a.py", f"def stop():\n    {PLACEHOLDER}    pass\n"),
        ("a.py", f"if ready:\n    {PLACEHOLDER}else:\n    wait()\n"),
    ],
)
def test_placeholder_that_fills_a_new_body_is_not_removed(path, new_code):
    result = analyze_edit("start()\n", f"start()\n{new_code}", path)
    assert result.findings
    assert result.propose_repair() is None


def test_repair_above_elided_block_start_restores_import_of_a_local_name():
    tail = "        let mut io = Source(io);\n        Ok(io)\n    }\n}\n"
    elided_text = "use std::io;\n\nimpl Aio {\n    fn new(io: E) -> io::Result<Self> {\n"
    old_text = f"use std::fmt;\n{elided_text}{tail}"
    assert get_repaired_text(old_text, f"use std::fmt;\n{JS_PLACEHOLDER}{tail}", "a.rs") == old_text


def list_statement_runs(text):
    """Yield (start index, stop index, column) of each multi-line run of sibling statements."""
    for node in ast.walk(ast.parse(text)):
        for body in (getattr(node, "body", None), getattr(node, "orelse", None)):
            statements = body if isinstance(body, list) else []
            for index, first in enumerate(statements):
                start = min(n.lineno for n in (first, *getattr(first, "decorator_list", ()))) - 1
                if text.split("\n")[start].lstrip().startswith("elif"):
                    continue
                for last in statements[index:]:
                    if last.end_lineno - start > 1:
                        yield start, last.end_lineno, first.col_offset


def test_repair_of_any_elided_run_of_python_statements_is_exact():
    texts = {
        case["old"]
        for case in LABELLED_EDITS
        if case["path"].endswith(".py") and case.get("repaired")
    }
    assert texts
    for text in sorted(texts):
        lines = text.splitlines(keepends=True)
        runs = list(list_statement_runs(text))
        assert runs
        for start, stop, column in runs:
            new_text = "".join([*lines[:start], " " * column + PLACEHOLDER, *lines[stop:]])
            assert get_repaired_text(text, new_text) == text, new_text


def test_repair_of_one_finding_leaves_the_other_placeholder():
    new_text = build_module("load", PLACEHOLDER, "clean", PLACEHOLDER, *NAMES[5:])
    result = analyze_edit(ORIGINAL, new_text)
    first, second = result.findings
    assert first.loss_description == "4 lines (parse)"
    assert second.loss_description == "10 lines (merge, rank)"
    assert result.build_repair([first]).text == build_module(*NAMES[:3], PLACEHOLDER, *NAMES[5:])
    assert result.build_repair([second]).text == build_module("load", PLACEHOLDER, *NAMES[2:])


def test_repair_of_placeholder_with_instruction_quotes_it_in_a_note():
    placeholder = "# ... same as before, but call the new helper instead ...\n"
    repair = analyze_edit(ORIGINAL, DAMAGED.replace(PLACEHOLDER, placeholder)).build_repair()
    assert repair.text == ORIGINAL
    [note] = repair.notes
    assert "line 7" in note and "call the new helper" in note


def test_repair_with_unrelated_deletion_keeps_it_and_adds_a_note():
    new_text = build_module("load", PLACEHOLDER, *NAMES[3:6], "close")
    repair = analyze_edit(ORIGINAL, new_text).build_repair()
    assert repair.text == build_module(*NAMES[:6], "close")
    [note] = repair.notes
    assert "4 lines (save)" in note
    assert analyze_edit(ORIGINAL, DAMAGED).build_repair().notes == []


def test_repair_with_moved_function_does_not_duplicate_it():
    new_text = build_module("load", PLACEHOLDER, *NAMES[3:], "parse")
    assert get_repaired_text(ORIGINAL, new_text) == build_module("load", *NAMES[2:], "parse")


def test_repair_that_would_define_a_name_twice_is_declined():
    redefinition = "def parse(rows, cache):\n    return cache or parse(rows)\n"
    new_text = build_module("load", PLACEHOLDER, *NAMES[3:], redefinition)
    assert get_repaired_text(ORIGINAL, new_text) is None


def test_repair_of_redundant_placeholder_deletes_it_with_its_blank_lines():
    assert get_repaired_text(ORIGINAL, build_module("load", PLACEHOLDER, *NAMES[1:])) == ORIGINAL
    assert get_repaired_text(None, build_module("load", PLACEHOLDER)) == build_function("load")


def test_repair_of_redundant_placeholder_as_whole_body_is_declined():
    assert get_repaired_text(None, f"def load():\n    {PLACEHOLDER}") is None


@pytest.mark.parametrize(
    ("path", "old_line", "new_line"),
    [
        ("a.js", "open(); read(1); close();", "open(); // ... rest unchanged ..."),
        ("a.py", "total = net + tax + tip", "total = net  # ... rest unchanged ..."),
        ("a.sh", "build --one --two --three", "build --one # ... existing flags ..."),
    ],
)
def test_placeholder_for_end_of_line_reports_the_line_as_lost(path, old_line, new_line):
    result = analyze_edit(f"start()\n{old_line}\nend()\n", f"start()\n{new_line}\nend()\n", path)
    assert [finding.lost_text for finding in result.findings] == [old_line]
    assert result.build_repair() is None


EXTREME_FILES = {
    "long line": ("start();\n", "x = '" + "a" * 5_000_000 + "';\ngo();\n", "stop();\n"),
    "deep brackets": ("x =\n" + "[\n" * 2000, "first(),\nsecond(),\n", "]\n" * 2000),
    "identical lines": ("start();\n", "step();\n" * 5000, "stop();\n"),
}


@pytest.mark.parametrize("name", EXTREME_FILES)
def test_repair_of_extreme_file_is_exact(name):
    prefix, elided_text, suffix = EXTREME_FILES[name]
    old_text = prefix + elided_text + suffix
    assert get_repaired_text(old_text, prefix + JS_PLACEHOLDER + suffix, "a.js") == old_text


def test_repair_of_thousand_placeholders_is_exact():
    old_text = "".join(f"keep{n}();\nlost{n}();\ngone{n}();\n" for n in range(1000))
    new_text = "".join(f"keep{n}();\n{JS_PLACEHOLDER}" for n in range(1000))
    assert get_repaired_text(old_text, new_text, "a.js") == old_text


def test_repair_of_randomly_mutated_edit_preserves_added_line():
    rng = random.Random(0)
    placeholders = [JS_PLACEHOLDER, PLACEHOLDER]
    fragments = [*placeholders, "}\n", "{\n", "\n", "else { /* ... same as before ... */ }\n"]
    repair_count = 0
    for case in REPAIR_CASES:
        lines = case.new_text.splitlines(keepends=True)
        for _ in range(2):
            index = rng.randrange(len(lines))
            lines[index : index + rng.randrange(2)] = [rng.choice(fragments + lines)]
            lines.insert(rng.randrange(len(lines)), rng.choice(placeholders))
            new_text = "".join(["own_line();\n\n", *lines])
            if repair := analyze_edit(case.old_text, new_text, case.path).propose_repair():
                assert "own_line();" in repair.text, case.title
                repair_count += 1
    # A mutated edit may be declined, but the property needs enough repairs to be tested at all.
    assert repair_count >= len(REPAIR_CASES) // 2
