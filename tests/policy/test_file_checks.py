"""Before a write or an edit."""

import json
import os

import pytest

from tests.hooks.agents import build_tool_call, prefix_lines
from tests.samples import (
    DAMAGED,
    NAMES,
    ORIGINAL,
    PLACEHOLDER,
    SHRUNK,
    build_function,
    build_module,
)

LINE = PLACEHOLDER.strip()


def test_denial_names_line_lost_code_fix_and_override(agent, project):
    response = agent.send_before(agent.build_write("app.py", DAMAGED))
    assert response.decision == "deny"
    for part in ("app.py", f"line 7, `{LINE}`", "parse, clean", "out in full", "identical call"):
        assert part in response.model_message
    assert project.read("app.py") == ORIGINAL


def test_clean_write_gets_empty_response(agent):
    assert agent.send_before(agent.build_write("app.py", build_module(*NAMES, "extra"))).body == {}
    assert agent.send_before(agent.build_write("new/file.py", ORIGINAL)).body == {}
    assert (
        agent.send_before(agent.build_edit("app.py", "def rank(rows):", "def rank(rows=()):")).body
        == {}
    )


def test_edit_is_checked_in_context_of_whole_file(agent, project):
    response = agent.send_before(agent.build_edit("app.py", build_function("merge"), PLACEHOLDER))
    assert (response.decision, f"line 19, `{LINE}`" in response.model_message) == ("deny", True)
    project.write("prompt.py", 'EXAMPLE = """\nfirst\n"""\n')
    assert (
        agent.send_before(agent.build_edit("prompt.py", "first\n", f"first\n{PLACEHOLDER}")).body
        == {}
    )


def test_edit_beside_existing_placeholder_passes(agent, project):
    project.write("app.py", DAMAGED)
    assert (
        agent.send_before(agent.build_edit("app.py", "def rank(rows):", "def rank(rows=()):")).body
        == {}
    )


def test_denial_with_several_placeholders_names_all(claude):
    other = "# rest of the functions remain unchanged\n"
    message = claude.send_before(
        claude.build_write("app.py", build_module("load", PLACEHOLDER, "merge", other))
    ).model_message
    assert LINE in message and other.strip() in message


def test_shrink_rule_applies_only_to_full_write(agent):
    assert (
        "from 46 lines to 10"
        in agent.send_before(agent.build_write("app.py", SHRUNK)).model_message
    )
    assert (
        agent.send_before(
            agent.build_edit("app.py", build_module(*NAMES[1:-1]), "LIMIT = 1\n")
        ).body
        == {}
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (ORIGINAL[: ORIGINAL.index("if row.kind == 'render'")], "cut off"),
        (build_module(*NAMES[1:], "load([])\n"), "load is used here"),
    ],
)
def test_write_that_loses_code_without_placeholder_is_denied(claude, text, expected_message):
    response = claude.send_before(claude.build_write("app.py", text))
    assert (response.decision, expected_message in response.model_message) == ("deny", True)


def test_edit_at_end_of_file_is_denied_only_if_cut_off(agent):
    tail = build_module(*NAMES[2:])
    response = agent.send_before(
        agent.build_edit("app.py", tail, tail[: tail.index("if row.kind")])
    )
    assert (response.decision, "cut off" in response.model_message) == ("deny", True)
    assert agent.send_before(agent.build_edit("app.py", tail, "LIMIT = 1\n")).body == {}


def test_new_file_with_placeholder_is_denied(agent):
    assert agent.send_before(agent.build_write("new.py", DAMAGED)).decision == "deny"


def test_allow_comment_applies_only_if_preexisting(claude, project):
    allowed = DAMAGED.replace(LINE, f"{LINE}  # stet: allow")
    assert claude.send_before(claude.build_write("app.py", allowed)).decision == "deny"
    project.write("app.py", allowed)
    assert (
        claude.send_before(claude.build_write("app.py", build_module(allowed, "extra"))).body == {}
    )


def test_multi_edit_applies_replacements_in_order(claude, project):
    edits = [
        {"old_string": build_function("merge"), "new_string": "MERGE\n"},
        {"old_string": "MERGE\n", "new_string": PLACEHOLDER},
    ]
    call = build_tool_call("MultiEdit", file_path=str(project.root / "app.py"), edits=edits)
    assert claude.send_before(call).decision == "deny"
    edits.append({"old_string": PLACEHOLDER, "new_string": build_function("merge")})
    assert claude.send_before(call).body == {}


def test_edit_without_unique_match_passes(claude):
    assert claude.send_before(claude.build_edit("app.py", "no such text", PLACEHOLDER)).body == {}
    assert (
        claude.send_before(claude.build_edit("app.py", "(rows):\n", f"(rows):\n{PLACEHOLDER}")).body
        == {}
    )
    assert claude.send_before(claude.build_edit("absent.py", "x", PLACEHOLDER)).body == {}


def test_replace_all_edit_with_placeholder_is_denied(claude, gemini, project):
    project.write("app.py", ORIGINAL.replace("    return", "    tidy(rows)\n    return"))
    edit = "app.py", "    tidy(rows)\n", f"    {PLACEHOLDER}"
    assert claude.send_before(claude.build_edit(*edit, replace_all=True)).decision == "deny"
    assert gemini.send_before(gemini.build_edit(*edit, allow_multiple=True)).decision == "deny"


def test_edit_with_empty_old_text_is_checked_as_new_file(claude):
    assert claude.send_before(claude.build_edit("new.py", "", DAMAGED)).decision == "deny"


def test_edit_with_wrong_indentation_is_matched(agent):
    body = build_function("merge").partition("\n")[2].replace("    ", "  ")
    assert (
        agent.send_before(agent.build_edit("app.py", body, f"  {PLACEHOLDER}")).decision == "deny"
    )


def test_inexact_edit_is_checked_after_it_is_applied(gemini, project):
    call = gemini.build_edit("app.py", "def parse(): and def clean():", PLACEHOLDER)
    message = gemini.perform_call(call, lambda: project.write("app.py", DAMAGED)).model_message
    assert LINE in message and "stet restore" in message


@pytest.mark.parametrize(
    "content",
    [
        ORIGINAL.replace("\n", "\r\n").encode(),
        ORIGINAL.replace("\n", "\r\n", 20).encode(),
        ORIGINAL.encode("utf-8-sig"),
        f"# café\n{ORIGINAL}".encode("latin-1"),
        ORIGINAL.rstrip().encode(),
    ],
    ids=["crlf", "mixed", "bom", "latin-1", "no-last-newline"],
)
def test_edit_in_any_file_format_gets_same_decision(claude, codex, project, content):
    project.write("app.py", content)
    for agent in claude, codex:
        assert (
            agent.send_before(
                agent.build_edit("app.py", build_function("merge"), PLACEHOLDER)
            ).decision
            == "deny"
        )
        assert agent.send_before(agent.build_write("app.py", ORIGINAL)).body == {}


def test_utf32_file_is_reported_as_unchecked(claude, project):
    project.write("app.py", ORIGINAL.encode("utf-32"))
    response = claude.send_before(claude.build_write("app.py", DAMAGED))
    assert response.decision is None and "UTF-32" in response.user_message


def test_write_to_ignored_file_passes(claude, project):
    project.write("stet.toml", 'ignore = ["drafts/"]')
    assert claude.send_before(claude.build_write("drafts/a.py", DAMAGED)).body == {}


def test_write_in_other_workspace_uses_its_settings(claude, project):
    project.write("../other/app.py", ORIGINAL)
    assert claude.send_before(claude.build_write("../other/app.py", DAMAGED)).decision == "deny"
    project.write("../other/stet.toml", 'ignore = ["*.py"]')
    assert claude.send_before(claude.build_write("../other/app.py", DAMAGED)).body == {}


@pytest.mark.skipif(os.name == "nt", reason="needs links and FIFOs")
def test_write_follows_symlinks_and_skips_special_files(claude, project):
    os.symlink("app.py", project.root / "link.py")
    os.symlink("loop.py", project.root / "loop.py")
    os.mkfifo(project.root / "pipe.py")
    assert (
        "parse, clean" in claude.send_before(claude.build_write("link.py", DAMAGED)).model_message
    )
    for path in ("loop.py", "pipe.py", "."):
        assert claude.send_before(claude.build_write(path, ORIGINAL)).decision is None


def test_notebook_cell_is_checked_in_its_language(claude, project):
    cells = [{"id": "a1", "cell_type": "code", "source": ORIGINAL.splitlines(keepends=True)}]
    file = project.write("work.ipynb", json.dumps({"cells": cells, "metadata": {}}))

    def check_cell(source, **extra_input):
        tool_input = {
            "notebook_path": str(file),
            "cell_id": "a1",
            "new_source": source,
        } | extra_input
        return claude.send_before(build_tool_call("NotebookEdit", **tool_input))

    assert "work.ipynb (cell a1)" in check_cell(DAMAGED).model_message
    assert check_cell(DAMAGED, cell_id="cell-0").decision == "deny"
    assert check_cell(DAMAGED, edit_mode="insert", cell_type="code").decision == "deny"
    assert check_cell(build_module(*NAMES, "extra")).body == {}
    assert check_cell(SHRUNK).body == {}
    assert check_cell("", edit_mode="delete").body == {}


def test_patch_with_several_files_reports_each_damaged_file(codex, project):
    hunk = f"@@\n{prefix_lines('-', build_function('merge'))}+{PLACEHOLDER}"
    message = codex.send_before(
        codex.build_patch(
            f"*** Add File: fine.py\n+x = 1\n*** Add File: new.py\n{prefix_lines('+', DAMAGED)}"
            f"*** Update File: app.py\n*** Move to: moved.py\n{hunk}"
        )
    ).model_message
    assert "new.py" in message and "moved.py" in message and "fine.py" not in message


def test_patch_that_deletes_and_recreates_file_is_checked_for_shrink(codex):
    delete = "*** Delete File: app.py\n"
    assert codex.send_before(codex.build_patch(delete)).body == {}
    recreate = f"{delete}*** Add File: app.py\n{prefix_lines('+', SHRUNK)}"
    assert codex.send_before(codex.build_patch(recreate)).decision == "deny"


def test_denial_for_many_files_fits_agent_length_limit(codex):
    files = "".join(f"*** Add File: f{n}.py\n+x = 1\n+{PLACEHOLDER}" for n in range(60))
    message = codex.send_before(codex.build_patch(files)).model_message
    assert len(message) < 10_000 and message.endswith("go through once.")
