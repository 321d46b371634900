"""`stet setup` and `stet doctor` for the agents that have hooks."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stet.installer import jsonc
from tests.hooks.agents import GeminiAgent
from tests.support import STET, Project

pytestmark = pytest.mark.usefixtures("home")

FILES = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/hooks.json",
    "opencode": ".config/opencode/plugins/stet.js",
    "copilot": ".copilot/hooks/stet.json",
}
USER_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit --all"}]}
ASYNC = {"async": True}
USER_SETTINGS = {"model": "größer", "ratio": 1.50, "hooks": {"PreToolUse": [USER_HOOK], "Stop": []}}
FORMATTED = json.dumps(USER_SETTINGS, indent=2, ensure_ascii=False) + "\n"
SETTINGS_FILES = {
    "tidy": FORMATTED.encode(),
    "crlf": FORMATTED.replace("\n", "\r\n").encode(),
    "bom": FORMATTED.encode("utf-8-sig"),
    "latin-1": FORMATTED.encode("latin-1"),
    "tabs": json.dumps(USER_SETTINGS, indent="\t").encode(),
    "one line": json.dumps(USER_SETTINGS, separators=(",", ":")).encode(),
    "comments": b'// mine\n{\n  "url": "http://a/*", /* x */\n  "b": 1e2 // last\n}\n',
    "only a comment": b"// nothing yet",
    "empty": b"",
    "no members": b"{}",
}


def read_all_files(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file()}


def edit_settings(home, agent, edit):
    document = json.loads(home.read(FILES[agent]))
    edit(document)
    home.write(FILES[agent], json.dumps(document, indent=2))


@pytest.mark.parametrize("agent", FILES)
def test_setup_is_idempotent_verifiable_and_removable(home, run_stet, agent):
    assert run_stet("setup", agent)[0] == 0
    first_content = read_all_files(home)
    assert sorted(path.name for path in first_content) == ["SKILL.md", Path(FILES[agent]).name]
    assert run_stet("setup", agent)[0] == 0
    assert read_all_files(home) == first_content
    status, report = run_stet("doctor")
    assert status == 0 and f"{agent:9}live" in report and report.count("live") == 1
    assert run_stet("setup", agent, "--remove")[0] == 0
    assert read_all_files(home) == {}
    assert "not set up" in run_stet("setup", agent, "--remove")[1]


@pytest.mark.parametrize("content", SETTINGS_FILES.values(), ids=SETTINGS_FILES)
def test_setup_preserves_settings_format(home, run_stet, content):
    file = home.write(FILES["claude"], content)
    assert run_stet("setup", "claude")[0] == 0
    after = file.read_bytes()
    hooks = jsonc.parse_jsonc(after.decode(errors="replace"))["hooks"]
    assert "hook claude" in hooks["PreToolUse"][-1]["hooks"][0]["command"]
    rest = iter(after)
    assert all(byte in rest for byte in content), "bytes were only added"
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    run_stet("setup", "claude", "--remove")
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1,\n"b" 2}', "line 2"),
        (FORMATTED[:-20].encode(), "line"),
        (FORMATTED.encode("utf-16"), "UTF-16"),
        (b"[]", "JSON objects"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop must be an array"),
    ],
)
def test_setup_with_invalid_settings_changes_nothing(home, run_stet, content, cause):
    file = home.write(FILES["claude"], content)
    status, message = run_stet("setup", "claude")
    assert status == 2 and cause in message and "settings.json" in message
    assert read_all_files(home) == {file: content}


def test_removal_keeps_later_additions(home, run_stet):
    run_stet("setup", "claude")
    edit_settings(
        home,
        "claude",
        lambda document: document["hooks"]["Stop"][0]["hooks"].extend(USER_HOOK["hooks"]),
    )
    edit_settings(home, "claude", lambda document: document.update(theme="dark"))
    run_stet("setup", "claude", "--remove")
    expected = {"hooks": {"Stop": [{"hooks": USER_HOOK["hooks"]}]}, "theme": "dark"}
    assert json.loads(home.read(FILES["claude"])) == expected


@pytest.mark.parametrize("line", ["audit; stet hook claude", "STET_HOME=/a stet hook claude"])
def test_user_command_that_also_runs_stet_is_kept(home, run_stet, line):
    user_settings = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": line}]}]}}
    home.write(FILES["claude"], json.dumps(user_settings))
    run_stet("setup", "claude")
    assert line in home.read(FILES["claude"])
    run_stet("setup", "claude", "--remove")
    assert json.loads(home.read(FILES["claude"])) == user_settings


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_setup_keeps_link_and_mode_and_rejects_read_only_file(home, run_stet):
    real = home.write("dotfiles/codex.json", FORMATTED)
    real.chmod(0o400)
    (home.root / ".codex").mkdir()
    (home.root / FILES["codex"]).symlink_to(real)
    assert "read-only" in run_stet("setup", "codex")[1]
    real.chmod(0o600)
    run_stet("setup", "codex")
    assert "hook codex" in real.read_text() and real.stat().st_mode & 0o777 == 0o600


def test_setup_honors_agent_config_directory_variable(home, run_stet, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home.root / "elsewhere"))
    run_stet("setup", "claude")
    assert "hook claude" in home.read("elsewhere/settings.json")


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
def test_missing_executable_blocks_nothing_and_fails_doctor(home, run_stet):
    program = home.root / "it's $HOME" / "stet"
    program.parent.mkdir()
    shutil.copy(STET, program)
    run_stet("setup", "gemini", program=program)
    assert run_stet("doctor")[0] == 0
    program.unlink()
    (group,) = json.loads(home.read(FILES["gemini"]))["hooks"]["BeforeTool"]
    result = subprocess.run(["sh", "-c", group["hooks"][0]["command"]], capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"")
    status, report = run_stet("doctor")
    assert status == 1 and "stet setup gemini" in report
    run_stet("setup", "gemini")
    assert home.read(FILES["gemini"]).count("hook gemini") == 5


@pytest.mark.parametrize(
    ("agent", "edit", "cause"),
    [
        ("claude", lambda document: document.update(disableAllHooks=True), "disableAllHooks"),
        ("claude", lambda document: document["hooks"].pop("Stop"), "Stop hook is missing"),
        (
            "claude",
            lambda document: document["hooks"]["PreToolUse"][0].update(matcher="Bash"),
            "cover Write",
        ),
        (
            "claude",
            lambda document: document["hooks"]["PreToolUse"][0].update(matcher="Write"),
            "cover Edit",
        ),
        (
            "claude",
            lambda document: document["hooks"]["PreToolUse"][0]["hooks"][0].update(ASYNC),
            "async",
        ),
        ("gemini", lambda document: document.update(hooksConfig={"enabled": False}), "hooksConfig"),
    ],
)
def test_doctor_reports_hooks_that_will_not_run(home, run_stet, agent, edit, cause):
    run_stet("setup", agent)
    edit_settings(home, agent, edit)
    status, report = run_stet("doctor")
    assert status == 1 and cause in report


def test_doctor_reads_workspace_settings(home, run_stet, monkeypatch):
    run_stet("setup", "claude")
    home.write("work/.claude/settings.local.json", '{"disableAllHooks": true}')
    monkeypatch.chdir(home.write("work/stet.toml", "mode = 3").parent)
    status, report = run_stet("doctor")
    assert status == 1 and "settings.local.json" in report and "mode must be" in report


def test_claude_hooks_on_windows_need_no_shell(home, run_stet, monkeypatch):
    run_stet("setup", "claude")
    monkeypatch.setattr("stet.installer.hooks._IS_WINDOWS", True)
    run_stet("setup", "claude")
    (group,) = json.loads(home.read(FILES["claude"]))["hooks"]["PreToolUse"]
    assert group["hooks"][0].items() >= {"command": STET, "args": ["hook", "claude"]}.items()
    assert "claude   live" in run_stet("doctor")[1]
    run_stet("setup", "claude", "--remove")
    assert "stet" not in home.read(FILES["claude"])


@pytest.mark.parametrize(
    ("rules", "is_trusted"),
    [
        ({}, False),
        ({".": "TRUST_FOLDER"}, True),
        ({"sibling": "TRUST_PARENT"}, True),
        ({"..": "TRUST_FOLDER", ".": "DO_NOT_TRUST"}, False),
    ],
)
def test_doctor_reports_untrusted_gemini_directory(home, run_stet, add_program, rules, is_trusted):
    add_program("gemini")
    run_stet("setup", "gemini")
    rules = {str((home.root / path).resolve()): level for path, level in rules.items()}
    home.write(".gemini/trustedFolders.json", json.dumps(rules))
    status, report = run_stet("doctor")
    assert (status == 0, "untrusted" not in report) == (is_trusted, is_trusted)


def test_setup_for_gemini_sandbox_on_macos_moves_state(home, run_stet, monkeypatch):
    importlib.import_module("psutil")  # It selects its implementation by `sys.platform`.
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.delenv("STET_HOME")
    settings_file = home.write("Library/Application Support/stet/stet.toml", "")
    gemini = GeminiAgent(Project(home.write("work/stet.toml", "").parent))
    gemini.save_file("new.py", "x = 1\n")
    monkeypatch.setenv("SANDBOX", "sandbox-exec")
    assert "GEMINI_SANDBOX=true stet setup gemini" in gemini.send_prompt().user_message
    assert "Moved" not in run_stet("setup", "gemini")[1]

    monkeypatch.setenv("GEMINI_SANDBOX", "true")
    assert "Moved" in run_stet("setup", "gemini")[1]
    assert gemini.send_stop().body == {}
    assert list(settings_file.parent.iterdir()) == [settings_file]
    monkeypatch.chdir(gemini.project.root)
    assert "new.py" in run_stet("rewind")[1]


def test_bare_setup_covers_each_installed_agent_despite_failure(home, run_stet, add_program):
    status, message = run_stet("setup")
    assert status == 2 and "no agent is installed" in message
    add_program("opencode")
    home.write(".copilot/config.json", "{}")
    home.write(FILES["claude"], "{")
    status, message = run_stet("setup")
    assert status == 2 and "cannot read" in message and "gemini, codex, dsh" in message
    assert "OpenCode is set up" in message and "Copilot CLI is set up" in message
    assert run_stet("doctor")[1].count(" live") == 2
    run_stet("setup", "--remove")
    assert {path.name for path in read_all_files(home)} == {"config.json", "settings.json"}


def test_removed_setup_does_not_count_as_installed_agent(home, run_stet):
    assert run_stet("setup", "--remove")[0] == 0
    assert not read_all_files(home)
    for agent in ("opencode", "copilot", "claude"):
        run_stet("setup", agent)
    assert run_stet("setup", "--remove")[0] == 0
    assert "no agent is installed" in run_stet("setup")[1]


NAMES = st.text('a/*"\\,}', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=4,
)


@settings(max_examples=40)
@given(st.dictionaries(NAMES, VALUES, max_size=3), st.sampled_from(["", " // ,}", " /* { */"]))
def test_jsonc_append_and_remove_preserve_other_members(document, comment):
    text = json.dumps(document, indent=1).replace("\n", f"{comment}\n")
    document, text = document | {"new": [1]}, jsonc.append_item(text, [], [1], "new")
    for name in list(document):
        assert jsonc.parse_jsonc(text) == document
        text = jsonc.remove_item(text, [name])
        del document[name]
    assert jsonc.parse_jsonc(text) == {}
