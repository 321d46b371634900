"""Baseline selection when git, snapshots and saved baselines differ."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stet.check.baseline import find_baseline_text, save_baseline, select_baseline
from stet.git.objects import read_git_versions
from stet.turns.snapshot import get_workspace_revision
from stet.workspace import Workspace
from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, build_module
from tests.support import Project, wait_for_clock_tick

DRAFT = build_module("load", "parse", "draft", *NAMES[2:])
# Dissimilar, because a similar function beside a placeholder may be a rename of the lost one.
ADDED_NAMES = ("export", "validate", "filter_by_owner", "zip", "authorize", "notify", "backup")


def check_app(project):
    with Workspace(str(project.root)) as workspace:
        git_versions = read_git_versions(workspace.root, "app.py")
        return select_baseline(workspace, "app.py", project.read("app.py"), git_versions)


def refresh_snapshot(project):
    with Workspace(str(project.root)) as workspace:
        get_workspace_revision(workspace)


def write_app(project, text):
    wait_for_clock_tick()
    project.write("app.py", text)


def write_with_snapshot(project, text):
    write_app(project, text)
    project.run_stet("turn", "begin")


def write_with_saved_baseline(project, text):
    write_app(project, text)
    with Workspace(str(project.root)) as workspace:
        save_baseline(workspace, "app.py", text)


def run_git_after_tick(project, *arguments):
    wait_for_clock_tick()
    project.run_git(*arguments)


def damage_and_find_baseline(project):
    write_app(project, DAMAGED)
    with Workspace(str(project.root)) as workspace:
        return find_baseline_text(workspace, "app.py", DAMAGED)


@pytest.fixture
def project(repo):
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    return repo


@pytest.fixture(params=[write_with_snapshot, write_with_saved_baseline])
def store_version(request):
    return request.param


def test_baseline_after_unrelated_commit_is_uncommitted_version(project, store_version):
    store_version(project, DRAFT)
    project.write("other.py", "x = 1\n")
    run_git_after_tick(project, "add", "other.py")
    run_git_after_tick(project, "commit", "-qm", "other")
    assert damage_and_find_baseline(project) == DRAFT


def test_baseline_with_staged_version_is_index_text(project):
    write_app(project, DRAFT)
    run_git_after_tick(project, "add", "app.py")
    assert damage_and_find_baseline(project) == DRAFT


def test_baseline_with_staged_damage_is_earlier_version(project, store_version):
    store_version(project, DRAFT)
    write_app(project, DAMAGED)
    run_git_after_tick(project, "add", "app.py")
    assert damage_and_find_baseline(project) == DRAFT


@pytest.mark.parametrize("git_command", ["checkout -- app.py", "stash", "reset --hard"])
def test_baseline_after_git_discards_changes_is_head(project, store_version, git_command):
    store_version(project, DRAFT)
    run_git_after_tick(project, *git_command.split())
    write_app(project, DAMAGED)
    refresh_snapshot(project)
    assert damage_and_find_baseline(project) == ORIGINAL


def test_baseline_after_stash_pop_is_stashed_text(project, store_version):
    store_version(project, DRAFT)
    run_git_after_tick(project, "stash")
    run_git_after_tick(project, "stash", "pop")
    assert damage_and_find_baseline(project) == DRAFT


def test_baseline_after_later_commit_is_committed_text(project, store_version):
    store_version(project, DRAFT)
    committed_text = build_module("load", "parse", "final", *NAMES[2:])
    write_app(project, committed_text)
    project.commit_all()
    assert damage_and_find_baseline(project) == committed_text


def test_select_baseline_shrunk_only_since_snapshot_reports_nothing(project):
    write_with_snapshot(project, build_module(*NAMES, *(f"{name}_again" for name in NAMES * 2)))
    write_app(project, build_module(*NAMES, "export"))
    assert not check_app(project).findings


def test_baseline_with_corrupt_store_is_head(project, stet_home):
    write_with_saved_baseline(project, DRAFT)
    for file in stet_home.rglob("state.db*"):
        file.write_bytes(b"not a database" * 100)
    assert damage_and_find_baseline(project) == ORIGINAL


@settings(max_examples=12)
@given(steps=st.lists(st.tuples(st.booleans(), st.integers(0, 50)), min_size=1, max_size=6))
def test_select_baseline_after_interleaved_edits_and_damage_repairs_everything(
    tmp_path_factory, steps
):
    project = Project(tmp_path_factory.mktemp("work").resolve())
    expected_names, elided_names = list(NAMES), set()

    def build_damaged_text():
        return build_module(
            *(PLACEHOLDER if name in elided_names else name for name in expected_names)
        )

    for step_index, (is_addition, index) in enumerate([(True, 0), *steps]):
        index %= len(expected_names)
        if is_addition:
            expected_names.insert(index, ADDED_NAMES[step_index])
        elif elided_names.isdisjoint(expected_names[max(index - 1, 0) : index + 2]):
            elided_names.add(expected_names[index])
        project.write("app.py", build_damaged_text())
        refresh_snapshot(project)
    result = check_app(project)
    assert len(result.findings) == len(elided_names)
    assert not elided_names or result.build_repair(result.findings).text == build_module(
        *expected_names
    )
