import pytest

from tests.ledger.cli_runner import LEDGER, record_entry, run_deadend, run_deadend_json
from tests.lsp.client import Client, ResponseError

LOG = "npm error notarget No matching version found for sharp@^99.\n"
INVALID_PARAMS = -32602


@pytest.fixture
def client(repo):
    capabilities = {"workspace": {"codeLens": {"refreshSupport": True}}}
    client = Client(repo.root, capabilities=capabilities)
    yield client
    client.stop()


def list_code_lenses(client, path):
    return client.send_request(
        "textDocument/codeLens", {"textDocument": {"uri": client.get_uri(path)}}
    )


def test_deadend_commands_match_cli_json(repo, client):
    def execute_action(action, **argument):
        return client.execute_command(f"stet.deadend.{action}", **argument)

    repo.write("web/package.json", "{}")
    repo.write("web/build.log", LOG)
    attempt = {"command": "npm i sharp", "cwd": "web"}
    assert execute_action("check", **attempt)["verdict"] == "clear"
    declined = execute_action("record", title="no sharp", **attempt)
    assert (declined["ok"], declined["suggestions"]) == (False, ["package.json"])
    details = {"anchors": ["package.json"], "log": LOG, "exit": 1, "tags": ["npm"]}
    entry_id = execute_action("record", title="no sharp", **attempt, **details)["id"]

    blocked = execute_action("check", command="cd web && npm i sharp")
    assert blocked == run_deadend_json(repo, "check", "cd web && npm i sharp")
    assert (
        blocked["verdict"] == execute_action("check", log="web/build.log")["verdict"] == "blocked"
    )
    repo.write("web/package.json", "[]")
    assert execute_action("check", **attempt)["verdict"] == "suspect"
    assert execute_action("list", status="suspect") == run_deadend_json(repo, "list")
    assert execute_action("show", id=entry_id[:6]) == run_deadend_json(repo, "show", entry_id)
    assert execute_action("status") == run_deadend_json(repo, "status")
    assert execute_action("verify", id=entry_id, nowWorks=True)["entry"]["status"] == "retired"

    invalid_calls = [
        ("record", {"title": " ", "unanchored": True}),
        ("record", {"title": "x", "anchors": "package.json"}),
        ("verify", {"id": entry_id}),
        ("show", {"id": "dd_none"}),
        ("list", {"status": "stale"}),
        ("check", {"log": "absent.log"}),
        ("check", {"command": "make", "cwd": ".."}),
    ]
    for action, argument in invalid_calls:
        with pytest.raises(ResponseError) as error_info:
            execute_action(action, **argument)
        assert error_info.value.code == INVALID_PARAMS

    (repo.root / LEDGER).unlink()
    (repo.root / LEDGER).mkdir()
    with pytest.raises(ResponseError, match="not a regular file") as error_info:
        execute_action("check", command="make")
    assert error_info.value.code != INVALID_PARAMS


def test_anchor_save_makes_entry_suspect_until_verified(repo, client):
    record_entry(repo, "npm i sharp", "--why", "`[x](command:evil)` <b>\x1b", title="no sharp")
    client.open_document("package.json")
    (lens,) = list_code_lenses(client, "package.json")
    assert lens["command"]["title"] == "1 dead end"
    client.run_code_action(lens)
    assert client.wait_for_notice("no sharp").endswith("Why: `'[x] (command:evil)' <b>\ufffd`")

    for text, choice, status in (("[]", "still fails", "active"), ("[1]", "works now", "retired")):
        client.change_document("package.json", text)
        client.save_document("package.json", text)
        (diagnostic,) = client.wait_for_diagnostics("package.json", "dead-end")
        assert (diagnostic["severity"], "no sharp" in diagnostic["message"]) == (3, True)
        assert (
            list_code_lenses(client, "package.json")[0]["command"]["title"]
            == "1 dead end (1 suspect)"
        )
        (action,) = [
            action
            for action in client.list_code_actions("package.json", 0)
            if choice in action["title"]
        ]
        client.run_code_action(action)
        client.wait_for_diagnostics("package.json")
        assert run_deadend_json(repo, "list", "--all")[0]["status"] == status
    assert list_code_lenses(client, "package.json") == []


def test_external_change_updates_lenses_and_diagnostics(repo, client):
    def wait_for_refresh(start_index):
        for method in ("stet/deadendsChanged", "workspace/codeLens/refresh"):
            client.wait_for_message(
                lambda message, method=method: message.get("method") == method, start_index
            )

    repo.write(".gitignore", "*.o\n")
    for path in ("src/a.c", "src/b.c", "src/a.o"):
        repo.write(path, "")
    client.wait_for_watcher()
    entry_id = record_entry(repo, "make", anchor="src")["id"]
    wait_for_refresh(0)
    assert (len(list_code_lenses(client, "src/a.c")), list_code_lenses(client, "src/a.o")) == (
        1,
        [],
    )

    start_index = len(client.received)
    repo.write("src/a.c", "int a;\n")
    client.wait_for_diagnostics("src/a.c", "dead-end")
    wait_for_refresh(start_index)
    repo.write("src/b.c", "int b;\n")
    client.wait_for_watcher()
    assert not any(client.list_published("src/b.c"))

    run_deadend(repo, "verify", entry_id, "--still-fails")
    client.wait_for_diagnostics("src/a.c")


def test_deadend_commands_return_released_keys(repo, client):
    def execute_action(action, **arguments):
        return client.execute_command(f"stet.deadend.{action}", **arguments)

    def assert_keys(result, expected_keys):
        assert set(result) == set(expected_keys.split())

    entry_keys = (
        "id title command normalized family cwd exitCode fingerprint why retry evidence tags "
        "excerpt anchors decay systems status retiredAt retireReason createdAt updatedAt notes "
        "history"
    )
    status_keys = "id title status effectiveStatus decayed doubts checks entry"
    repo.write("a.txt", "")
    assert_keys(execute_action("record", title="no anchor"), "ok reason message suggestions")
    details = {"anchors": ["a.txt"], "exit": 2, "evidence": ["a"], "evidences": ["b"]}
    recorded = execute_action("record", title="make fails", command="make", **details)
    assert_keys(recorded, "ok id recurrence entry")
    assert_keys(recorded["entry"], entry_keys)
    assert (recorded["entry"]["exitCode"], recorded["entry"]["evidence"]) == (2, ["a", "b"])

    lookup = execute_action("check", command="make")
    assert_keys(lookup, "verdict matches related errors")
    assert_keys(lookup["matches"][0], f"{status_keys} strength reasons blocking")
    assert_keys(lookup["matches"][0]["checks"][0], "path state was now")
    assert_keys(execute_action("list", all=True)[0], f"{entry_keys} absent doubts")
    assert_keys(execute_action("show", id=recorded["id"]), status_keys)
    assert_keys(execute_action("showFile", uri=client.get_uri("a.txt"), quiet=True)[0], status_keys)
    assert_keys(
        execute_action("status"),
        "root ledger total active suspect retired undecayable oldest newest attention errors",
    )
    assert_keys(execute_action("verify", id=recorded["id"], stillFails=True), "ok id outcome entry")
