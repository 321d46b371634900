"""`stet accept`, and the expiry of acceptances without a server."""

import json

import pytest

from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, SHRUNK, build_module
from tests.support import Project, wait_for_clock_tick

TWO_PLACEHOLDERS = build_module("load", PLACEHOLDER, *NAMES[3:6], PLACEHOLDER, "close")


@pytest.fixture
def project(repo):
    repo.write("src/app.py", ORIGINAL)
    repo.commit_all()
    return repo


def list_finding_lines(project):
    report = json.loads(project.run_stet("check", "--format", "json").stdout)
    return [finding["line"] for finding in report["findings"]]


def test_accept_and_revoke_by_line_change_only_that_finding(project):
    project.write("src/app.py", TWO_PLACEHOLDERS)
    result = project.run_stet("accept", "app.py:28", cwd="src")
    assert result.stdout.startswith("Accepted src/app.py:28: This placeholder replaced")
    assert list_finding_lines(project) == [7]
    assert project.run_stet("accept", "src").returncode == 0
    listed = json.loads(project.run_stet("accept", "--list", "--json").stdout)["acceptances"]
    assert [(item["path"], item["line"]) for item in listed] == [
        ("src/app.py", 7),
        ("src/app.py", 28),
    ]
    assert project.run_stet("accept", "--revoke", "src/app.py:28").returncode == 0
    assert list_finding_lines(project) == [28]


@pytest.mark.parametrize("damaged_text", [DAMAGED, SHRUNK], ids=["placeholder", "shrink"])
def test_acceptance_after_git_checkout_does_not_cover_the_same_damage(project, damaged_text):
    project.write("src/app.py", damaged_text)
    project.run_stet("accept", "src/app.py")
    wait_for_clock_tick()
    project.write("src/app.py", "import os\n" + damaged_text)
    assert list_finding_lines(project) == []
    project.run_git("checkout", ".")
    project.write("src/app.py", damaged_text)
    assert len(list_finding_lines(project)) == 1
    assert project.run_stet("accept", "--list").stdout == "No accepted findings.\n"


def test_hook_after_the_code_returns_denies_the_accepted_text(project):
    path = project.write("src/app.py", DAMAGED)
    project.run_stet("accept", "src/app.py")
    wait_for_clock_tick()
    project.write("src/app.py", ORIGINAL)
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "one",
        "cwd": str(project.root),
        "tool_name": "Write",
        "tool_input": {"file_path": str(path), "content": DAMAGED},
    }
    assert '"deny"' in project.run_stet("hook", "claude", stdin=json.dumps(event)).stdout


def test_accept_in_a_nested_repository_covers_a_committed_placeholder(project):
    nested = Project(project.root / "nested")
    nested.write("a:1", DAMAGED)
    nested.run_git("init", "-q")
    nested.commit_all()
    assert nested.run_stet("check", "--all").returncode == 1
    assert project.run_stet("accept", "nested/a:1").returncode == 0
    assert nested.run_stet("check", "--all").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "exit_status", "message"),
    [
        ([], 2, "name a PATH"),
        (["missing.py:3"], 2, "no such file"),
        (["src/app.py"], 1, "no finding"),
        (["--revoke", "src/app.py"], 1, "no acceptance"),
    ],
)
def test_accept_with_nothing_to_change_reports_it(project, arguments, exit_status, message):
    result = project.run_stet("accept", *arguments)
    assert result.returncode == exit_status
    assert message in result.stderr
