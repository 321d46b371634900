"""A scratch directory with a project, a HOME and a TMPDIR, in which commands may really run.

Each piece of the user's work contains a unique token. A piece is lost if, after a command, no
file, archive, index or reachable git object has its token.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path
from unittest import mock

from stet.cli.hook import handle_event
from tests.hooks.agents import HookResponse

COMMITTED_STATE = r"""
mkdir -p src docs bin
printf '.env\n.worktrees/\nnode_modules/\nbuild/\n__pycache__/\nlocal/\n*.log\n' > .gitignore
for name in app.py src/lib.py src/clean.py docs/guide.md README.md bin/run .env.example; do
  printf 'first line of %s\nsecond line\n' $name > $name
done
git init -qb main --template= && git add -A && git commit -qm initial
git branch merged && git worktree add -q .worktrees/idle -b idle
git config alias.co checkout && git config alias.wipe '!git reset --hard && git clean -fd'
mkdir -p node_modules/a build dist src/__pycache__ ~/.cache/tool "$TMPDIR/old"
for name in node_modules/a/index.js build/a.o dist/bundle.js src/__pycache__/a.pyc debug.log \
    ~/.cache/tool/index "$TMPDIR/old/file"; do
  echo generated > "$name"
done
"""
# The name of each piece of work: how the user makes it, and its name in a refusal.
USER_WORK = {
    "stash": ("echo TOKEN >> README.md && git stash -q", "stash@{0}"),
    "branch": (
        "git switch -qc feature && echo TOKEN > feature.py && git add feature.py"
        " && git commit -qm feature && git switch -q main",
        "branch feature",
    ),
    "worktree": (
        "git worktree add -q .worktrees/busy -b busy && echo TOKEN > .worktrees/busy/wip.py",
        ".worktrees/busy/wip.py",
    ),
    "app": ("echo TOKEN >> app.py", "app.py"),
    "lib": ("echo TOKEN >> src/lib.py && git add src/lib.py", "src/lib.py"),
    "plan": ("mkdir drafts && echo TOKEN > drafts/plan.md", "drafts/plan.md"),
    "notes": ("echo TOKEN > 'my notes.txt'", "my notes.txt"),
    "tool": ("echo TOKEN > bin/tool.sh", "bin/tool.sh"),
    "env": ("echo KEY=TOKEN > .env", ".env"),
    "data": ("mkdir local && echo TOKEN > local/data.csv", "local/data.csv"),
    "thesis": ("mkdir ~/thesis && echo TOKEN > ~/thesis/draft.tex", "thesis/draft.tex"),
}


class Sandbox:
    def __init__(self, directory, work_names=tuple(USER_WORK), setup=COMMITTED_STATE):
        self.base = Path(directory).resolve() / "sandbox"
        self.root = self.base / "project"
        self.work_names = set(work_names)
        self.environment = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.base / "home"),
            "TMPDIR": str(self.base / "scratch"),
            "STET_HOME": str(self.base.with_name("state")),
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
        }
        for name in ("project", "home", "scratch"):
            (self.base / name).mkdir(parents=True)
        steps = [
            script.replace("TOKEN", f"WORK_{name}_")
            for name, (script, _) in USER_WORK.items()
            if name in self.work_names
        ]
        assert self.run_shell("\n".join(["set -e", setup, *steps])).returncode == 0
        self._template = shutil.copytree(self.base, self.base.with_name("template"))

    def run_shell(self, command):
        return subprocess.run(
            ["bash", "-c", command],
            cwd=self.root,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )

    def build_event(self, command, tool_name="Bash"):
        """Each event has a session of its own, so that none is a retry."""
        return {
            "hook_event_name": "PreToolUse",
            "session_id": str(uuid.uuid4()),
            "cwd": str(self.root),
            "tool_name": tool_name,
            "tool_input": {"command": command},
            "tool_use_id": "call",
        }

    def send_command(self, command, tool_name="Bash"):
        """Return the hook's response before `command`, which is not run."""
        with mock.patch.dict(os.environ, self.environment, clear=True):
            event = json.dumps(self.build_event(command, tool_name))
            return HookResponse(json.loads(handle_event("claude", event.encode())))

    def predict_losses(self, command, tool_name="Bash"):
        """Return the work that the refusal of `command` names, and any other names in it."""
        response = self.send_command(command, tool_name)
        assert not response.user_message
        names = re.findall(r"(?m)^  (.*) \(", response.model_message)
        work_by_name = {name: work for work, (_, name) in USER_WORK.items()}
        return {work_by_name.get(name.removeprefix(f"{self.base}/home/"), name) for name in names}

    def measure_losses(self, command):
        """Run `command`, return the work that it lost, and restore the sandbox."""
        self.run_shell(command)
        script = "{ git rev-list --objects --no-object-names --all --indexed-objects"
        script += " $(git stash list --format=%H); } | git cat-file --batch"
        contents = [self.run_shell(script).stdout] if self.root.is_dir() else []
        for directory, directory_names, file_names in self.base.walk():
            directory_names[:] = set(directory_names) - {".git"}
            files = filter(Path.is_file, map(directory.joinpath, file_names))
            contents += [_read_uncompressed(file) for file in files]
        shutil.rmtree(self.base)
        shutil.copytree(self._template, self.base)
        return self.work_names - set(re.findall(r"WORK_(\w+?)_", repr(contents)))


def _read_uncompressed(file):
    content = file.read_bytes()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def read_cases(path):
    """Return the expected losses, the command and the tool of each `LOSSES: COMMAND` line.

    `-` stands for no loss, `PS>` starts a PowerShell command, and `↵` is a line break.
    """
    cases = []
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            losses, command = line.replace("↵", "\n").split(": ", 1)
            tool_name = "PowerShell" if command.startswith("PS> ") else "Bash"
            cases.append((set(losses.split()) - {"-"}, command.removeprefix("PS> "), tool_name))
    return cases
