import pytest

from stet.check.acceptances import accept_findings
from stet.check.file_check import check_file
from stet.check.filters import ChangeOrigin
from stet.workspace import Workspace
from tests.samples import (
    DAMAGED,
    NAMES,
    ORIGINAL,
    PLACEHOLDER,
    SHRUNK,
    build_function,
    build_module,
)


@pytest.fixture
def workspace(repo):
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    with Workspace(str(repo.root)) as workspace:
        yield workspace


def check_app(workspace, old_text, new_text):
    return check_file(workspace, "app.py", old_text, new_text, ChangeOrigin.STORED_FILE)


def list_finding_lines(result):
    return [finding.line for finding in result.findings]


def test_acceptance_after_edits_and_rename_applies_to_cli(repo, workspace):
    # The editor saw a text without `parse`, so HEAD makes the loss look larger.
    accept_findings(workspace, check_app(workspace, build_module("load", *NAMES[2:]), DAMAGED))
    repo.write("app.py", build_module("start", DAMAGED.replace("sorted(save_found)", "save_found")))
    assert repo.run_stet("check", "--all").returncode == 0
    repo.run_git("mv", "app.py", "core.py")
    repo.run_git("add", "-A")
    assert repo.run_stet("check", "--staged").returncode == 0


def test_acceptance_with_further_loss_reports_it(workspace):
    accept_findings(workspace, check_app(workspace, ORIGINAL, DAMAGED))
    assert list_finding_lines(check_app(workspace, ORIGINAL, DAMAGED)) == []
    assert list_finding_lines(
        check_app(workspace, ORIGINAL, build_module("load", PLACEHOLDER, *NAMES[4:]))
    ) == [7]
    assert list_finding_lines(
        check_app(
            workspace,
            ORIGINAL,
            build_module("load", PLACEHOLDER, *NAMES[3:6], PLACEHOLDER, "close"),
        )
    ) == [28]
    assert list_finding_lines(
        check_app(workspace, build_module("load", "parse", "draft", *NAMES[2:]), DAMAGED)
    ) == [7]


def test_acceptance_of_one_identical_placeholder_keeps_the_other(workspace):
    text = build_module(
        "load",
        PLACEHOLDER + build_function("parse"),
        "clean",
        PLACEHOLDER + build_function("merge"),
        *NAMES[4:],
    )
    result = check_app(workspace, ORIGINAL, text)
    accept_findings(workspace, result, result.findings[:1])
    assert list_finding_lines(check_app(workspace, ORIGINAL, "import os\n" + text)) == [
        result.findings[1].line + 1
    ]


def test_acceptance_of_shrink_allows_edits_but_not_emptying(workspace):
    accept_findings(workspace, check_app(workspace, ORIGINAL, SHRUNK))
    assert (
        list_finding_lines(
            check_app(workspace, ORIGINAL, "import os\n" + SHRUNK.replace("sorted", "list"))
        )
        == []
    )
    assert list_finding_lines(check_app(workspace, ORIGINAL, "")) == [1]
