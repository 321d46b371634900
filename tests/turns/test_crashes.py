"""Killed processes and full disks, with a new store and with one that is migrated."""

import os
import random
import signal
import sys

import pytest

from stet.storage.turns import Reporter
from stet.turns.history import list_turns
from tests.released.conftest import install_released_store
from tests.support import Project, run_with_full_disk
from tests.turns.agent import Agent, read_tree

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture(params=["new store", "migrated store"])
def create_agent(request):
    def create_agent_with_store(project):
        if request.param == "migrated store":
            install_released_store(project)
        return Agent(project)

    return create_agent_with_store


def count_trace_events(action, kill_at=None):
    """Run `action` and count its trace events in stet. Kill the process at event `kill_at`."""
    event_count = 0

    def trace_event(frame, event, argument):
        nonlocal event_count
        if not frame.f_globals.get("__name__", "").startswith(("stet.turns", "stet.storage")):
            return None
        event_count += 1
        if event_count == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace_event

    sys.settrace(trace_event)
    try:
        action()
    finally:
        sys.settrace(None)
    return event_count


def run_until_killed(action, kill_at):
    """Run `action` in a child process, and return whether it reached event `kill_at`."""
    if not (child_pid := os.fork()):
        try:
            count_trace_events(action, kill_at)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child_pid, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("phase", ["begin", "end", "rewind", "undo"])
def test_phase_killed_leaves_whole_files_and_next_run_succeeds(
    tmp_path, request, create_agent, phase
):
    def run_scenario(directory_name, run_interrupted):
        project = Project(tmp_path.resolve() / directory_name)
        agent = create_agent(project)
        for path in ("a", "d/b", "d/deleted"):
            project.write(path, f"old {path}\n" * 999)
        old_tree = new_tree = read_tree(project.root)

        def run_phase(name, action):
            if name == phase:
                run_interrupted(action)
                for path, state in read_tree(project.root).items():
                    assert ".stet-" in path or state in (old_tree.get(path), new_tree.get(path))
                assert old_tree.keys() & new_tree.keys() <= read_tree(project.root).keys()
            if name != "undo" or read_tree(project.root) != new_tree:
                action()

        run_phase("begin", lambda: agent.begin_turn(reporter=Reporter.PLAIN))
        for path in ("a", "d/b", "e/added"):
            project.write(path, f"new {path}\n" * 999)
        (project.root / "d/deleted").unlink()
        new_tree = read_tree(project.root)
        run_phase("end", agent.end_turn)
        turn_number = None if phase == "begin" else list_turns(agent.workspace)[-1].number
        run_phase("rewind", lambda: agent.run_rewind(turn_number))
        assert read_tree(project.root) == old_tree
        run_phase("undo", lambda: agent.run_rewind(undo=True))
        if phase == "rewind" and read_tree(project.root) != new_tree:
            agent.run_rewind(undo=True)  # The killed rewind, and the one that completed it.
        assert read_tree(project.root) == new_tree

    event_counts, kill_results = [], []
    run_scenario("imports", lambda action: action())  # Keeps lazy imports out of the count.
    run_scenario("complete", lambda action: event_counts.append(count_trace_events(action)))
    (event_count,) = event_counts
    rng = random.Random(request.node.name)
    # The event count depends on the clock, so a run may end before its kill point.
    while kill_results.count(True) < 13:
        attempt = len(kill_results)
        assert attempt < 200
        # The files change late in a rewind, so half of the kill points are in the last 40%.
        kill_at = rng.randrange(event_count * 6 // 10 if attempt % 2 else 1, event_count)
        run_scenario(
            str(attempt),
            lambda action, kill_at=kill_at: kill_results.append(run_until_killed(action, kill_at)),
        )


@pytest.mark.parametrize("max_bytes", [1000, 900_000], ids=["for the store", "for the files"])
def test_rewind_without_disk_space_changes_nothing(plain_project, create_agent, max_bytes):
    agent = create_agent(plain_project)
    plain_project.write("a", "old")
    plain_project.write("z", os.urandom(1_000_000))
    old_tree = read_tree(plain_project.root)
    with agent.record_turn():
        for name in "abz":
            plain_project.write(name, "new")
    with agent.workspace as workspace, workspace.database.open_transaction() as transaction:
        transaction.connection.rollback()
        transaction.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    new_tree = read_tree(plain_project.root)
    result = run_with_full_disk(plain_project, max_bytes, "rewind")
    assert (result.returncode, result.stderr[:12]) == (2, "stet: cannot")
    assert read_tree(plain_project.root) == new_tree
    agent.run_rewind()
    assert read_tree(plain_project.root) == old_tree


def test_snapshot_without_disk_space_records_nothing(plain_project, create_agent):
    agent = create_agent(plain_project)
    old_turns = list_turns(agent.workspace)
    plain_project.write("a", os.urandom(1_000_000))
    result = run_with_full_disk(plain_project, 500_000, "turn", "begin")
    assert result.returncode == 2 and "disk" in result.stderr
    assert list_turns(agent.workspace) == old_turns
    assert agent.begin_turn() == len(old_turns) + 1
