"""A definition that moves to another file, in a language where that needs no import."""

import pytest

from tests.hooks.agents import prefix_lines

CALLER = "package a\n\nfunc Run() int {\n\treturn double(2)\n}\n"
CALLED = "\nfunc double(n int) int {\n\tm := n * 2\n\treturn m\n}\n"
SIBLING = f"package a\n{CALLED}"


@pytest.fixture(autouse=True)
def go_package(project):
    project.write("a.go", CALLER + CALLED)


def test_command_that_moves_definition_is_not_reported(claude, project):
    project.write("stet.toml", 'rules.discarded-work = "off"\n')
    drop = f"echo '{CALLER}' > a.go"
    assert "double is used here" in claude.run_command(drop).model_message
    project.write("a.go", CALLER + CALLED)
    assert claude.run_command(f"{drop}; echo '{SIBLING}' > b.go").body == {}


@pytest.mark.parametrize("has_git", [False, True])
def test_write_after_definition_was_copied_passes(claude, project, request, has_git):
    if has_git:
        request.getfixturevalue("repo").commit_all()
    claude.save_file("b.go", SIBLING)
    assert claude.send_before(claude.build_write("a.go", CALLER)).body == {}


def test_patch_that_moves_definition_passes(codex):
    files = "".join(
        f"*** Add File: {path}\n{prefix_lines('+', text)}"
        for path, text in (("a.go", CALLER), ("b.go", SIBLING))
    )
    assert codex.send_before(codex.build_patch(files)).body == {}


def test_write_with_preexisting_duplicate_elsewhere_is_denied(claude, repo):
    repo.write("other/b.go", SIBLING)
    repo.commit_all()
    assert claude.send_before(claude.build_write("a.go", CALLER)).decision == "deny"


def test_write_when_git_fails_is_denied(claude, project):
    (project.root / ".git").mkdir()
    assert claude.send_before(claude.build_write("a.go", CALLER)).decision == "deny"
