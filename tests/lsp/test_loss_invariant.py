"""Seeded sessions on a `FileState`: lost code stays on offer until it is restored or accepted."""

import random
from itertools import count

import pytest

from stet.analysis.removed_lines import reinsert_lost_lines
from stet.check import acceptances
from stet.check.baseline import list_saved_versions
from stet.lsp.diagnostics import events
from stet.lsp.diagnostics.edit_classifier import EditKind
from stet.lsp.diagnostics.file_state import DocumentSnapshot, FileState
from stet.workspace import Workspace
from tests.lsp.samples import build_function, build_module

FAR_FUTURE = 1e10  # no write counts as incomplete


class Session:
    """An editor with a.py open. A text is a tuple of function names, and `...` for a placeholder.

    Only an agent's write removes functions. `lost_names` are those that its placeholder replaced.
    """

    def __init__(self, project, workspace, rng):
        self.project, self.workspace, self.rng = project, workspace, rng
        self.state = FileState(workspace, "a.py")
        self.counter = count()
        self.buffer = self.saved = tuple(self.create_name() for _ in range(8))
        self.undo_stack = []
        self.lost_names = ()
        self.write_file(self.buffer)
        self.apply_events(events.DocumentOpened(build_module(*self.buffer)))

    def create_name(self):
        return f"step_{next(self.counter)}"

    def write_file(self, names):
        self.project.write("a.py", build_module(*names))

    def apply_events(self, *batch):
        snapshot = DocumentSnapshot(build_module(*self.buffer), build_module(*self.saved))
        self.report = self.state.apply_batch(batch, snapshot, lambda: FAR_FUTURE)
        self.state.save_baseline()
        self.state.expire_acceptances()

    def edit_buffer(self, names):
        """The scheduler sends an event for a block, and none for a series of keystrokes."""
        change = self.build_change(names, EditKind.BLOCK)
        self.buffer = names
        self.apply_events(*self.rng.choice([[], [change]]))

    def build_change(self, names, kind):
        return events.DocumentChanged(build_module(*self.buffer), build_module(*names), kind)

    def type_function(self):
        self.undo_stack.append(self.buffer)
        self.edit_buffer((*self.buffer, self.create_name()))

    def delete_placeholder(self):
        self.undo_stack.append(self.buffer)
        self.edit_buffer(tuple(name for name in self.buffer if name is not ...))

    def retype_placeholder(self):
        if self.is_code_missing and ... not in self.buffer:
            self.undo_stack.append(self.buffer)
            index = self.buffer.index(self.name_above_loss) + 1
            self.edit_buffer((*self.buffer[:index], ..., *self.buffer[index:]))

    def undo_edit(self):
        if self.undo_stack:
            self.edit_buffer(self.undo_stack.pop())

    def save_buffer(self):
        self.saved = self.buffer
        self.write_file(self.buffer)
        save = events.DocumentSaved(build_module(*self.buffer), next(self.counter))
        self.apply_events(save, events.DiskChanged(is_observed_write=True))

    def reopen_document(self):
        self.save_buffer()
        text = build_module(*self.buffer)
        self.apply_events(events.DocumentClosed(text, text), events.DocumentOpened(text))

    def overwrite_and_reload(self, names):
        self.write_file(names)
        if self.rng.random() < 0.5:  # the watcher reports the write before the editor reloads
            self.apply_events(events.DiskChanged(is_observed_write=True))
        old_text, saved_text = build_module(*self.buffer), build_module(*self.saved)
        change = self.build_change(names, EditKind.BLOCK_REPLACEMENT)
        reloads = [
            [events.DocumentReloaded(change, saved_text, next(self.counter))],
            [events.DocumentClosed(old_text, saved_text), events.DocumentOpened(change.new_text)],
        ]
        self.buffer = self.saved = names
        self.undo_stack.clear()
        self.apply_events(*self.rng.choice(reloads))

    def write_addition(self):
        self.overwrite_and_reload((*self.buffer, self.create_name()))

    def write_placeholder(self):
        if not self.is_code_missing:
            start = self.rng.randint(1, len(self.buffer) - 3)
            self.name_above_loss = self.buffer[start - 1]
            self.lost_names = self.buffer[start : start + 2]
            self.overwrite_and_reload((*self.buffer[:start], ..., *self.buffer[start + 2 :]))

    def apply_repair(self):
        if self.report.state.is_damaged:
            self.undo_stack.append(self.buffer)
            self.edit_buffer(self.repaired_names)

    def accept_finding(self):
        if self.report.state.is_damaged:
            acceptances.accept_findings(self.workspace, self.report.state.get_result())
            self.apply_events(events.AcceptancesChanged())

    def revoke_acceptances(self):
        revoked = acceptances.load_acceptances(self.workspace)
        acceptances.revoke_acceptances(self.workspace, revoked)
        self.apply_events(events.AcceptancesChanged(revoked))

    @property
    def is_code_missing(self):
        return not set(self.lost_names) <= set(self.buffer)

    @property
    def repaired_names(self):
        return tuple(*(self.lost_names if name is ... else [name]) for name in self.buffer)

    def build_offered_text(self):
        """Without a placeholder, the fix is that of a notice, or has no diagnostic."""
        state = self.report.state
        if self.report.has_unreported_loss:
            return state.reinsert_unreported_losses()[0].text
        result = state.get_result()
        return reinsert_lost_lines(result.change, result.notices).text

    def assert_invariant(self):
        if self.is_code_missing:
            saved_texts = [version.text for version in list_saved_versions(self.workspace, "a.py")]
            assert any(build_function(self.lost_names[0]) in text for text in saved_texts)
        if ... not in self.buffer:
            assert not self.report.state.is_damaged
            if self.is_code_missing and not acceptances.load_acceptances(self.workspace):
                restored_text = self.build_offered_text()
                for name in (*self.lost_names, *self.buffer):
                    assert restored_text.count(build_function(name).strip()) == 1
        elif not acceptances.load_acceptances(self.workspace):
            repair = self.report.state.get_result().propose_repair()
            assert repair.text == build_module(*self.repaired_names)


@pytest.mark.parametrize("seed", range(12))
def test_lost_code_in_a_random_session_stays_on_offer(plain_project, seed):
    rng = random.Random(seed)
    with Workspace(str(plain_project.root)) as workspace:
        session = Session(plain_project, workspace, rng)
        actions = [
            session.type_function,
            session.delete_placeholder,
            session.retype_placeholder,
            session.undo_edit,
            session.save_buffer,
            session.reopen_document,
            session.write_addition,
            session.write_placeholder,
            session.apply_repair,
            session.accept_finding,
            session.revoke_acceptances,
        ]
        for action in [session.write_placeholder, *rng.choices(actions, k=40)]:
            print(action.__name__)
            action()
            session.assert_invariant()
