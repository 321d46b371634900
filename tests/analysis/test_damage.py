"""Each kind of damage and its honest look-alikes, through the check that `stet.checkEdit` runs."""

import json
import random
from pathlib import Path

import pytest

from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.workspace import Workspace
from tests.samples import ORIGINAL

CASES_DIRECTORY = Path(__file__).parent / "cases"
LABELLED_CASES = list(map(json.loads, (CASES_DIRECTORY / "damage.jsonl").read_bytes().splitlines()))
DECLINED_IDS = {"notebook/flag-python-used-cell-emptied"}


def load_written_cases():
    text = (CASES_DIRECTORY / "damage.txt").read_text(encoding="utf-8")
    for section in text.removesuffix("\n").split("\n=== ")[1:]:
        title, *lines = section.split("\n")
        texts = [
            "".join(line[1:] + "\n" for line in lines if line[:1] in prefixes)
            for prefixes in (" <-", " ~+", " <+>")
        ]
        yield pytest.param(title, *texts, id=title)


@pytest.fixture
def check_edit(tmp_path):
    with Workspace(str(tmp_path)) as workspace:
        yield lambda path, old_text, new_text: check_file(
            workspace, path, old_text or None, new_text, ChangeOrigin.STORED_FILE
        )


def list_content_lines(text):
    return [line.rstrip() for line in text.split("\n") if line.strip()]


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("title", "old_text", "new_text", "expected_text"), list(load_written_cases())
)
def test_written_case_has_expected_rule_and_repair(
    check_edit, title, old_text, new_text, expected_text, ending
):
    subject, _, description = title.partition(": ")
    path, expected_rule = subject.split()
    result = check_edit(path, old_text.replace("\n", ending), new_text.replace("\n", ending))
    rules = {finding.rule + ("?" if finding.is_notice else "") for finding in result.all_findings}
    assert rules == {expected_rule} - {"clean"}
    if result.findings:
        repair = result.build_repair()
        is_declined = description.startswith("declines")
        assert (repair and repair.text) == (
            None if is_declined else expected_text.replace("\n", ending)
        )


@pytest.mark.parametrize("case", LABELLED_CASES, ids=lambda case: case["id"])
def test_labelled_case_is_found_and_never_repaired_wrongly(check_edit, case):
    result = check_edit(case["path"], case["old"], case["new"])
    assert bool(result.all_findings) == (case["expect"] == "damage")
    if result.findings and case["id"] not in DECLINED_IDS:
        repair, expected_text = result.build_repair(), case["repaired"]
        assert (repair and list_content_lines(repair.text)) == (
            expected_text and list_content_lines(expected_text)
        )


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "cp1251", "cp437", "mac-roman", "gbk"])
def test_misread_file_is_repaired_to_edited_text(check_edit, encoding):
    rng = random.Random(encoding)
    words = ["naïve", "größer", "привет", "订单", "→", "señal", "✅"]
    old_text = "".join(f"# {index} {' '.join(rng.sample(words, 3))} .\n" for index in range(8))
    expected_text = old_text + "LIMIT = 2\n"
    result = check_edit("a.py", old_text, expected_text.encode().decode(encoding, "replace"))
    assert [finding.rule for finding in result.all_findings] == ["corrupt-text"]
    assert result.build_repair().text == expected_text


@pytest.mark.parametrize("prefix", ["{:6}\t", "{:6}→", "{}: ", "{}|", "{:3} | ", "L{}: "])
def test_numbered_listing_is_repaired_to_old_text(check_edit, prefix):
    lines = ORIGINAL.splitlines(keepends=True)
    listing = "".join(prefix.format(number) + line for number, line in enumerate(lines, 1))
    result = check_edit("a.py", ORIGINAL, listing)
    assert [finding.rule for finding in result.all_findings] == ["tool-artifact"]
    assert result.build_repair().text == ORIGINAL


def test_masked_secret_is_in_no_message(check_edit):
    result = check_edit(".env", "TOKEN=k8Jq2mZx91\n", "TOKEN=***\n")
    (finding,) = result.findings
    assert "k8Jq" not in f"{result.format_message()} {finding.to_json()} {finding.lost_text}"


def test_random_line_edits_raise_no_error_and_repairs_apply(check_edit):
    rng = random.Random(15)
    fragments = sorted({line for case in LABELLED_CASES for line in case["new"].split("\n")[-4:]})
    for case in rng.choices(LABELLED_CASES, k=80):
        lines = case["new"].split("\n")
        start = rng.randrange(len(lines))
        lines[start : start + rng.choice([0, 1, 5, 99])] = rng.sample(fragments, rng.randrange(3))
        result = check_edit(case["path"], case["old"], "\n".join(lines))
        for finding in result.all_findings:
            assert 0 <= finding.start <= finding.end <= len(result.change.new.text)
            repair = result.propose_repair([finding])
            assert repair is None or repair.text != result.change.new.original


def test_placeholder_count_above_limit_is_refused_without_repair(check_edit):
    old_text = "".join(f"start{n}();\nload{n}();\nsave{n}();\n" for n in range(2100))
    new_text = "".join(f"start{n}();\n// ... existing code ...\n" for n in range(2100))
    result = check_edit("a.js", old_text, new_text)
    assert sum(finding.rule == "placeholder" for finding in result.findings) == 2000
    assert result.propose_repair() is None
