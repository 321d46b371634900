"""What a turn owns when calls are interrupted, overlap, misbehave or precede a formatter."""

import itertools

import pytest

from stet.turns.authorship import read_authorship
from stet.turns.editor_saves import record_editor_save
from stet.workspace import Workspace
from tests.samples import ORIGINAL
from tests.turns.hooked_agent import HookedAgent, run_cli, run_json, run_shell

UNFORMATTED = "import sys\nimport os, re\nNAME=f('a',b)\nLIMIT=1+2\n"
FORMATTED = 'import os\nimport sys\n\nNAME = f(\n    "a",\n    b,\n)\nLIMIT = 1 + 2\n'
EDITED = ORIGINAL.replace("def rank(rows)", "def rank(rows, cost='$&')")


@pytest.mark.parametrize("is_cleared", [False, True])
@pytest.mark.parametrize("tool", ["shell", "write"])
def test_interrupted_call_does_not_block_another_session(project, claude, tool, is_cleared):
    claude.send_prompt()
    claude.begin_call(
        claude.build_shell("make") if tool == "shell" else claude.build_write("a", "1\n")
    )
    if is_cleared:
        claude.send_event(claude.build_event("SessionEnd", reason="clear"))
        assert run_json(project, "turn", "list")["turns"][0]["ended"]
    HookedAgent(project, "two").run_turn("echo 1 > a")
    assert run_json(project, "rewind") == {"restored": [], "deleted": ["a"], "skipped": []}


def test_late_result_of_background_command_claims_no_user_edit(project, claude):
    claude.send_prompt("start")
    event = claude.begin_call(claude.build_shell("make serve"))
    claude.send_stop()
    project.write("app.py", "USER = 1\n")
    claude.send_prompt("stop")
    assert claude.end_call(event).body == {}
    assert run_json(project, "rewind", "1") == {"restored": [], "deleted": [], "skipped": []}


@pytest.mark.parametrize("next_event", ["result", "edit", "command", "stop", "none"])
def test_formatter_pass_is_rewound_with_edit(project, claude, next_event):
    project.write("a.py", "OLD = 1\n")
    claude.send_prompt()
    event = claude.begin_call(claude.build_edit("a.py", "OLD = 1\n", UNFORMATTED))
    if next_event != "result":
        project.write("a.py", UNFORMATTED)
        claude.end_call(event)
    project.write("a.py", FORMATTED)
    match next_event:
        case "result":
            claude.end_call(event)
        case "edit":
            claude.save_file("a.py", FORMATTED + "MORE = 1\n")
        case "command":
            claude.run_command("echo 'MORE = 1' >> a.py")
        case "stop":
            claude.send_stop()
    assert run_cli(project, "rewind").exit_code == 0
    assert project.read("a.py") == "OLD = 1\n"


@pytest.mark.parametrize(
    ("user_text", "is_turn_over"),
    [
        (FORMATTED, True),
        (FORMATTED.replace("+", "-"), False),
        (FORMATTED + "# é\n", False),
        ("import json\n" + FORMATTED, False),
        (FORMATTED.replace("LIMIT = 1 + 2\n", ""), False),
    ],
)
def test_user_edit_is_not_taken_for_formatter_pass(project, claude, user_text, is_turn_over):
    claude.send_prompt()
    claude.save_file("a.py", UNFORMATTED)
    if is_turn_over:
        claude.send_stop()
    project.write("a.py", user_text)
    assert run_cli(project, "rewind").exit_code == 1
    assert project.read("a.py") == user_text


@pytest.mark.parametrize(
    "disk_text",
    [
        EDITED[: len(EDITED) // 3] + "\0" * 50,
        EDITED[:-30],
        "",
        EDITED + "\0" * 9,
        EDITED.replace("$&", "def rank(rows)"),
        EDITED.replace("\n", "\r\n"),
        EDITED.replace("def rank", "    def rank"),
    ],
)
def test_edit_that_wrote_other_bytes_is_rewound(project, claude, disk_text):
    claude.send_prompt()
    edit = claude.build_edit("app.py", "def rank(rows)", "def rank(rows, cost='$&')")
    claude.perform_call(edit, lambda: project.write("app.py", disk_text))
    assert run_cli(project, "rewind").exit_code == 0
    assert project.read("app.py") == ORIGINAL


def run_overlapping_edits(project, claude, order):
    """In `order`, a letter's first occurrence begins an edit, the second applies it, the third ends
    it. `!` is a save by the user."""
    old_texts = {"a": "def load(", "b": "def save(", "c": "def rank("}
    events, stages = {}, {key: itertools.count() for key in old_texts}
    claude.send_prompt()
    for key in order:
        if key == "!":
            project.write("app.py", project.read("app.py") + "USER = 1\n")
            continue
        old_text, new_text = old_texts[key], f"{old_texts[key]}{key}_value, "
        match next(stages[key]):
            case 0:
                events[key] = claude.begin_call(claude.build_edit("app.py", old_text, new_text))
            case 1:
                project.write("app.py", project.read("app.py").replace(old_text, new_text))
            case 2:
                claude.end_call(events[key])


@pytest.mark.parametrize("order", ["ababccbca", "abcabcabc", "aabbccabc", "abaacbcbc", "abcccbbaa"])
def test_overlapping_edits_are_all_rewound(project, claude, order):
    run_overlapping_edits(project, claude, order)
    assert run_cli(project, "rewind").exit_code == 0
    assert project.read("app.py") == ORIGINAL


@pytest.mark.parametrize("index", range(1, 8))
def test_user_save_among_overlapping_edits_is_kept(project, claude, index):
    order = "ababccbca"
    run_overlapping_edits(project, claude, f"{order[:index]}!{order[index:]}")
    for options in ([], ["--merge"]):
        run_cli(project, "rewind", *options)
        assert "USER = 1\n" in project.read("app.py")


def test_authorship_follows_lines_through_stash_and_move(project, claude):
    project.write("app.py", ORIGINAL + "USER = 1\n")
    project.write("notes.txt", "user notes\n")
    claude.run_turn(
        "git stash -q",
        "git stash pop -q",
        "echo 'AGENT = 1' >> app.py; echo agent > own.txt",
        "mv notes.txt moved.txt; mv own.txt renamed.txt",
    )
    run_shell(project, "echo 'LATER = 1' >> app.py")
    paths = ["app.py", "moved.txt", "renamed.txt"]
    with Workspace(str(project.root)) as workspace:
        authorships = read_authorship(workspace, "one", paths)
        assert not read_authorship(workspace, "two", paths)["renamed.txt"].is_changed
    last_foreign_lines = [
        authorships[path].list_foreign_lines(project.read(path).encode())[-2:] for path in paths
    ]
    assert last_foreign_lines == [[b"USER = 1", b"LATER = 1"], [b"user notes"], []]
    assert [authorships[path].is_created for path in paths] == [False, False, True]


def test_write_that_editor_formats_and_saves_for_agent_is_rewound(project, claude):
    claude.send_prompt()
    event = claude.begin_call(claude.build_write("a.py", UNFORMATTED))
    project.write("a.py", FORMATTED)
    with Workspace(str(project.root)) as workspace:
        record_editor_save(workspace, "a.py", None)
    claude.end_call(event)
    assert run_json(project, "rewind")["deleted"] == ["a.py"]


def test_markdown_formatter_pass_is_rewound_with_edit(project, claude):
    claude.send_prompt()
    claude.save_file("a.md", "* *one*\n\n|a|b|\n|-|-|\n")
    project.write("a.md", "- _one_\n\n| a   | b   |\n| --- | --- |\n")
    assert run_json(project, "rewind")["deleted"] == ["a.md"]
