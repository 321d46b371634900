"""Settings from stet.toml and from the editor, and several workspace folders."""

from tests.lsp.samples import DAMAGED, LONG, ORIGINAL, SHORT
from tests.support import Project


def list_rules(client, **argument):
    result = client.execute_command(
        "stet.checkEdit", path="a.py", oldText=LONG, newText=SHORT, **argument
    )
    return [finding["rule"] for finding in result["findings"]]


def test_settings_change_updates_published_diagnostics(plain_project, attach_project):
    editor = attach_project(plain_project)
    editor.open_document("a.py", LONG)
    editor.change_document("a.py", SHORT + "# SNIPSNAP\n")
    editor.wait_for_diagnostics("a.py", "shrink")
    editor.wait_for_watcher()
    plain_project.write("stet.toml", 'shrinkRatio = 0\nextraPatterns = ["(", "SNIPSNAP"]\n')
    assert "stet.toml: extraPatterns" in editor.wait_for_notice("bad pattern")
    editor.wait_for_diagnostics("a.py", "placeholder")
    settings = {"stet": {"extraPatterns": [], "shrinkRatio": 0.5}, "other": {"ignore": 1}}
    editor.send_notification("workspace/didChangeConfiguration", {"settings": settings})
    editor.wait_for_diagnostics("a.py", "shrink")
    editor.send_notification("workspace/didChangeConfiguration", {"settings": {"ignore": ["*.py"]}})
    editor.wait_for_diagnostics("a.py")


def test_each_workspace_folder_has_own_settings(tmp_path, start_server):
    one, two = (Project(tmp_path.resolve() / name) for name in ("one", "two"))
    one.write("stet.toml", "shrinkRatio = 0.9")
    two.write("a.py", ORIGINAL)

    def get_configuration(params):
        lenient = {"minLinesForShrink": 500, "mode": None}
        return [
            lenient if i.get("scopeUri") == two.root.as_uri() else None for i in params["items"]
        ]

    editor = start_server(
        one.root,
        two.root,
        capabilities={"workspace": {"configuration": True}},
        options={"shrinkRatio": 0.2, "mode": "maybe"},
        request_handlers={"workspace/configuration": get_configuration},
    )
    assert list_rules(editor) == list_rules(editor, root=str(one.root)) == ["shrink"]
    assert list_rules(editor, root=two.root.as_uri()) == []
    assert "editor settings: mode" in editor.wait_for_notice("mode")

    editor.root = two.root
    editor.wait_for_watcher()
    two.write("a.py", DAMAGED)
    editor.wait_for_diagnostics("a.py", "placeholder")
    event = {"added": [], "removed": [{"uri": two.root.as_uri(), "name": "two"}]}
    editor.send_notification("workspace/didChangeWorkspaceFolders", {"event": event})
    editor.wait_for_diagnostics("a.py")


def test_repository_under_linked_workspace_folder_is_watched(repo, tmp_path, attach_project):
    repo.write("a.py", ORIGINAL)
    repo.commit_all()
    link = tmp_path.with_name(f"{tmp_path.name}-link")
    link.symlink_to(tmp_path)
    editor = attach_project(Project(link))
    repo.write("a.py", DAMAGED)
    (diagnostic,) = editor.wait_for_diagnostics("project/a.py", "placeholder")
    assert diagnostic["severity"] == 1


def test_server_without_watcher_handles_client_file_events(repo, start_server):
    repo.write("a.py", DAMAGED), repo.write("b.py", DAMAGED)
    editor = start_server(repo.root, options={"watch": False})
    changes = [{"uri": editor.get_uri("b.py"), "type": 2}]
    editor.send_notification("workspace/didChangeWatchedFiles", {"changes": changes})
    editor.wait_for_diagnostics("b.py", "placeholder")
    assert editor.list_published("a.py") == []
    editor.open_document("b.py")
    assert editor.get_diagnostic_codes("b.py") == ["placeholder"]
    repo.write("b.py", ORIGINAL)
    editor.close_document("b.py")
    editor.wait_for_diagnostics("b.py")


def test_pattern_timeout_is_reported_once_and_other_rules_apply(plain_project, attach_project):
    plain_project.write("stet.toml", 'extraPatterns = ["(a|aa)+$"]')
    editor = attach_project(plain_project)
    editor.open_document("a.py", f"# {'a' * 200}!\n{DAMAGED}")
    editor.wait_for_diagnostics("a.py", "placeholder")
    notice = editor.wait_for_notice("timed out")
    editor.change_document("a.py", "x = 1\ny = 2\n", (0, 0))
    assert editor.get_diagnostic_codes("a.py") == ["placeholder"]
    assert str(editor.received).count("timed out") == 1, notice


def test_workspace_folders_in_one_repository_have_separate_settings(repo, start_server):
    for name in ("one", "two"):
        repo.write(f"{name}/closed.py", ORIGINAL), repo.write(f"{name}/open.py", ORIGINAL)
    repo.commit_all()
    first_uri = (repo.root / "one").as_uri()

    def get_configuration(params):
        return [
            {"ignore": ["*.py"]} if item.get("scopeUri") == first_uri else {}
            for item in params["items"]
        ]

    editor = start_server(
        repo.root / "one",
        repo.root / "two",
        capabilities={"workspace": {"configuration": True}},
        request_handlers={"workspace/configuration": get_configuration},
    )
    editor.root = repo.root
    editor.execute_command("stet.turn.begin")
    for name, expected_codes in (("one", []), ("two", ["placeholder"])):
        repo.write(f"{name}/closed.py", DAMAGED)
        editor.open_document(f"{name}/open.py", DAMAGED)
        assert editor.get_diagnostic_codes(f"{name}/open.py") == expected_codes
        arguments = {"path": f"{name}/open.py", "oldText": ORIGINAL, "newText": DAMAGED}
        findings = editor.execute_command("stet.checkEdit", **arguments)["findings"]
        assert [finding["rule"] for finding in findings] == expected_codes
    editor.wait_for_diagnostics("two/closed.py", "placeholder")
    editor.execute_command("stet.turn.end")
    findings = editor.execute_command("stet.turn.summary")["findings"]
    assert [finding["path"] for finding in findings] == ["two/closed.py"]
    for name, expected_decision in (("one", "pass"), ("two", "deny")):
        action = {"kind": "write", "path": f"{name}/open.py", "content": DAMAGED}
        result = editor.execute_command(
            "stet.gate.before", conversation={"session": "s"}, action=action
        )
        assert result["decision"] == expected_decision
    assert editor.list_published("one/closed.py") == []


def test_rule_level_from_the_editor_makes_a_finding_a_notice(plain_project, attach_project):
    editor = attach_project(plain_project)
    settings = {"stet": {"rules": {"shrink": "notice"}}}
    editor.send_notification("workspace/didChangeConfiguration", {"settings": settings})
    editor.execute_command("stet.roots")
    editor.open_document("a.py", LONG)
    editor.change_document("a.py", SHORT)
    (diagnostic,) = editor.wait_for_diagnostics("a.py", "shrink")
    assert diagnostic["severity"] == 3
    assert diagnostic["codeDescription"]["href"].endswith("/docs/rules.md#shrink")
