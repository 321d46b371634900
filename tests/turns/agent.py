"""An agent that reports to stet as the hooks do, and helpers to compare results."""

import itertools
import os
from contextlib import contextmanager

from stet.storage.turns import Reporter
from stet.turns import tool_calls
from stet.turns.lifecycle import begin_turn, end_turn
from stet.turns.rewind.service import rewind_conversation
from stet.workspace import Workspace

_ids = itertools.count()


class Agent:
    def __init__(self, project, session_id="one"):
        self.project = project
        self.session_id = session_id

    @property
    def workspace(self):
        """A new instance for each event, as in a hook process. No connection survives a fork."""
        return Workspace(str(self.project.root))

    def begin_turn(self, prompt="", reporter=Reporter.AGENT):
        prompt = prompt or f"message {next(_ids)}"
        return begin_turn(self.workspace, self.session_id, prompt, reporter)

    def end_turn(self):
        return end_turn(self.workspace, self.session_id)

    @contextmanager
    def record_turn(self, reporter=Reporter.PLAIN):
        yield self.begin_turn(reporter=reporter)
        self.end_turn()

    def write(self, path, text):
        call_id = str(next(_ids))
        tool_calls.begin_write_call(self.workspace, self.session_id, call_id, {path: text.encode()})
        self.project.write(path, text)
        tool_calls.end_write_call(self.workspace, self.session_id, call_id)

    @contextmanager
    def record_shell_call(self):
        call_id, changes = str(next(_ids)), []
        tool_calls.begin_shell_call(self.workspace, self.session_id, call_id)
        yield changes
        changes += tool_calls.end_shell_call(self.workspace, self.session_id, call_id)

    def run_rewind(self, turn_number=None, **options):
        return rewind_conversation(self.workspace, turn_number, self.session_id, **options)


def get_skip_messages(report):
    """Map each skipped path to the reason that `stet rewind --json` prints."""
    return {file["path"]: file["reason"] for file in report.to_json()["skipped"]}


def read_tree(root):
    """Map each path outside .git to its mode and bytes, or to a symlink's target."""
    files = {}
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if name != ".git"]
        for name in (*subdirectories, *names):
            path = os.path.join(directory, name)
            relative_path = os.path.relpath(path, root).replace(os.sep, "/")
            if os.path.islink(path):
                files[relative_path] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    files[relative_path] = (os.stat(path).st_mode, file.read())
    return files
