"""`stet setup --project`, and what `stet doctor` says about a project."""

import json
import subprocess

import pytest

from tests.support import STET, Project

FILES = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/hooks.json",
    "opencode": ".opencode/plugins/stet.js",
    "copilot": ".github/hooks/stet.json",
}


@pytest.fixture
def project(home, monkeypatch):
    project = Project(home.root / "work")
    monkeypatch.chdir(project.write("src/app.py", "").parent)
    project.run_git("init", "-q")
    return project


def list_new_files(project):
    return project.run_git("ls-files", "--others", "--exclude=src").split()


@pytest.mark.parametrize("agent", FILES)
def test_project_setup_is_portable_verifiable_and_removable(
    home, project, run_stet, add_program, agent
):
    assert "not on your PATH" in run_stet("setup", agent, "--project")[1]
    assert list_new_files(project) == [FILES[agent]]
    assert STET not in project.read(FILES[agent])
    status, report = run_stet("doctor")
    assert status == 1 and "`stet` is not on the PATH" in report
    add_program("stet", STET)
    home.write(
        ".copilot/config.json", "// note\n" + json.dumps({"trustedFolders": [str(home.root)]})
    )
    status, report = run_stet("doctor")
    assert status == 0 and f"{agent:9}live: the project's hook" in report
    run_stet("setup", "--project", "--remove")
    assert list_new_files(project) == []


def test_project_hook_without_stet_is_silent(project, run_stet):
    run_stet("setup", "gemini", "--project")
    (group,) = json.loads(project.read(FILES["gemini"]))["hooks"]["BeforeTool"]
    result = subprocess.run(["sh", "-c", group["hooks"][0]["command"]], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_doctor_reports_untrusted_copilot_project(project, run_stet, add_program):
    add_program("stet", STET)
    run_stet("setup", "copilot", "--project")
    status, report = run_stet("doctor")
    assert status == 1 and "untrusted" in report


@pytest.mark.parametrize("agent", ["claude", "copilot", "opencode"])
def test_doctor_runs_no_command_of_project(project, run_stet, add_program, agent):
    add_program("stet", STET)
    run_stet("setup", agent, "--project")
    program = project.write("tools/stet", f"#!/bin/sh\n: >'{project.root}/ran'\n")
    program.chmod(0o755)
    text = project.read(FILES[agent]).replace('"stet', f'"{program}')
    project.write(FILES[agent], text.replace(" 2>${null-/dev/null}; exit 0", ""))
    assert f"{agent:9}not set up" not in run_stet("doctor")[1]
    assert not (project.root / "ran").exists()


def test_project_setup_outside_project_changes_nothing(home, project, run_stet, monkeypatch):
    settings_file = home.write(".claude/settings.json", "{}")
    (project.root / ".claude").symlink_to(settings_file.parent)
    assert "leads out of the project" in run_stet("setup", "claude", "--project")[1]
    assert run_stet("doctor")[0] == 0
    assert "no plugin from a project" in run_stet("setup", "dsh", "--project")[1]
    monkeypatch.chdir(home.root)
    assert "home directory" in run_stet("setup", "claude", "--project")[1]
    assert settings_file.read_text() == "{}"


def test_doctor_names_settings_files_that_are_not_read(home, project, run_stet):
    paths = [home.write("stet.toml", ""), project.write("web/stet.toml", "")]
    project.write("stet.toml", "")
    status, report = run_stet("doctor")
    lines = [line for line in report.splitlines() if line.startswith("settings")]
    assert status == 0
    assert [line.partition(";")[0] for line in lines] == [f"settings not read: {p}" for p in paths]
