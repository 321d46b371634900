"""The git subcommands that act on other checkouts: linked worktrees and submodules."""

import os

from stet.git import revisions
from stet.paths import has_git_directory
from stet.simulation.options import parse_options
from stet.simulation.programs.builtins import print_lines
from stet.simulation.programs.git.context import GitCall, Subcommand
from stet.simulation.programs.launchers import run_script
from stet.simulation.state import FAILURE, UNKNOWN_RESULT, Result


def _run_worktree(call: GitCall) -> Result:
    options, simulation = call.parse_options("b B"), call.invocation.shell.simulation
    if options.operands == ["list"]:
        template = "worktree {}" if options.has_option("porcelain") else "{} HEAD"
        return print_lines(
            [template.format(root) for root in revisions.list_worktrees(call.repository.root)]
        )
    if options.operands[:1] != ["remove"] or len(options.operands) != 2:
        simulation.has_run_unknown_program = True
        return UNKNOWN_RESULT
    name = options.operands[1].rstrip("/")
    path = call.invocation.resolve_path(name, follow=True)
    for root in revisions.list_worktrees(call.repository.root)[1:]:
        if root == path or root.endswith(os.sep + name):
            worktree = simulation.find_repository(root)
            if worktree and worktree.root == root:
                is_dirty = (
                    worktree.staged
                    or worktree.list_modified_paths()
                    or worktree.list_untracked_paths()
                )
                if is_dirty and not options.has_option("f force"):
                    return FAILURE
            return Result(simulation.files.set_entry(root, None))
    return UNKNOWN_RESULT


def _run_submodule(call: GitCall) -> Result:
    repository, invocation = call.repository, call.invocation
    options = parse_options(invocation.arguments, stop_at_operand=True)
    action, *arguments = options.operands or [""]
    options = parse_options(arguments, stop_at_operand=action == "foreach")
    submodule_paths = [
        path
        for path in repository.inventory.index_tags
        if has_git_directory(repository.get_absolute_path(path))
    ]
    for path in call.select_paths(submodule_paths, [] if action == "foreach" else options.operands):
        root = repository.get_absolute_path(path)
        if action == "foreach":
            run_script(invocation, " ".join(options.operands), directory=root)
        elif action == "update" and options.has_option("f force"):
            run_script(invocation, "git reset --hard", directory=root)
        elif action == "deinit" and options.has_option("f force"):
            repository.set_file(path, None)
    invocation.shell.simulation.has_run_unknown_program = True
    return UNKNOWN_RESULT


SUBCOMMANDS: dict[str, Subcommand] = {"submodule": _run_submodule, "worktree": _run_worktree}
