"""The findings that each origin of a change reports."""

import pytest

from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin, get_active_keys
from stet.check.related_changes import find_related_changes
from stet.workspace import Workspace
from tests.samples import DAMAGED, NAMES, ORIGINAL, SHRUNK, build_module

ALLOWED_PLACEHOLDER = DAMAGED.replace("code ...", "code ... stet: allow")
TRUNCATED = ORIGINAL.partition("== 'save'")[0]


@pytest.fixture
def workspace(plain_project):
    with Workspace(str(plain_project.root)) as workspace:
        yield workspace


def list_rules(workspace, new_text, origin, old_text=ORIGINAL, **options):
    result = check_file(workspace, "app.py", old_text, new_text, origin, **options)
    return [finding.rule for finding in result.findings]


@pytest.mark.parametrize(
    ("new_text", "rule", "expected_origins"),
    [
        (DAMAGED, "placeholder", " ".join(ChangeOrigin)),
        (ALLOWED_PLACEHOLDER, "placeholder", "partial_edit applied_edit full_write shell_command"),
        (SHRUNK, "shrink", "full_write stored_file"),
        ("", "shrink", "full_write shell_command stored_file"),
        (
            TRUNCATED,
            "cut-off",
            "partial_edit applied_edit full_write shell_command stored_file saved_version",
        ),
    ],
    ids=["placeholder", "new-allow", "shrunk", "emptied", "truncated"],
)
def test_check_file_for_each_origin_applies_its_rules(workspace, new_text, rule, expected_origins):
    origins = [origin for origin in ChangeOrigin if rule in list_rules(workspace, new_text, origin)]
    assert origins == expected_origins.split()


@pytest.mark.parametrize("origin", ChangeOrigin)
def test_check_file_reformatted_text_reports_no_shrink(workspace, origin):
    old_text = "VALUES = [\n" + "".join(f"    {value},\n" for value in range(100)) + "]\n"
    new_text = " ".join(old_text.split()) + "\n"
    active_keys = frozenset({("shrink",)})
    assert list_rules(workspace, new_text, origin, old_text, active_keys=active_keys) == []


def test_check_file_typing_keeps_only_active_findings(workspace):
    result = check_file(workspace, "app.py", ORIGINAL, SHRUNK, ChangeOrigin.STORED_FILE)
    options = {"origin": ChangeOrigin.TYPING, "active_keys": get_active_keys(result)}
    assert list_rules(workspace, "import os\n" + SHRUNK, **options) == ["shrink"]
    assert list_rules(workspace, TRUNCATED, **options) == []


@pytest.mark.parametrize(("other_path", "expected"), [("rest.py", []), ("app.bak", ["shrink"])])
def test_check_file_shell_split_requires_same_extension(workspace, other_path, expected):
    new_text = build_module("load")
    call_texts = {"app.py": (ORIGINAL, new_text), other_path: (None, build_module(*NAMES[1:]))}
    related_changes = find_related_changes(workspace, ["app.py"], call_texts)
    origin = ChangeOrigin.SHELL_COMMAND
    assert list_rules(workspace, new_text, origin, related_changes=related_changes) == expected
