"""A store, a ledger and agent settings that the released stet wrote still work."""

import json

from tests.samples import DAMAGED, ORIGINAL, build_function


def run_json(project, *arguments):
    return json.loads(project.run_stet(*arguments, "--json").stdout)


def test_released_store_lists_its_turns(released_project):
    turns = run_json(released_project, "turn", "list")["turns"]
    assert [(turn["session"], turn["prompt"], turn["rewound"]) for turn in turns] == [
        ("first", "add a limit", False),
        ("second", "add a module", True),
        ("chat", "first message", False),
    ]
    assert [file["path"] for file in turns[0]["files"]] == ["app.py", "data.bin", "notes.txt"]


def test_released_turn_rewinds(released_project):
    assert released_project.run_stet("rewind", "1").returncode == 0
    assert released_project.read("app.py") == ORIGINAL
    assert released_project.read("notes.txt") == "uncommitted notes\n"
    assert (released_project.root / "data.bin").read_bytes() == bytes(range(256))


def test_released_rewind_and_restore_can_be_undone(released_project):
    assert released_project.run_stet("rewind", "--undo").returncode == 0
    assert released_project.read("added.py") == "added = 1\n"
    assert released_project.run_stet("restore", "--undo").returncode == 0
    assert released_project.read("repaired.py") == DAMAGED


def test_released_acceptance_and_baseline_apply(released_project):
    report = json.loads(released_project.run_stet("check", "--format", "json").stdout)
    assert {finding["path"] for finding in report["findings"]} == {"watched.py"}
    assert released_project.run_stet("restore", "watched.py").returncode == 0
    assert released_project.read("watched.py") == ORIGINAL + build_function("extra")


def test_released_chat_message_can_be_edited(released_project, start_server):
    reply = start_server(released_project.root).execute_command(
        "stet.chat.run", conversation={"session": "chat"}, name="edit", argument="#1 corrected"
    )
    assert "corrected" in json.dumps(reply["resend"])


def test_released_ledger_keeps_its_entries_and_blocks(released_project):
    recorded_ids = {
        event.get("id") or event["entry"]["id"]
        for event in map(json.loads, released_project.read(".deadend/ledger.jsonl").splitlines())
    }
    entries = run_json(released_project, "deadend", "list", "--all")
    assert {entry["id"] for entry in entries} == recorded_ids
    assert {entry["title"]: entry["status"] for entry in entries} == {
        "sharp does not build": "active",
        "make needs a compiler": "retired",
    }
    check = ("deadend", "check", "--cmd", "npm install sharp")
    assert released_project.run_stet(*check).returncode == 3
    released_project.write("package.json", "[]\n")
    assert released_project.run_stet(*check).returncode == 4


def test_released_agent_settings_are_live_and_removable(released_home):
    doctor = released_home.run_stet("doctor")
    assert doctor.returncode == 0, doctor.stdout
    for agent in ("claude", "gemini", "codex", "dsh"):
        assert f"{agent:9}live" in doctor.stdout
        assert released_home.run_stet("setup", agent, "--remove").returncode == 0
    files = [path for path in released_home.root.rglob("*") if path.is_file()]
    assert not any("stet" in path.read_text() for path in files)
