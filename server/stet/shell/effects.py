"""The side effects that a shell command may have.

"Read-only" has one definition: it decides both whether a line needs a snapshot, and whether an
earlier command could change the anchors of a dead end.
"""

from stet.shell.commands import SimpleCommand
from stet.shell.nodes import ShellNode, ShellNodeKind
from stet.shell.parser import parse_line

_MAX_READ_ONLY_LINE_LENGTH = 2000
# These change no file with any arguments, except through a redirection.
_READ_ONLY_PROGRAMS = frozenset(
    ": [ [[ basename cat cd clear cmp cut date df diff dirname du echo egrep exit false file "
    "grep head hostname id jq less ls mkdir more nl nproc popd printenv printf ps pushd pwd "
    "readlink realpath rg set sleep stat tail test tr true type uname wc which whoami yes".split()
)
_READ_ONLY_GIT_SUBCOMMANDS = frozenset(
    "blame describe diff grep log ls-files rev-parse show status".split()
)
_WRITING_FIND_ACTIONS = ("-exec", "-ok", "-delete", "-fprint", "-fls")


def is_read_only_line(line: str) -> bool:
    """Whether `line` is known to change no file."""
    if len(line) > _MAX_READ_ONLY_LINE_LENGTH:
        return False
    nodes = parse_line(line)
    return bool(nodes) and all(map(_is_read_only_node, nodes))


def is_read_only_command(command: SimpleCommand) -> bool:
    """Whether `command` is known to change no file and no variable, redirections excepted."""
    # The first word must match exactly: `scripts/test` is not `test`, and `PAGER=fix git log` runs
    # another program.
    match command.words:
        case ["env"] | [_, "--version"]:
            return True
        case ["git", subcommand, *arguments]:
            has_output_file = any(argument.startswith("--output") for argument in arguments)
            return subcommand in _READ_ONLY_GIT_SUBCOMMANDS and not has_output_file
        case ["sed", "-n", script, *operands]:
            has_option = any(operand.startswith("-") for operand in operands)
            return script.strip("0123456789,$") == "p" and not has_option
        case ["find", *arguments]:
            # An expansion could produce an action.
            return not any(
                argument.startswith(_WRITING_FIND_ACTIONS) or "$" in argument or "`" in argument
                for argument in arguments
            )
        case [program, *_]:
            return program in _READ_ONLY_PROGRAMS
    return False


def may_set_variables(command: SimpleCommand) -> bool:
    return command.program in ("", ".", "source", "export", "unset")


def _is_read_only_node(node: ShellNode) -> bool:
    if node.output_targets or node.kind is ShellNodeKind.FUNCTION:
        return False
    if not all(map(_is_read_only_node, node.list_substitutions())):
        return False
    if node.kind is ShellNodeKind.COMMAND:
        return is_read_only_command(SimpleCommand(node.text, None))
    return all(map(_is_read_only_node, node.children))
