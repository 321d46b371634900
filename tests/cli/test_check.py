import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, SHRUNK, build_module
from tests.support import CHECKOUT, STET

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes or a pty")


@pytest.fixture
def project(repo):
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    return repo


def run_check(project, *arguments, cwd="."):
    """Return the exit status, and each finding's path, rule and severity."""
    process = project.run_stet("check", "--format", "json", *arguments, cwd=cwd)
    findings = json.loads(process.stdout)["findings"]
    return process.returncode, [
        (finding["path"], finding["rule"], finding["severity"]) for finding in findings
    ]


def build_error(path="app.py"):
    return path, "placeholder", "error"


def build_warning(path):
    return path, "placeholder", "warning"


def test_check_clean_edit_passes_and_stores_nothing(project, stet_home):
    project.write("app.py", build_module(*NAMES, "export"))
    process = project.run_stet("check")
    assert (process.returncode, process.stdout) == (0, "No findings in 1 file.\n")
    assert not list(stet_home.iterdir())


def test_check_each_format_reports_the_loss(project):
    path = "my café/a,b.py"
    project.write(path, ORIGINAL)
    project.commit_all()
    project.write(path, DAMAGED)
    index = (project.root / ".git/index").read_bytes()
    text, json_output, github, sarif = (
        project.run_stet("check", "--format", name, cwd="my café")
        for name in ("text", "json", "github", "sarif")
    )
    assert {text.returncode, json_output.returncode, github.returncode, sarif.returncode} == {1}
    assert text.stdout.startswith(f"{path}:7: error: ")
    assert "parse, clean" in text.stdout and f"7 | {PLACEHOLDER}" in text.stdout
    assert "\x1b" not in text.stdout
    (finding,) = json.loads(json_output.stdout)["findings"]
    assert finding.pop("lostLines") >= 8
    assert finding == {
        "path": path,
        "rule": "placeholder",
        "severity": "error",
        "line": 7,
        "text": PLACEHOLDER.strip(),
    }
    assert github.stdout.startswith("::error file=my café/a%2Cb.py,line=7,title=stet placeholder::")
    (result,) = json.loads(sarif.stdout)["runs"][0]["results"]
    location = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == ("placeholder", "error")
    assert location["artifactLocation"]["uri"] == "my%20caf%C3%A9/a%2Cb.py"
    assert location["region"]["startLine"] == 7
    assert (project.root / ".git/index").read_bytes() == index


@posix_only
@pytest.mark.parametrize(("no_color", "is_colored"), [("", True), ("1", False)])
def test_check_on_terminal_prints_color_and_progress(project, no_color, is_colored):
    project.write("app.py", DAMAGED)
    reader, writer = os.openpty()
    env = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [STET, "check", "--all"], cwd=project.root, stdout=writer, stderr=writer, env=env
    )
    os.write(writer, b"THE END")
    output = b""
    while not output.endswith(b"THE END"):  # a terminal delivers its output in chunks
        output += os.read(reader, 10_000)
    os.close(reader)
    os.close(writer)
    assert output.startswith(b"\r") and b"app.py:7:" in output
    assert (b"\x1b[" in output) == is_colored


def test_check_with_paths_selects_tracked_and_untracked_files(project):
    project.write("app.py", DAMAGED)
    project.write("new/more.py", build_module("load", PLACEHOLDER, "save"))
    project.write(".gitignore", "scratch.py\n")
    project.write("scratch.py", build_module("load", PLACEHOLDER, "save"))
    assert run_check(project) == (1, [build_error(), build_warning("new/more.py")])
    assert run_check(project, ".", "../scratch.py", cwd="new") == (
        1,
        [build_warning("new/more.py"), build_warning("scratch.py")],
    )
    assert run_check(project, project.root / "app.py", cwd="..") == (1, [build_error()])
    project.write("-odd.py", DAMAGED)
    assert run_check(project, "--", "-odd.py") == (1, [build_warning("-odd.py")])


def test_check_shrunk_file_fails_only_when_strict(project):
    project.write("app.py", SHRUNK)
    assert run_check(project) == (0, [("app.py", "shrink", "warning")])
    assert run_check(project, "--strict")[0] == 1


def test_check_staged_reads_only_the_index(project):
    project.write("app.py", DAMAGED)
    assert run_check(project, "--staged") == (0, [])
    project.run_git("add", "app.py")
    project.write("app.py", ORIGINAL)
    assert run_check(project, "--staged") == (1, [build_error()])


def test_pre_commit_hook_with_damage_rejects_first_commit(repo):
    definition = (CHECKOUT / ".pre-commit-hooks.yaml").read_text()
    entry = definition.partition("entry: stet ")[2].partition("\n")[0]
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\n{shlex.quote(STET)} {entry}\n").chmod(0o755)
    repo.write("app.py", DAMAGED)
    with pytest.raises(subprocess.CalledProcessError):
        repo.commit_all()
    repo.write("app.py", ORIGINAL)
    repo.run_git("commit", "-qam", "whole")


def test_check_since_compares_with_merge_base(project):
    project.write("other.py", SHRUNK)
    project.commit_all()
    project.run_git("branch", "topic")
    project.write("other.py", ORIGINAL)
    project.commit_all()
    project.run_git("switch", "-q", "topic")
    project.write("app.py", DAMAGED)
    project.commit_all()
    project.write("new.py", build_module("load", PLACEHOLDER, "save"))
    assert run_check(project, "--since", "main") == (1, [build_error(), build_warning("new.py")])


def test_check_all_with_many_files_finds_committed_placeholders(project):
    for index in range(320):
        project.write(f"lib/m{index}.py", f"VALUE = {index}\n")
    project.write("lib/old.py", DAMAGED)
    project.write("lib/allowed.py", DAMAGED.replace("code ...", "code ... stet: allow"))
    project.commit_all()
    project.write("app.py", DAMAGED)
    assert run_check(project, "--all") == (1, [build_error(), build_warning("lib/old.py")])


@pytest.mark.parametrize("staged", [True, False])
def test_check_renamed_file_compares_with_former_path(project, staged):
    (project.root / "app.py").unlink()
    project.write("core.py", DAMAGED)
    if staged:
        project.run_git("add", "-A")
    assert run_check(project, "core.py") == (1, [build_error("core.py")])


def test_check_split_file_reports_nothing(project):
    (project.root / "app.py").unlink()
    project.write("first.py", build_module(*NAMES[:3]))
    project.write("second.py", build_module(*NAMES[3:]))
    assert run_check(project, "--strict") == (0, [])


def test_check_nested_repository_reports_its_findings(project):
    project.write("inner/lib.py", ORIGINAL)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        project.run_git("-C", "inner", *command)
    project.write("inner/lib.py", DAMAGED)
    assert run_check(project) == (1, [build_error("inner/lib.py")])


def test_check_with_git_hook_environment_reads_nested_index(project, monkeypatch):
    project.write("inner/old.py", DAMAGED)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        project.run_git("-C", "inner", *command)
    monkeypatch.setenv("GIT_INDEX_FILE", str(project.root / ".git/index"))
    assert run_check(project, ".", "inner/old.py") == (0, [])


def test_check_corrupt_nested_repository_exits_2(project):
    (project.root / "inner/.git").mkdir(parents=True)
    project.write("inner/lib.py", DAMAGED)
    assert project.run_stet("check", cwd="inner").returncode == 2


def test_check_named_file_is_checked_or_listed_as_skipped(project):
    project.run_git("update-index", "--assume-unchanged", "app.py")
    project.write("app.py", DAMAGED)
    skipped = {"a.png": "\0", "made.py": "# @generated\n" + DAMAGED, "vendor/x.py": DAMAGED}
    for path, content in skipped.items():
        project.write(path, content)
    process = project.run_stet("check", "app.py", *skipped)
    assert process.stdout.startswith("app.py:7: error")
    assert [line.split(": ")[1:3] for line in process.stderr.splitlines()] == [
        [path, "skipped"] for path in skipped
    ]


def test_check_without_git_treats_files_as_new(plain_project):
    plain_project.write("src/app.py", DAMAGED)
    plain_project.write("fine.py", ORIGINAL)
    assert (
        run_check(plain_project, "src/app.py", "fine.py")
        == run_check(plain_project)
        == (1, [build_warning("src/app.py")])
    )
    assert plain_project.run_stet("check", "--staged").returncode == 2


def test_check_across_encodings_and_newlines_reports_same_finding(repo):
    encoders = {
        "plain": str.encode,
        "crlf": lambda text: text.replace("\n", "\r\n").encode(),
        "bom": lambda text: text.encode("utf-8-sig"),
        "unended": lambda text: text.rstrip().encode(),
        "latin": lambda text: text.replace("'load'", "'café'").encode("latin-1"),
        "odd": lambda text: text.replace("'load'", "'\f\u2028😀'").encode(),
    }
    for text in (ORIGINAL, DAMAGED):
        repo.commit_all()
        for name, encode in encoders.items():
            repo.write(f"{name}.py", encode(text))
    findings = json.loads(repo.run_stet("check", "--format", "json").stdout)["findings"]
    assert {finding.pop("path") for finding in findings} == {f"{name}.py" for name in encoders}
    assert all(finding == findings[0] for finding in findings) and findings[0]["line"] == 7


def test_check_large_or_utf32_file_is_listed_as_unchecked(project):
    project.write("huge.txt", b"line\n" * 3_400_000)
    project.write("wide.py", DAMAGED.encode("utf-32"))
    project.write("movie.bin", b"\0" * 17_000_000)
    project.write("node_modules/a/index.py", DAMAGED)
    project.write("api_pb2.py", DAMAGED)
    project.write("made.py", "# Code generated by a tool. DO NOT EDIT.\n" + DAMAGED)
    process = project.run_stet("check", "--format", "json")
    report = json.loads(process.stdout)
    assert (process.returncode, report["findings"]) == (1, [])
    assert [entry["path"] for entry in report["unchecked"]] == ["huge.txt", "wide.py"]
    assert "16 MB" in process.stderr and "UTF-32" in process.stderr


@posix_only
def test_check_links_and_fifos_are_not_followed(project):
    outside = project.write("../outside.py", DAMAGED)
    (project.root / "app.py").unlink()
    (project.root / "app.py").symlink_to(outside)
    (project.root / "loop.py").symlink_to("loop.py")
    os.mkfifo(project.root / "pipe.py")
    process = project.run_stet("check", ".", "pipe.py", "loop.py")
    assert process.returncode == 1
    assert process.stdout.startswith("app.py: unchecked: it is a link that leads out")


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["missing.py"], "no such file"),
        (["--since", "nowhere"], "knows no commit"),
        (["--since=--output=x"], "knows no commit"),
        (["--staged", "--all"], "not allowed with"),
    ],
)
def test_check_invalid_arguments_exits_2(project, arguments, expected_error):
    process = project.run_stet("check", *arguments)
    assert process.returncode == 2 and expected_error in process.stderr
