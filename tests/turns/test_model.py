"""Random sequences of events. One machine predicts each rewind exactly from a reference model. The
other generates every kind of event, and checks the safety properties."""

import itertools
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from stet.history.versions import list_versions
from stet.storage.blobs import compute_hash, load_blob
from stet.storage.turns import Reporter
from stet.turns.editor_saves import record_editor_save
from stet.workspace import Workspace
from tests.support import Project
from tests.turns.agent import Agent, read_tree
from tests.turns.hooked_agent import HookedAgent, run_cli, run_shell

paths = st.sampled_from(["a", "b", "d/c"])
sessions = st.sampled_from(["one", "two"])
edits = st.lists(
    st.tuples(st.sampled_from(["tool", "shell", "delete", "person"]), paths), max_size=4
)


class TurnStateMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temporary_directory = tempfile.TemporaryDirectory()
        self.project = Project(Path(self.temporary_directory.name).resolve())
        self.texts = (f"text {number}" for number in itertools.count())
        self.files = {}
        self.turns = {}  # number: (session id, [(path, old, new)] that are not reverted)
        self.rewinds = []  # For each rewind, {path: (old, new, {turn: its changes})}
        self.overwritten = set()
        self.set_file("a", next(self.texts))

    def teardown(self):
        self.temporary_directory.cleanup()

    def set_file(self, path, text):
        self.files[path] = text
        if text is None:
            (self.project.root / path).unlink(missing_ok=True)
        else:
            self.project.write(path, text)

    @rule(path=paths, is_deletion=st.booleans())
    def edit_as_user(self, path, is_deletion):
        self.set_file(path, None if is_deletion else next(self.texts))

    @rule(session_id=sessions, edits=edits, is_interrupted=st.booleans())
    def run_turn_with_hooks(self, session_id, edits, is_interrupted):
        agent, changes = Agent(self.project, session_id), []
        self.turns[agent.begin_turn(reporter=Reporter.AGENT)] = (session_id, changes)
        for edit_kind, path in edits:
            old_text, new_text = (
                self.files.get(path),
                None if edit_kind == "delete" else next(self.texts),
            )
            if edit_kind == "tool":
                agent.write(path, new_text)
                self.files[path] = new_text
            elif edit_kind == "person":
                self.set_file(path, new_text)
            else:
                with agent.record_shell_call():
                    self.set_file(path, new_text)
            if edit_kind != "person" and old_text != new_text:
                changes.append((path, old_text, new_text))
        if not is_interrupted:
            agent.end_turn()

    @rule(session_id=sessions, edits=edits)
    def run_plain_turn(self, session_id, edits):
        old_files = dict(self.files)
        with Agent(self.project, session_id).record_turn(Reporter.PLAIN) as number:
            for edit_kind, path in edits:
                self.set_file(path, None if edit_kind == "delete" else next(self.texts))
        changes = [
            (p, old_files.get(p), text)
            for p, text in self.files.items()
            if text != old_files.get(p)
        ]
        self.turns[number] = (session_id, changes)

    @precondition(lambda self: self.turns)
    @rule(turn_offset=st.integers(0, 5), dry_run=st.booleans())
    def run_rewind(self, turn_offset, dry_run):
        first_turn = sorted(self.turns)[-1 - turn_offset % len(self.turns)]
        session_id = self.turns[first_turn][0]
        turns = {
            n: turn_changes
            for n, (turn_session_id, turn_changes) in self.turns.items()
            if turn_session_id == session_id and n >= first_turn
        }
        reverted_files, skipped_paths = {}, set()
        for path in {change[0] for turn_changes in turns.values() for change in turn_changes}:
            changes_by_turn = {
                n: [change for change in turn_changes if change[0] == path]
                for n, turn_changes in turns.items()
            }
            ordered_changes = [
                change for path_changes in changes_by_turn.values() for change in path_changes
            ]
            runs = []
            for _, old_text, new_text in ordered_changes:
                start = runs.pop()[0] if runs and runs[-1][1] == old_text else old_text
                runs += [(start, new_text)] if start != new_text else []
            if not runs or self.files.get(path) == ordered_changes[0][1]:
                continue
            if len(runs) == 1 and self.files.get(path) == runs[0][1]:
                reverted_files[path] = (runs[0][1], runs[0][0], changes_by_turn)
            else:
                skipped_paths.add(path)
        report = Agent(self.project, session_id).run_rewind(first_turn, dry_run=dry_run)
        assert ({*report.restored_paths, *report.deleted_paths}, set(report.skipped_files)) == (
            set(reverted_files),
            skipped_paths,
        )
        if reverted_files and not dry_run:
            self.rewinds.append(reverted_files)
            for path, (old_text, new_text, _) in reverted_files.items():
                self.overwritten.add(old_text)
                self.files[path] = new_text
                for turn_changes in turns.values():
                    turn_changes[:] = [change for change in turn_changes if change[0] != path]

    @precondition(lambda self: self.rewinds)
    @rule()
    def undo_rewind(self):
        reverted_files = self.rewinds.pop()
        modified_paths = {
            path
            for path, (_, new_text, _) in reverted_files.items()
            if self.files[path] != new_text
        }
        report = Agent(self.project, None).run_rewind(undo=True)
        assert {
            *report.restored_paths,
            *report.deleted_paths,
        } == reverted_files.keys() - modified_paths
        for path in reverted_files.keys() - modified_paths:
            self.overwritten.add(self.files[path])
            self.files[path], _, changes_by_turn = reverted_files[path]
            for number, path_changes in changes_by_turn.items():
                self.turns[number][1][:0] = path_changes
        if modified_paths:
            self.rewinds.clear()  # Which rewind is next depends on what the user does next.

    @invariant()
    def check_files_match_model(self):
        on_disk = {
            path: content.decode() for path, (_, content) in read_tree(self.project.root).items()
        }
        assert on_disk == {path: text for path, text in self.files.items() if text is not None}

    @invariant()
    def check_overwritten_content_is_stored(self):
        with Agent(self.project).workspace.database.open_transaction() as transaction:
            for text in self.overwritten - {None}:
                assert load_blob(transaction, compute_hash(text.encode())) == text.encode()


TestTurnStateMachine = TurnStateMachine.TestCase
TestTurnStateMachine.settings = settings(max_examples=25, stateful_step_count=20)


worktrees = st.sampled_from([".", ".claude/worktrees/w"])
file_names = st.sampled_from(["a.py", "a.py", "d/b.py", ".env"])
writes = st.tuples(file_names, st.sampled_from(["append", "append", "overwrite", "delete"]))


class SafetyStateMachine(RuleBasedStateMachine):
    """Each line is unique and starts with its author: `user`, `base` or a session id."""

    def __init__(self):
        super().__init__()
        self.temporary_directory = tempfile.TemporaryDirectory()
        self.project = Project(Path(self.temporary_directory.name).resolve())
        run_shell(
            self.project,
            "git init -qb main; echo .env > .gitignore; echo base_0=0 > a.py; git add .;"
            "git commit -qm main; git switch -qc feat; echo base_1=1 >> a.py; git commit -qam feat;"
            "git worktree add -q --detach .claude/worktrees/w",
        )
        self.line_numbers = itertools.count()
        self.agents = {key: HookedAgent(self.project, key) for key in ("one", "two")}
        self.observed_versions = set()
        self.begin_turn("one", ".")
        self.begin_turn("two", ".")

    def teardown(self):
        with self.temporary_directory:
            self.check_observed_versions_can_be_restored()

    def read_files(self):
        tree = read_tree(self.project.root)
        return {path: item[1] for path, item in tree.items() if path.endswith((".py", ".env"))}

    def get_path(self, worktree, name):
        return name if worktree == "." else f"{worktree}/{name}"

    def observe_worktree(self, worktree):
        """Note the files that the hook event just sent has seen."""
        files = self.read_files().items()
        self.observed_versions |= {
            item for item in files if item[0].startswith(".claude") == (worktree != ".")
        }

    def build_text(self, path, author, write_kind="append"):
        old_text = self.read_files().get(path, b"").decode() if write_kind == "append" else ""
        number = next(self.line_numbers)
        return None if write_kind == "delete" else f"{old_text}{author}_{number}={number}\n"

    def write_file(self, path, author, write_kind="append"):
        if (text := self.build_text(path, author, write_kind)) is None:
            (self.project.root / path).unlink(missing_ok=True)
        else:
            self.project.write(path, text)

    def begin_command(self, session_id, worktree):
        agent = self.agents[session_id]
        agent.enter_directory(worktree)
        event = agent.begin_call(agent.build_shell("make"))
        self.observe_worktree(worktree)
        return event

    def end_command(self, session_id, worktree, event):
        self.agents[session_id].end_call(event)
        self.observe_worktree(worktree)

    @rule(session_id=sessions, worktree=worktrees)
    def begin_turn(self, session_id, worktree):
        self.agents[session_id].enter_directory(worktree)
        self.agents[session_id].send_prompt(f"message {next(self.line_numbers)}")
        self.observe_worktree(worktree)

    @rule(session_id=sessions, event_name=st.sampled_from(["Stop", "SessionEnd"]))
    def end_turn(self, session_id, event_name):
        agent = self.agents[session_id]
        agent.send_event(agent.build_event(event_name))

    @rule(worktree=worktrees, name=file_names)
    def edit_as_user(self, worktree, name):
        self.write_file(self.get_path(worktree, name), "user")

    @rule(worktree=worktrees, name=file_names)
    def save_in_editor(self, worktree, name):
        self.write_file(path := self.get_path(worktree, name), "user")
        with Workspace(str((self.project.root / worktree).resolve())) as workspace:
            record_editor_save(workspace, name, None)
        self.observed_versions.add((path, self.read_files()[path]))

    @rule(session_id=sessions, worktree=worktrees, name=file_names, is_formatted=st.booleans())
    def run_file_tool(self, session_id, worktree, name, is_formatted):
        path = self.get_path(worktree, name)
        self.observed_versions |= {item for item in self.read_files().items() if item[0] == path}
        self.agents[session_id].save_file(path, text := self.build_text(path, session_id))
        self.observed_versions.add((path, text.encode()))
        if is_formatted:
            self.project.write(path, text.replace("=", " = "))

    @rule(
        session_id=sessions,
        worktree=worktrees,
        write=writes,
        overlap=st.sampled_from(["none", "interrupt", "editor", "file tool", "command"]),
        name=file_names,
    )
    def run_command(self, session_id, worktree, write, overlap, name):
        event = self.begin_command(session_id, worktree)
        self.write_file(self.get_path(worktree, write[0]), session_id, write[1])
        other_id = "one" if session_id == "two" else "two"
        match overlap:
            case "interrupt":
                return
            case "editor":
                self.save_in_editor(worktree, name)
            case "file tool":
                self.run_file_tool(other_id, worktree, name, is_formatted=False)
            case "command":
                self.run_command(other_id, worktree, (name, "append"), "none", name)
        self.end_command(session_id, worktree, event)

    @rule(session_id=sessions, branch=st.sampled_from(["main", "feat"]))
    def switch_branch(self, session_id, branch):
        event = self.begin_command(session_id, ".")
        self.project.run_git("checkout", "-qf", branch)
        self.end_command(session_id, ".", event)

    @rule(session_id=sessions, merge=st.booleans())
    def rewind_keeps_lines_of_others(self, session_id, merge):
        def list_foreign_lines():
            return {
                (path, line)
                for path, content in self.read_files().items()
                for line in content.decode().replace(" ", "").split()
                if not line.startswith((session_id, "base"))
            }

        old_lines, old_files = list_foreign_lines(), self.read_files()
        options = ["--merge"] if merge else []
        assert run_cli(self.project, "rewind", "--session", session_id, *options).exit_code < 2
        assert old_lines <= list_foreign_lines()
        new_files = self.read_files()
        assert all(path in new_files for path in old_files if path.endswith(".env"))
        self.observed_versions |= old_files.items() - new_files.items()

    def check_observed_versions_can_be_restored(self):
        with Workspace(str(self.project.root)) as workspace:
            version_ids = {
                (path, version.load_content()): version.id
                for path in {path for path, _ in self.observed_versions}
                for version in list_versions(workspace, path)
            }
        assert self.observed_versions <= version_ids.keys()
        for path, content in sorted(self.observed_versions):
            run_cli(self.project, "restore", path, "--version", version_ids[path, content])
            assert (self.project.root / path).read_bytes() == content


TestSafetyStateMachine = SafetyStateMachine.TestCase
TestSafetyStateMachine.settings = settings(max_examples=6, stateful_step_count=30)
