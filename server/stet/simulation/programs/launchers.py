"""Programs that run another command: wrappers, shells and `xargs`."""

import re
import shlex
from dataclasses import dataclass, replace
from itertools import batched
lazy from collections.abc import Iterable, Sequence

from stet.shell.commands import split_words
from stet.shell.parser import parse_script
from stet.shell.word_parser import decode_escapes
from stet.simulation.content import UNKNOWN, Content, concatenate_contents, split_lines
from stet.simulation.options import Options, parse_count, parse_options
from stet.simulation.state import UNKNOWN_RESULT, InputStream, Invocation, Program, Result


@dataclass(frozen=True)
class _Wrapper:
    """`operand_count` operands precede the command. `directory_options` set its directory."""

    value_options: str = ""
    operand_count: int = 0
    directory_options: str = ""


_WRAPPERS = frozendict(
    {
        **dict.fromkeys(("nohup", "setsid", "busybox", "bunx", "chronic", "noglob"), _Wrapper()),
        **dict.fromkeys(("timeout", "gtimeout"), _Wrapper("k s kill-after signal", 1)),
        **dict.fromkeys(("sudo", "doas"), _Wrapper("u g p user group", 0, "D chdir")),
        **dict.fromkeys(("nice", "ionice", "watch"), _Wrapper("n c adjustment")),
        "caffeinate": _Wrapper("t w"),
        "env": _Wrapper("u unset", 0, "C chdir"),
        "exec": _Wrapper("a"),
        "flock": _Wrapper("w E timeout", 1),
        "npx": _Wrapper("p package"),
        "stdbuf": _Wrapper("i o e"),
        "time": _Wrapper("f o format output"),
    }
)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "uv", "poetry", "pipenv", "bundle")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")


def run_script(
    invocation: Invocation, script: str, arguments: Sequence[str] = (), directory: str | None = None
) -> Result:
    """Run `script` in a new shell, whose positional parameters are `arguments`."""
    shell = invocation.shell.create_subshell()
    shell.variables["@"] = list(arguments)
    shell.directory = directory or shell.directory
    return shell.run_process(parse_script(script)[0], invocation.stdin)


def run_commands(
    invocation: Invocation, commands: Iterable[Sequence[str]], directory: str | None = None
) -> Result:
    """Run each of `commands` as a child process without input."""
    results = []
    for command in commands:
        shell = invocation.shell.create_subshell()
        shell.directory = directory or shell.directory
        results.append(shell.run_child(command, InputStream()))
    statuses = {result.status for result in results}
    status = None if None in statuses else False not in statuses
    return Result(status, concatenate_contents(result.output for result in results))


def _run_wrapper(invocation: Invocation) -> Result:
    wrapper, shell = _WRAPPERS[invocation.name], invocation.shell.create_subshell()
    value_options = f"{wrapper.value_options} {wrapper.directory_options}"
    options = parse_options(invocation.arguments, value_options, stop_at_operand=True)
    command = options.operands[wrapper.operand_count :]
    while command and (assignment := re.fullmatch(r"(?s)(\w+)=(.*)", command[0])):
        shell.variables[assignment[1]] = [assignment[2]]
        command.pop(0)
    if directory := options.get_value(wrapper.directory_options):
        shell.directory = invocation.resolve_path(directory, follow=True) or UNKNOWN
    return shell.run_child(command, invocation.stdin)


def _run_builtin_wrapper(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, stop_at_operand=True)
    if options.has_option("v V") or options.operands[:1] in (
        [name] for name in invocation.shell.functions
    ):
        return UNKNOWN_RESULT
    return invocation.shell.run_program(options.operands, invocation.stdin)


def _run_package_manager(invocation: Invocation) -> Result:
    """`uv run` and `pnpm exec` run a program. `npm run` runs a script of the project."""
    subcommand, *arguments = invocation.arguments or [""]
    runs_scripts = invocation.name in ("npm", "pnpm", "yarn", "bun")
    if subcommand in (("exec", "dlx", "x") if runs_scripts else ("run", "exec")):
        return run_commands(invocation, [parse_options(arguments, stop_at_operand=True).operands])
    invocation.shell.simulation.has_run_unknown_program = True
    return UNKNOWN_RESULT


def _run_shell(invocation: Invocation) -> Result:
    """A script file is followed only if the line itself wrote it."""
    options = parse_options(invocation.arguments, "o O", stop_at_operand=True)
    if options.has_option("n"):
        return UNKNOWN_RESULT
    settings = [f"shopt -s {shlex.quote(name)};" for name in options.list_values("O")]
    settings += ["set -e;"] if options.has_option("e") else []
    settings += ["shopt -s globstar;"] if invocation.name == "zsh" else []
    script, *arguments = options.operands or ["-"]
    if options.has_option("c"):
        invocation = replace(invocation, shell=invocation.shell.create_subshell())
        invocation.shell.variables["0"], arguments = arguments[:1], arguments[1:]
    elif options.has_option("s") or script == "-":
        script, arguments = invocation.stdin.content.text, options.operands
        invocation.stdin.content = Content("")
    else:
        entry = invocation.get_entry(script)
        script = entry.content.text if entry else UNKNOWN
    return run_script(invocation, "\n".join([*settings, script]), arguments)


def _run_xargs(invocation: Invocation) -> Result:
    value_options = "I J n L P d a s E j max-args max-procs delimiter arg-file"
    options = parse_options(invocation.arguments, value_options, stop_at_operand=True)
    command, separator, items = options.operands or ["echo"], ":::", None
    if invocation.name == "parallel" and separator in command:
        index = command.index(separator)
        command, items = command[:index], command[index + 1 :]
    default_marker = "{}" if options.has_option("i replace") or "{}" in command else ""
    marker = options.get_value("I J replace") or default_marker
    if items is None:
        text = invocation.read_inputs(options.list_values("a arg-file"))[0].text
        items = _split_items(text, options, by_line=bool(marker) or invocation.name == "parallel")
    if marker:
        commands = ([word.replace(marker, item) for word in command] for item in items)
        return run_commands(invocation, commands)
    if not items and not options.has_option("r no-run-if-empty"):
        return run_commands(invocation, [command])
    batch_size = parse_count(options.get_value("n L max-args")) or len(items) or 1
    batches = batched(items, batch_size, strict=False)
    return run_commands(invocation, ([*command, *batch] for batch in batches))


def _split_items(text: str, options: Options, *, by_line: bool) -> list[str]:
    delimiter = "\0" if options.has_option("0 null") else options.get_value("d delimiter")
    if delimiter:
        return split_lines(text, decode_escapes(delimiter))
    if by_line:
        return [" ".join(split_words(line)) for line in text.split("\n") if line.strip()]
    return split_words(text)


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(_WRAPPERS, _run_wrapper),
    **dict.fromkeys(("command", "builtin"), _run_builtin_wrapper),
    **dict.fromkeys(_PACKAGE_MANAGERS, _run_package_manager),
    **dict.fromkeys((*_SHELLS, "source", "."), _run_shell),
    **dict.fromkeys(("xargs", "parallel"), _run_xargs),
}
