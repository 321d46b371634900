"""Sample Python modules, and helpers that apply the server's edits to a text."""

import re

PLACEHOLDER_COMMENT = "# ... existing code ...\n"


def build_function(name):
    return (
        f"def {name}(data):\n"
        f"    found = split_{name}(data)\n"
        f"    check_{name}(found, strict=True)\n"
        f"    return join_{name}(found)\n"
        "\n\n"
    )


def build_module(*names):
    """Return six lines for each name, and a placeholder for each `...`."""
    return "".join(
        PLACEHOLDER_COMMENT + "\n\n" if name is ... else build_function(name) for name in names
    )


ORIGINAL = build_module("first", "second", "third", "last")
DAMAGED = build_module("first", ..., "last")
# Nothing shows whether `second` and `third` belong above or below `added`.
AMBIGUOUS = build_module("first", ..., "added", ..., "last") + "by_agent = 1\n"
PLACEHOLDER_LINE = 6
LONG = build_module(*(f"step_{number}" for number in range(20)))
SHORT = build_module("step_0", "step_1", "step_2")


def get_text_edits(workspace_edit):
    if "documentChanges" in workspace_edit:
        return workspace_edit["documentChanges"][0]["edits"]
    (edits,) = workspace_edit["changes"].values()
    return edits


def apply_workspace_edit(text, workspace_edit):
    """Return `text` after the edit, whose columns count UTF-16 code units."""
    line_offsets = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]

    def get_offset(position):
        line_offset = line_offsets[position["line"]]
        prefix = text[line_offset:].encode("utf-16-le")[: 2 * position["character"]]
        return line_offset + len(prefix.decode("utf-16-le"))

    replacements = [
        (get_offset(edit["range"]["start"]), get_offset(edit["range"]["end"]), edit["newText"])
        for edit in get_text_edits(workspace_edit)
    ]
    result = text
    for start, end, inserted_text in sorted(replacements, reverse=True):
        result = result[:start] + inserted_text + result[end:]
    return result


def find_action(actions, title_substring):
    matches = [action for action in actions if title_substring in action["title"]]
    assert matches, [action["title"] for action in actions]
    return matches[0]


def apply_preferred_fix(client, path, text, line=PLACEHOLDER_LINE):
    """Return `text` after the preferred quick fix at `line`."""
    actions = client.list_code_actions(path, line)
    fix = next(action for action in actions if action.get("isPreferred"))
    return apply_workspace_edit(text, fix["edit"])
