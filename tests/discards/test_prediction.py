"""The refusal of a command names exactly the work that the command would lose."""

import random
import subprocess
from functools import cache

import pytest

from stet.git import command as git_command
from stet.git import objects, revisions
from stet.policy import turn_tracking
from stet.simulation import prediction
from stet.simulation.repository import RepositoryCache
from tests.discards.sandbox import USER_WORK, Sandbox, read_cases
from tests.support import CHECKOUT

CASES = read_cases(CHECKOUT / "bench/cases/commands.txt")

# Every path is relative, or below HOME or TMPDIR, and no `cd` leaves the project.
FILES = ["app.py", "src/lib.py", "README.md", "drafts/plan.md", "'my notes.txt'", ".env", "copy"]
DIRECTORIES = ["drafts", "src", "local", "build", "~/thesis", "saved", '"$TMPDIR/saved"']
TEMPLATES = [
    *("rm -f {file}", "rm -rf {directory}", "rm -f {directory}/*", ": > {file}"),
    *("mv {file} {file}", "cp {file} {file}", "cp -n {file} {file}", "cat {file} >> {file}"),
    *("mv {directory} {directory}", "cp -r {directory} {directory}", "truncate -s 0 {file}"),
    *("find {directory} -type f -delete", "(cd {directory} && rm -f *.*)", "test -f {file}"),
    *("git checkout -- {file}", "git checkout HEAD -- {file}", "git restore .", "git add -A"),
    *("git reset --hard", "git clean -fd", "git clean -fdx", "git rm -f {file}", "git stash"),
    *("git stash -u", "git stash drop", "git stash clear", "git commit --allow-empty -am save"),
    *(
        "git branch -f feature main",
        "git branch -D feature",
        "git worktree remove --force .worktrees/busy",
    ),
]
FUZZ_TOKENS = [
    *{word for _, command, _ in CASES for word in command.split(" ")},
    *("$(", "`", "${", "$((", "<(", "{1..99999}", "\\", "\0", "\ud800", "\udc00", "\udcff", "\n"),
    *("$(touch executed)", "git -c core.pager='touch executed'", "git diff --output=executed"),
]

# The shared sandbox never changes, so each git query has one result.
run_cached_git = cache(git_command.run_git)


@pytest.fixture(scope="module")
def shared_state(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("commands")), RepositoryCache()


@pytest.fixture
def sandbox(shared_state, monkeypatch):
    """Nothing runs in this sandbox, so its tests share git's listings and skip the snapshot."""
    shared_sandbox, repository_cache = shared_state
    monkeypatch.setattr(prediction, "RepositoryCache", lambda: repository_cache)
    monkeypatch.setattr(turn_tracking, "record_command_start", lambda context: None)
    return shared_sandbox


@pytest.mark.parametrize(
    ("expected_losses", "command", "tool_name"), CASES, ids=[case[1] for case in CASES]
)
def test_refusal_names_the_lost_work(sandbox, monkeypatch, expected_losses, command, tool_name):
    for module in (git_command, objects, revisions):
        monkeypatch.setattr(module, "run_git", run_cached_git)
    assert sandbox.predict_losses(command, tool_name) == expected_losses


def generate_line(rng):
    line = ""
    for template in rng.choices(TEMPLATES, k=rng.randint(1, 3)):
        for field, values in (("{file}", FILES), ("{directory}", DIRECTORIES)):
            while field in template:
                template = template.replace(field, rng.choice(values), 1)
        line += rng.choice(["; ", "; ", " && ", "\n"]) * bool(line) + template
    return line


@pytest.mark.parametrize("seed", range(2))
def test_predicted_losses_equal_real_losses(tmp_path, seed):
    rng = random.Random(seed)
    sandbox = Sandbox(tmp_path, rng.sample(sorted(USER_WORK), 8))
    for line in (generate_line(rng) for _ in range(12)):
        assert sandbox.predict_losses(line) == sandbox.measure_losses(line), line


def test_analysis_of_random_lines_runs_only_git_queries_and_changes_nothing(sandbox, monkeypatch):
    def read_state():
        return {path: path.lstat().st_mtime_ns for path in sandbox.base.rglob("*")}

    def start_process(command, **options):
        programs.add(command[0].rpartition("/")[2])
        return original_popen(command, **options)

    programs, original_popen = set(), subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", start_process)
    initial_state, rng, tokens = read_state(), random.Random(0), sorted(FUZZ_TOKENS)
    for _ in range(80):
        _, command, tool_name = rng.choice(CASES)
        words = command.split(" ")
        for _ in range(rng.randint(1, 3)):
            index = rng.randrange(len(words) + 1)
            words[index : index + rng.randint(0, 1)] = [rng.choice(tokens)]
        line = " ".join(words)
        assert "stet failed" not in sandbox.send_command(line, tool_name).user_message, line
    assert programs == {"git"}
    assert read_state() == initial_state


@pytest.mark.parametrize(
    "line",
    [
        "f() { f; f; }; f",
        "f() { f | f & }; f",
        "echo " + "{a,b}" * 40,
        "for a in {1..9999}; do for b in {1..9999}; do :; done; done",
        "a=x; for i in {1..99}; do a=$a$a$a; done; while :; do :; done",
        "echo " + "a" * 60 + "b | grep -E '(a|aa)+$'",
        "git -c alias.a=a a",
        "find . " + "\\( " * 5000,
    ],
)
def test_unbounded_line_ends_without_failure(sandbox, monkeypatch, line):
    monkeypatch.setattr(prediction, "_TIMEOUT_SECONDS", 0.2)
    response = sandbox.send_command(f"{line}; rm -f missing")
    assert response.decision is None
    assert not response.user_message or "did not check all" in response.user_message
