import os
import subprocess
import sys
from contextlib import suppress

import pytest

from stet.analysis.models import REVERT_WARNING
from stet.restore import service
from stet.restore.models import RestoreAction
from stet.restore.report import format_outcome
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
def project(repo):
    repo.write("app.py", ORIGINAL)
    repo.commit_all()
    return repo


def run_restore(project, *arguments, status=0):
    process = project.run_stet("restore", *arguments)
    assert process.returncode == status, process.stdout + process.stderr
    return process.stdout


def apply_user_edit(text):
    return text.replace("sorted(save_found)", "sorted(save_found, reverse=True)")


def test_restore_diff_write_and_undo_round_trips(project):
    project.write("app.py", apply_user_edit(DAMAGED))
    project.write("new.py", build_module("load", PLACEHOLDER + build_function("save")))
    patch = run_restore(project, "--diff")
    assert "+def parse(rows):" in patch and project.read("app.py") == apply_user_edit(DAMAGED)
    subprocess.run(["git", "apply", "--check"], input=patch.encode(), cwd=project.root, check=True)

    report = run_restore(project)
    assert "parse, clean" in report and "new.py: note: no earlier text" in report
    assert project.read("app.py") == apply_user_edit(ORIGINAL)
    assert project.read("new.py") == build_module("load", "save")
    assert run_restore(project) == "Nothing to restore.\n"

    run_restore(project, "--undo")
    assert project.read("app.py") == apply_user_edit(DAMAGED)
    assert PLACEHOLDER in project.read("new.py")
    run_restore(project, "--undo", status=2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs odd names")
def test_restore_diff_with_unusual_paths_applies_with_git(repo):
    names = ["tab\t.py", 'quote".py', "two\nlines.py", "my café.py"]
    for text in (ORIGINAL, DAMAGED):
        repo.commit_all()
        for name in names:
            repo.write(name, text.rstrip())
    patch = run_restore(repo, "--diff").encode()
    subprocess.run(["git", "apply"], input=patch, cwd=repo.root, check=True)
    assert repo.run_git("status", "--short") == ""


def test_undo_modified_file_is_skipped_until_it_matches_again(project):
    project.write("earlier.py", DAMAGED)
    run_restore(project)
    project.write("app.py", DAMAGED)
    run_restore(project)
    project.write("app.py", apply_user_edit(ORIGINAL))
    assert "app.py: skipped" in run_restore(project, "--undo", status=1)
    run_restore(project, "--undo")
    assert (project.read("app.py"), project.read("earlier.py")) == (
        apply_user_edit(ORIGINAL),
        DAMAGED,
    )
    project.write("app.py", ORIGINAL)
    run_restore(project, "--undo")
    assert project.read("app.py") == DAMAGED


def test_restore_with_unwritable_store_writes_nothing(project, monkeypatch):
    project.write("app.py", DAMAGED)
    monkeypatch.setenv("STET_HOME", str(project.write("../not-a-directory", "")))
    run_restore(project, status=2)
    assert project.read("app.py") == DAMAGED


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_restore_through_link_keeps_mode_owner_and_link(project):
    project.write("app.py", DAMAGED).chmod(0o750)
    owner = os.getuid() or 1234  # only root can modify another user's file
    os.chown(project.root / "app.py", owner, -1)
    outside = project.write("../outside.py", DAMAGED)
    (project.root / "link.py").symlink_to("app.py")
    (project.root / "out.py").symlink_to(outside)
    assert "out.py: skipped" in run_restore(project, "link.py", "out.py", status=1)
    assert (project.root / "link.py").is_symlink() and project.read("app.py") == ORIGINAL
    status = (project.root / "app.py").stat()
    assert (status.st_mode & 0o777, status.st_uid) == (0o750, owner)
    assert outside.read_text() == DAMAGED


def test_restore_shrunk_file_requires_its_path(project):
    project.write("app.py", SHRUNK)
    assert REVERT_WARNING in run_restore(project, ".", status=1)
    assert project.read("app.py") == SHRUNK
    report = run_restore(project, "app.py")
    assert "reverted to the previous text" in report and REVERT_WARNING in report
    assert project.read("app.py") == ORIGINAL


def build_payment(name, *, has_old_calls=True, has_new_call=True):
    old_calls = f"    total = add_up(order)\n    bank.{name}(order.card, total)\n"
    new_call = f"    gateway.submit_{name}_request(order)\n" if has_new_call else ""
    return f"def {name}(order):\n{old_calls if has_old_calls else f'    {PLACEHOLDER}'}{new_call}"


@pytest.fixture
def payments(project):
    """A file with one verified repair, followed by two proposed ones."""
    names = ("charge", "refund")
    old_payments = [build_payment(name, has_new_call=False) for name in names]
    project.write("app.py", build_module(ORIGINAL, *old_payments))
    project.commit_all()
    new_payments = [build_payment(name, has_old_calls=False) for name in names]
    project.write("app.py", build_module(DAMAGED, *new_payments))
    return project


def build_restored_payments(has_charge, has_refund):
    charge = build_payment("charge", has_old_calls=has_charge)
    return build_module(ORIGINAL, charge, build_payment("refund", has_old_calls=has_refund))


@pytest.mark.parametrize("paths", [[], ["app.py"]])
def test_restore_with_both_levels_applies_proposals_only_with_force(payments, paths):
    report = run_restore(payments, *paths, status=1)
    assert payments.read("app.py") == build_restored_payments(False, False)
    assert "`bank.charge(order.card, total)`, may have been replaced" in report
    assert "+    bank.refund(order.card, total)" in report and "--force" in report
    assert "may have been replaced" in run_restore(payments, "--force", *paths)
    assert payments.read("app.py") == build_restored_payments(True, True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudoterminal")
def test_restore_on_terminal_asks_once_for_each_proposal(payments):
    controller, terminal = os.openpty()
    os.write(controller, b"n\ny\n")
    command = [sys.executable, "-m", "stet", "restore", "app.py"]
    with subprocess.Popen(command, cwd=payments.root, stdin=terminal, stdout=terminal) as process:
        os.close(terminal)
        output = b""
        with suppress(OSError):  # Linux reports the end of the output as an error.
            while chunk := os.read(controller, 4096):
                output += chunk
    os.close(controller)
    assert (process.returncode, output.count(b"Apply it?")) == (1, 2)
    assert payments.read("app.py") == build_restored_payments(False, True)


def test_restore_declined_repair_prints_the_reason(project):
    project.write("app.py", build_module(ORIGINAL, f"def export(rows):\n    {PLACEHOLDER}"))
    assert "The placeholder fills a body" in run_restore(project, "--force", status=1)


def test_restore_masked_secret_never_prints_it(project):
    secret = "sk-live-4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c"
    project.write("config.py", f'API_KEY = "{secret}"\n')
    project.commit_all()
    project.write("config.py", 'API_KEY = "[REDACTED]"\n')
    assert secret not in run_restore(project, "--diff", status=1) + run_restore(project)
    assert secret in project.read("config.py")


@pytest.mark.parametrize(
    ("damage", "committed"),
    [(DAMAGED, False), (DAMAGED, True), ("", False)],
    ids=["placeholder", "committed", "emptied"],
)
def test_restore_with_autocrlf_keeps_crlf(project, damage, committed):
    project.run_git("config", "core.autocrlf", "true")
    project.write("app.py", damage.replace("\n", "\r\n"))
    if committed:
        project.commit_all()
    run_restore(project, "app.py")
    assert project.read("app.py") == ORIGINAL.replace("\n", "\r\n")


@pytest.mark.parametrize("attributes", ["", "*.py working-tree-encoding=ISO-8859-1"])
def test_restore_non_utf8_file_keeps_its_bytes(project, attributes):
    def encode_latin_1(text):
        return text.replace("'parse'", "'pâté'").replace("'save'", "'é'").encode("latin-1")

    project.write(".gitattributes", attributes)
    project.write("app.py", encode_latin_1(ORIGINAL))
    project.commit_all()
    file = project.write("app.py", encode_latin_1(DAMAGED))
    run_restore(project)
    assert file.read_bytes() == encode_latin_1(ORIGINAL)


def test_restore_committed_loss_follows_rename_and_rewording(project):
    reworded = "# ... the rest of the helpers are unchanged ...\n"
    project.write("app.py", DAMAGED)
    project.commit_all()
    project.run_git("mv", "app.py", "core.py")
    project.commit_all()
    project.write("core.py", build_module("load", reworded, *NAMES[3:]))
    project.commit_all()
    # `merge` was adjacent to the placeholder, and is deleted on purpose.
    project.write("core.py", build_module("start", "load", reworded, *NAMES[4:]))
    project.commit_all()
    project.write("core.py", apply_user_edit(project.read("core.py")))
    assert run_restore(project) == "Nothing to restore.\n"
    run_restore(project, "core.py")
    assert project.read("core.py") == apply_user_edit(build_module("start", *NAMES[:3], *NAMES[4:]))


def test_restore_committed_and_new_losses_recovers_all(project):
    project.write("app.py", build_module("load", PLACEHOLDER, *NAMES[2:]))
    project.commit_all()
    project.write("app.py", build_module("load", PLACEHOLDER, "clean", PLACEHOLDER, *NAMES[4:]))
    project.commit_all()
    project.write(
        "app.py",
        build_module("load", PLACEHOLDER, "clean", PLACEHOLDER, "rank", PLACEHOLDER, *NAMES[6:]),
    )
    run_restore(project, "app.py")
    assert project.read("app.py") == ORIGINAL


def test_restore_loss_on_merged_branch_recovers_it(project):
    project.run_git("switch", "-qc", "topic")
    for added in ("export", PLACEHOLDER):
        project.write("app.py", build_module(*NAMES, added))
        project.commit_all()
    project.run_git("switch", "-q", "main")
    project.write("app.py", build_module("start", *NAMES))
    project.commit_all()
    project.run_git("merge", "-q", "--no-edit", "topic")
    run_restore(project, "app.py")
    assert project.read("app.py") == build_module("start", *NAMES, "export")


def test_restore_moved_definition_is_not_reinserted(repo):
    def build_go_file(*names):
        body = "func {0}(n int) int {{\n\t{0}Sum := helper(n)\n\treturn {0}Sum + 1\n}}\n"
        return "\n".join(
            ["package a\n", *(name if "/" in name else body.format(name) for name in names)]
        )

    repo.write("a.go", build_go_file("helper", "load", "parse", "clean", "save"))
    repo.commit_all()
    repo.write("a.go", build_go_file("load", "parse", "clean", "save"))
    assert "dropped-definition" in repo.run_stet("check").stdout
    repo.write("b.go", build_go_file("helper"))
    assert repo.run_stet("check", "a.go").returncode == 0
    repo.write("a.go", build_go_file("load", "parse", "// ... existing code ...\n", "save"))
    run_restore(repo, "a.go")
    assert repo.read("a.go") == build_go_file("load", "parse", "clean", "save")


def test_restore_with_missing_git_objects_uses_available_history(project):
    tree_id = project.run_git("rev-parse", "HEAD^{tree}").strip()
    for text in (apply_user_edit(ORIGINAL), apply_user_edit(DAMAGED)):
        project.write("app.py", text)
        project.commit_all()
    (project.root / ".git/objects" / tree_id[:2] / tree_id[2:]).unlink()
    run_restore(project, "app.py")
    assert project.read("app.py") == apply_user_edit(ORIGINAL)


def test_restore_without_earlier_version_keeps_placeholder(repo):
    repo.write("app.py", DAMAGED)
    repo.commit_all()
    assert "no earlier text" in run_restore(repo, "app.py", status=1)
    assert repo.read("app.py") == DAMAGED


def test_restore_without_git_requires_snapshot(plain_project):
    plain_project.write("app.py", DAMAGED)
    run_restore(plain_project, status=1)
    assert plain_project.read("app.py") == DAMAGED
    plain_project.write("app.py", ORIGINAL)
    plain_project.run_stet("turn", "begin")
    plain_project.write("app.py", DAMAGED)
    run_restore(plain_project)
    assert plain_project.read("app.py") == ORIGINAL


@pytest.mark.parametrize("committed", [False, True])
def test_restore_code_only_in_snapshot_recovers_it(project, committed):
    uncommitted_text = build_module("load", "parse", "draft", *NAMES[2:])
    project.write("app.py", uncommitted_text)
    project.run_stet("turn", "begin")
    project.write("app.py", DAMAGED)
    if committed:
        project.commit_all()
    project.run_stet("turn", "end")
    run_restore(project, "app.py")
    assert project.read("app.py") == uncommitted_text


@pytest.mark.parametrize("action", [RestoreAction.DIFF, RestoreAction.WRITE])
def test_restore_service_in_other_directory_formats_the_cli_output(project, action):
    project.write("src/lib.py", ORIGINAL)
    project.commit_all()
    project.write("src/lib.py", DAMAGED)
    report = format_outcome(service.run_restore(str(project.root / "src"), ["lib.py"], action))
    assert project.read("src/lib.py") == (DAMAGED if action == RestoreAction.DIFF else ORIGINAL)
    project.write("src/lib.py", DAMAGED)
    options = ["--diff"] if action == RestoreAction.DIFF else []
    process = project.run_stet("restore", *options, "lib.py", cwd="src")
    assert f"{report}\n" == process.stdout + process.stderr
