"""The simple commands of a shell line in execution order, each with its working directory."""

import os
from itertools import pairwise

from stet.shell.nodes import ShellNode, ShellNodeKind
from stet.shell.parser import parse_line
from stet.shell.wrappers import (
    is_exit_code_reliable,
    normalize_command,
    select_failed_layer,
    strip_assignments,
    strip_wrappers,
)
lazy from stet.shell.words import parse_words, remove_quotes

_QUOTING_CHARACTERS = frozenset("'\"\\$`")
_MAX_SHELL_DEPTH = 3
_SHELL_PROGRAMS = frozenset({"sh", "bash", "zsh", "dash"})
_PRINTING_PROGRAMS = frozenset({"cat", "echo", "printf"})
_DIRECTORY_BUILTINS = frozenset({"cd", "pushd", "popd"})
_EXITING_BUILTINS = frozenset({"exit", "return", "exec", "trap"})
# The body of such a node always runs, and its exit code is the node's.
_UNCONDITIONAL_KINDS = (ShellNodeKind.COMMAND, ShellNodeKind.GROUP, ShellNodeKind.SUBSHELL)


class SimpleCommand:
    """One command of a line, with its input redirections but not its output redirections.

    `layers` is the result of `strip_wrappers`, and `words` are the words of the last layer.
    `directory`, or an item of `output_paths`, is None if it is known only at run time.
    `determines_exit_code` is true if the line exits with 0 only when this command ran and did.
    `operator` joins the command to the previous one.
    """

    __slots__ = ("determines_exit_code", "directory", "layers", "operator", "output_paths", "words")

    def __init__(self, text: str, directory: str | None, determines_exit_code: bool = True) -> None:
        self.set_text(text)
        self.directory = directory
        self.determines_exit_code = determines_exit_code and is_exit_code_reliable(self.layers)
        self.operator = ";"
        self.output_paths: list[str | None] = []

    def set_text(self, text: str) -> None:
        self.layers = strip_wrappers(text)
        self.words = split_words(self.layers[-1])

    def get_recorded_form(self, line_exit_code: object) -> str:
        """Return the `normalized` text to store if the line failed with `line_exit_code`."""
        exit_code = line_exit_code if self.determines_exit_code else None
        return normalize_command(select_failed_layer(self.layers, exit_code))

    @property
    def program(self) -> str:
        return split_program(self.words)[0]

    @property
    def changes_directory(self) -> bool:
        return self.program in _DIRECTORY_BUILTINS

    @property
    def only_prints(self) -> bool:
        """Whether the command only emits text, which makes its destination part of the command."""
        return self.program in _PRINTING_PROGRAMS

    @property
    def may_exit_shell(self) -> bool:
        """Whether the shell may exit here, or exit later with a code that this command chose."""
        return self.program in _EXITING_BUILTINS or any(
            layer.startswith("exec ") for layer in self.layers
        )


def split_words(command: str) -> list[str]:
    """Return the words of one command, without their quotes."""
    if _QUOTING_CHARACTERS.isdisjoint(command):
        return command.split()
    return list(map(remove_quotes, parse_words(command)))


def split_program(words: list[str]) -> tuple[str, list[str]]:
    """Return the base name of the program and its arguments, skipping variable assignments."""
    for index, word in enumerate(words):
        if "=" not in word:
            return word.replace("\\", "/").rpartition("/")[2], words[index + 1 :]
    return "", []


def list_commands(line: str, directory: str, shell: str = "bash") -> list[SimpleCommand]:
    """Return the commands of `line`, which starts in `directory`, in execution order.

    A PowerShell line, or a line that cannot be parsed, is a single command.
    """
    commands: list[SimpleCommand] = []
    if shell == "bash":
        _collect_sequence(parse_line(line), directory, True, commands, shell_depth=0)
    return commands or [SimpleCommand(line, directory, "|" not in line and ";" not in line)]


def _collect_sequence(
    nodes: list[ShellNode],
    directory: str | None,
    determines_exit_code: bool,
    commands: list[SimpleCommand],
    shell_depth: int,
) -> str | None:
    """Append the commands of `nodes` to `commands`, and return the final working directory."""
    nodes = [
        item
        for node in nodes
        if node.kind is not ShellNodeKind.FUNCTION
        for item in (*node.list_substitutions(), node)
    ]
    # After its last `;`, `&` or `||`, a sequence fails as soon as one of its pipelines fails.
    last_separator_index = max(
        (index for index, node in enumerate(nodes) if node.name in (";", "&", "||")), default=-1
    )
    operator = pipeline_operator = ";"
    previous_directory = directory
    directory_stack: list[str | None] = []
    terminator = ShellNode(ShellNodeKind.OPERATOR, ";")
    for index, (node, next_node) in enumerate(pairwise([*nodes, terminator])):
        if node.is_operator:
            operator = node.name
            if operator != "|":
                pipeline_operator = operator
            continue
        is_in_subshell = (
            operator == "|"
            or next_node.name in ("|", "&")
            or node.kind in (ShellNodeKind.SUBSHELL, ShellNodeKind.SUBSTITUTION)
        )
        is_decisive = (
            determines_exit_code
            and index > last_separator_index
            and next_node.name != "|"
            and pipeline_operator != "||"
            and node.kind in _UNCONDITIONAL_KINDS
        )
        # The right operand of `cd x ||` runs only if the directory did not change.
        start_directory = previous_directory if operator == "||" else directory
        first_index = len(commands)
        if node.kind is ShellNodeKind.COMMAND:
            command = SimpleCommand(node.text, start_directory, is_decisive)
            if node.output_targets and command.only_prints:
                command.set_text(" > ".join([node.text, *node.output_targets]))
            end_directory = _collect_command(command, directory_stack, commands, shell_depth)
            may_exit_shell = command.may_exit_shell
        else:
            end_directory = _collect_sequence(
                node.children, start_directory, is_decisive, commands, shell_depth
            )
            may_exit_shell = any(command.may_exit_shell for command in commands[first_index:])
        determines_exit_code = determines_exit_code and not may_exit_shell
        if len(commands) > first_index:
            commands[first_index].operator = operator
            commands[first_index].output_paths += [
                _resolve_path(start_directory, "".join(split_words(target)))
                for target in node.output_targets
            ]
        if not is_in_subshell and end_directory != start_directory:
            is_conditional = operator == "||" or node.kind not in _UNCONDITIONAL_KINDS
            directory = None if is_conditional else end_directory
        previous_directory = start_directory
    return directory


def _collect_command(
    command: SimpleCommand,
    directory_stack: list[str | None],
    commands: list[SimpleCommand],
    shell_depth: int,
) -> str | None:
    """Append `command`, or the commands of its `sh -c` script. Return the directory after it."""
    program, arguments = split_program(command.words)
    has_script = len(arguments) == 2 and arguments[0] in ("-c", "-lc", "-ec")
    if program in _SHELL_PROGRAMS and has_script and shell_depth < _MAX_SHELL_DEPTH:
        first_index = len(commands)
        script = parse_line(arguments[1])
        _collect_sequence(
            script, command.directory, command.determines_exit_code, commands, shell_depth + 1
        )
        # The assignments and wrappers of the shell apply to each command of its script.
        prefix = command.layers[0].removesuffix(strip_assignments(command.layers[-1]))
        for script_command in commands[first_index:]:
            if not script_command.changes_directory:
                script_command.set_text(prefix + script_command.layers[0])
        if len(commands) > first_index:
            return command.directory
    commands.append(command)
    if program == "popd":
        return directory_stack.pop() if directory_stack else None
    if program == "pushd":
        directory_stack.append(command.directory)
    if program not in _DIRECTORY_BUILTINS:
        return command.directory
    operands = [word for word in arguments if word not in ("--", "-L", "-P")]
    return _resolve_path(command.directory, operands[0] if operands else "~")


def _resolve_path(directory: str | None, word: str) -> str | None:
    """Return the absolute path that `word` names, or None if it is known only at run time."""
    if word == "-" or not word.isprintable() or not set("$`*?").isdisjoint(word):
        return None
    path = os.path.expanduser(word) if word.partition("/")[0] == "~" else word
    if directory is None and not os.path.isabs(path):
        return None
    return os.path.normpath(os.path.join(directory or "", path))
