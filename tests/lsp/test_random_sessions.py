"""Random edits by a user, then damage by an agent, with no pauses for the server."""

import random

import pytest

from tests.lsp.samples import PLACEHOLDER_COMMENT, apply_preferred_fix, build_function, build_module

END = (10_000, 0)


class SimulatedUser:
    """Edits a.py, one function at a time."""

    def __init__(self, editor, project, rng):
        self.editor, self.rng = editor, rng
        self.names = [f"step_{number}" for number in range(12)]
        self.name_count = len(self.names)
        project.write_settled("a.py", self.text)
        editor.open_document("a.py")
        editor.wait_for_diagnostics("a.py")

    @property
    def text(self):
        return build_module(*self.names)

    def cut_functions(self):
        kept_count = self.rng.randint(3, len(self.names))
        del self.names[kept_count:]
        self.editor.change_document("a.py", "", (6 * kept_count, 0), END)

    def paste_function(self):
        index = self.rng.randrange(len(self.names))
        self.name_count += 1
        self.names.insert(index, f"step_{self.name_count}")
        self.editor.change_document("a.py", build_function(self.names[index]), (6 * index, 0))

    def type_and_delete_character(self):
        self.editor.change_document("a.py", "x", (1, 4))
        self.editor.change_document("a.py", "", (1, 4), (1, 5))

    def save_document(self):
        self.editor.save_document("a.py", self.text)
        self.editor.execute_command("stet.roots")  # the save is received, but not yet analyzed

    def reopen_document(self):
        self.save_document()
        self.editor.close_document("a.py")
        self.editor.open_document("a.py", self.text)

    def assert_no_diagnostics(self):
        assert self.editor.get_diagnostic_codes("a.py") == []


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.usefixtures("long_delay_server")
def test_session_of_manual_edits_has_no_diagnostics_and_its_last_text_is_restored(
    plain_project, attach_project, seed
):
    rng, editor = random.Random(seed), attach_project(plain_project)
    user = SimulatedUser(editor, plain_project, rng)
    actions = [
        user.cut_functions,
        user.paste_function,
        user.type_and_delete_character,
        user.save_document,
        user.reopen_document,
        user.assert_no_diagnostics,
    ]
    for action in [*rng.choices(actions, k=12), user.assert_no_diagnostics]:
        action()
    assert not any(editor.list_published("a.py"))

    damaged_text = build_module(user.names[0], ..., user.names[-1])
    plain_project.write("a.py", damaged_text)
    if seed % 2:
        end = (6 * len(user.names) - 6, 0)
        editor.change_document("a.py", PLACEHOLDER_COMMENT + "\n\n", (6, 0), end)
    else:
        editor.close_document("a.py")
        editor.open_document("a.py")
    assert "placeholder" in editor.get_diagnostic_codes("a.py")
    assert apply_preferred_fix(editor, "a.py", damaged_text) == user.text
