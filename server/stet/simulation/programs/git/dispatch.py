"""git's global options and aliases."""

from stet.shell.commands import split_words
from stet.simulation.content import UNKNOWN
from stet.simulation.file_system import is_within
from stet.simulation.options import parse_options
from stet.simulation.programs.git import checkouts, listings, refs, stash, working_tree
from stet.simulation.programs.git.context import GitCall, Subcommand
from stet.simulation.programs.launchers import run_script
from stet.simulation.state import UNKNOWN_RESULT, Invocation, Result

SUBCOMMANDS: frozendict[str, Subcommand] = frozendict(
    checkouts.SUBCOMMANDS
    | listings.SUBCOMMANDS
    | refs.SUBCOMMANDS
    | stash.SUBCOMMANDS
    | working_tree.SUBCOMMANDS
)


def run_git(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "C c git-dir work-tree", stop_at_operand=True)
    name, *arguments = options.operands or [""]
    shell = invocation.shell.create_subshell()
    invocation = Invocation(shell, name, arguments, invocation.stdin)
    for directory in options.list_values("C"):
        shell.directory = invocation.resolve_path(directory or ".", follow=True) or UNKNOWN
    work_tree = invocation.resolve_path(options.get_value("work-tree", "."), follow=True)
    repository = shell.simulation.find_repository(work_tree) if work_tree else None
    if work_tree and not is_within(shell.directory, work_tree):
        shell.directory = work_tree
    # A directory that the line made may be a new clone or worktree, which has nothing to lose.
    entry = invocation.get_entry(".")
    is_new = not entry or (
        entry.disk_path != shell.directory and shell.simulation.has_run_unknown_program
    )
    if not repository or is_new or "--help" in arguments:
        shell.simulation.has_run_unknown_program = True
        return UNKNOWN_RESULT
    for setting in options.list_values("c"):
        key, _, value = setting.partition("=")
        repository.configuration_changes[key.lower()] = value
    if subcommand := SUBCOMMANDS.get(name):
        return subcommand(GitCall(invocation, repository))
    alias = repository.get_setting(f"alias.{name.lower()}")
    if alias.startswith("!"):
        return run_script(invocation, f'{alias[1:]} "$@"', arguments, repository.root)
    if alias:
        return shell.run_program(["git", *split_words(alias), *arguments], invocation.stdin)
    shell.simulation.has_run_unknown_program = True
    return UNKNOWN_RESULT
