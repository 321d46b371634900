"""The hook, the command line and the server report the same findings for the same edit."""

import json

import pytest

from tests.samples import DAMAGED, NAMES, ORIGINAL, PLACEHOLDER, SHRUNK, build_module

ITEMS = [f'"item number {index}",' for index in range(100)]
MULTILINE_LIST = "ITEMS = [\n" + "".join(f"    {item}\n" for item in ITEMS) + "]\n"
SINGLE_LINE_LIST = f"ITEMS = [{' '.join(ITEMS)}]\n"
CALLER = "def main(rows):\n    return parse(rows)\n"


def build_go_file(*names):
    template = "func {0}(n int) int {{\n\t{0}Sum := helper(n)\n\treturn {0}Sum + 1\n}}\n"
    return "\n".join(["package a\n", *map(template.format, names)])


GO_ORIGINAL = build_go_file("helper", "load", "parse", "save")
GO_WITHOUT_HELPER = build_go_file("load", "parse", "save")

# Each case is (path, old text, new text, other uncommitted files, expected rules).
CASES = {
    "clean": ("app.py", ORIGINAL, build_module(*NAMES, "export"), {}, []),
    "placeholder": ("app.py", ORIGINAL, DAMAGED, {}, ["placeholder"]),
    "shrink": ("app.py", ORIGINAL, SHRUNK, {}, ["shrink"]),
    "placeholder-explains-shrink": (
        "app.py",
        ORIGINAL,
        build_module("load", PLACEHOLDER),
        {},
        ["placeholder"],
    ),
    "cut-off": ("app.py", ORIGINAL, ORIGINAL.partition("== 'save'")[0], {}, ["cut-off"]),
    "dropped-definition": (
        "app.py",
        build_module(*NAMES, CALLER),
        build_module("load", *NAMES[2:], CALLER),
        {},
        ["dropped-definition"],
    ),
    "reformatted": ("app.py", MULTILINE_LIST, SINGLE_LINE_LIST, {}, []),
    "joined-and-truncated": ("app.py", MULTILINE_LIST, f"ITEMS = [{ITEMS[0]}]\n", {}, ["shrink"]),
    "not-moved": ("a.go", GO_ORIGINAL, GO_WITHOUT_HELPER, {}, ["dropped-definition"]),
    "moved": ("a.go", GO_ORIGINAL, GO_WITHOUT_HELPER, {"b.go": build_go_file("helper")}, []),
    "vendored": ("vendor/app.py", ORIGINAL, DAMAGED, {}, []),
}


def request_hook_denial(project, path, new_text):
    """Return the reason for which the hook denies writing `new_text`, or "" if it allows it."""
    event = {
        "session_id": "session",
        "cwd": str(project.root),
        "hook_event_name": "PreToolUse",
        "tool_use_id": "call",
        "tool_name": "Write",
        "tool_input": {"file_path": str(project.root / path), "content": new_text},
    }
    response = json.loads(project.run_stet("hook", "claude", stdin=json.dumps(event)).stdout)
    assert "systemMessage" not in response
    return response.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


@pytest.mark.parametrize(
    ("path", "old_text", "new_text", "other_files", "expected_rules"), CASES.values(), ids=CASES
)
def test_frontends_with_same_edit_report_same_findings(
    repo, start_server, monkeypatch, path, old_text, new_text, other_files, expected_rules
):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    repo.write(path, old_text)
    repo.commit_all()
    for other_path, text in other_files.items():
        repo.write(other_path, text)

    hook_denial = request_hook_denial(repo, path, new_text)
    repo.write_settled(path, new_text)
    cli_findings = json.loads(repo.run_stet("check", "--format", "json").stdout)["findings"]
    server = start_server(repo.root)
    server.open_document(path)
    diagnostic_codes = server.get_diagnostic_codes(path)
    preview = server.execute_command("stet.previewRepair", uri=server.get_uri(path))

    assert sorted(finding["rule"] for finding in cli_findings) == expected_rules
    assert diagnostic_codes == expected_rules
    server_findings = preview["findings"] if preview else []
    assert [{"path": path, **finding} for finding in server_findings] == cli_findings
    if expected_rules:
        edit_check = server.execute_command(
            "stet.checkEdit", path=path, oldText=old_text, newText=new_text
        )
        assert edit_check["findings"] == server_findings
        assert edit_check["message"] in hook_denial
    else:
        assert hook_denial == ""
