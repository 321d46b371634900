"""Shell builtins, and small programs that compute a path or a condition."""

import os
import re
import stat
from dataclasses import replace
from itertools import batched, zip_longest
lazy from collections.abc import Sequence

from stet.shell.parser import parse_script
from stet.shell.word_parser import decode_escapes
from stet.simulation.content import MAX_TEXT_LENGTH, UNKNOWN, Content, join_lines, split_lines
from stet.simulation.file_system import Entry
from stet.simulation.options import parse_count, parse_options
from stet.simulation.patterns import match_pattern
from stet.simulation.state import FAILURE, SUCCESS, Invocation, Jump, Program, Result

_SHORT_SHELL_OPTIONS = frozendict({"e": "errexit", "C": "noclobber"})


def print_lines(lines: Sequence[str]) -> Result:
    return Result(output=Content(join_lines(lines)))


def change_directory(invocation: Invocation) -> Result:
    shell = invocation.shell
    if invocation.name == "popd":
        if not shell.directory_stack:
            return FAILURE
        operand = shell.directory_stack.pop()
    else:
        operand = [*parse_options(invocation.arguments).operands, shell.get_variable("HOME")][0]
    operand = shell.get_variable("OLDPWD") if operand == "-" else operand or "."
    path = invocation.resolve_path(operand, follow=True)
    if not invocation.is_directory(operand):
        if not invocation.may_exist_at_run_time(operand):
            return FAILURE
        if path:
            invocation.files.create_directories(path)
    if invocation.name == "pushd":
        shell.directory_stack.append(shell.directory)
    shell.variables["OLDPWD"] = [shell.directory]
    shell.directory = path or UNKNOWN
    return SUCCESS


def _run_echo(invocation: Invocation) -> Result:
    words, flags = list(invocation.arguments), ""
    while words and re.fullmatch(r"-[neE]+", words[0]):
        flags += words.pop(0)
    text = " ".join(words) + ("" if "n" in flags else "\n")
    return Result(output=Content(decode_escapes(text) if "e" in flags else text))


def _run_printf(invocation: Invocation) -> Result:
    template, *values = invocation.arguments or [""]
    pieces = decode_escapes(template).split("%s")
    if any("%" in piece for piece in pieces) or len(template) * len(values) > MAX_TEXT_LENGTH:
        return Result(output=Content())
    value_count = len(pieces) - 1
    rows = list(batched(values, value_count, strict=False)) if value_count else []
    text = "".join(
        piece + value
        for row in rows or [()]
        for piece, value in zip_longest(pieces, row, fillvalue="")
    )
    return Result(output=Content(text))


def _run_read(invocation: Invocation) -> Result:
    options, stdin = parse_options(invocation.arguments, "d p t n u a"), invocation.stdin
    terminator = options.get_value("d", "\n")[:1] or "\0"
    line, found_terminator, remaining_text = stdin.content.text.partition(terminator)
    stdin.content = replace(stdin.content, text=remaining_text)
    stdin.read_count += 1 if line or found_terminator else 0
    names = options.operands or ["REPLY"]
    values = line.strip().split(maxsplit=len(names) - 1)
    for name, value in zip_longest(names, values, fillvalue=UNKNOWN if UNKNOWN in line else ""):
        invocation.shell.variables[name] = [value]
    return Result(bool(found_terminator) or UNKNOWN in line)


def _run_mapfile(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "d n s u")
    lines = split_lines(invocation.stdin.content.text, options.get_value("d", "\n")[:1] or "\0")
    invocation.shell.variables[[*options.operands, "MAPFILE"][0]] = lines
    return SUCCESS


def _run_set(invocation: Invocation) -> Result:
    shell, arguments = invocation.shell, list(invocation.arguments)
    while arguments and arguments[0].startswith(("-", "+")):
        argument = arguments.pop(0)
        if argument == "--":
            shell.variables["@"] = arguments
            break
        names = {_SHORT_SHELL_OPTIONS.get(letter, "") for letter in argument}
        if argument.endswith("o") and arguments:
            names.add(arguments.pop(0))
        shell.options = shell.options | names if argument[0] == "-" else shell.options - names
    return SUCCESS


def _run_shopt(invocation: Invocation) -> Result:
    shell, options = invocation.shell, parse_options(invocation.arguments)
    names = set(options.operands)
    shell.options = shell.options | names if options.has_option("s") else shell.options - names
    return SUCCESS


def _run_unset(invocation: Invocation) -> Result:
    invocation.shell.variables |= {name: [] for name in invocation.arguments}
    return SUCCESS


def _run_shift(invocation: Invocation) -> Result:
    variables = invocation.shell.variables
    variables["@"] = variables.get("@", [])[parse_count("".join(invocation.arguments)) or 1 :]
    return SUCCESS


def _run_trap(invocation: Invocation) -> Result:
    script, *signals = parse_options(invocation.arguments).operands or [""]
    if "EXIT" in signals or "0" in signals:
        invocation.shell.exit_trap = script.removeprefix("-")
    return SUCCESS


def _run_eval(invocation: Invocation) -> Result:
    nodes, _ = parse_script(" ".join(invocation.arguments))
    return invocation.shell.run_sequence(nodes, invocation.stdin)


def _run_jump(invocation: Invocation) -> Result:
    raise Jump(invocation.name, "".join(invocation.arguments) in ("", "0"))


def _run_test(invocation: Invocation) -> Result:
    words = invocation.arguments if invocation.name == "test" else invocation.arguments[:-1]
    return Result(_evaluate_test(invocation, list(words)))


def _evaluate_test(invocation: Invocation, words: list[str]) -> bool | None:
    for operator in ("||", "-o", "&&", "-a"):
        if operator in words[1:]:
            index = words.index(operator, 1)
            results = {
                _evaluate_test(invocation, side) for side in (words[:index], words[index + 1 :])
            }
            decisive_result = operator in ("||", "-o")
            if decisive_result in results:
                return decisive_result
            return None if None in results else not decisive_result
    if any(UNKNOWN in word for word in words):
        return None
    match words:
        case ["!", *operands] if operands:
            result = _evaluate_test(invocation, operands)
            return None if result is None else not result
        case [text] | ["-n", text]:
            return bool(text)
        case ["-z", text]:
            return not text
        case [left, "=" | "==" | "!=" as operator, right]:
            is_equal = match_pattern(left, right) if invocation.name == "[[" else left == right
            return is_equal != (operator == "!=")
        case ["-e" | "-f" | "-d" | "-s" | "-r" | "-L" | "-h" as operator, operand]:
            if entry := invocation.get_entry(operand, follow=operator not in ("-L", "-h")):
                return _test_entry(operator, entry)
            return None if invocation.may_exist_at_run_time(operand) else False
    return None


def _test_entry(operator: str, entry: Entry) -> bool:
    if operator == "-s":
        return bool(entry.read_content().text)
    types = {
        "-f": entry.is_file,
        "-d": entry.is_directory,
        "-L": entry.is_symlink,
        "-h": entry.is_symlink,
    }
    return types.get(operator, True)


def _run_mktemp(invocation: Invocation) -> Result:
    is_directory = parse_options(invocation.arguments).has_option("d directory")
    entry = Entry(content=Content(""), mode=stat.S_IFDIR if is_directory else stat.S_IFREG)
    return print_lines([invocation.shell.simulation.add_temporary_entry(entry)])


def _run_realpath(invocation: Invocation) -> Result:
    operands = parse_options(invocation.arguments).operands
    return print_lines([invocation.resolve_path(item, follow=True) or UNKNOWN for item in operands])


def _run_path_splitter(invocation: Invocation) -> Result:
    path, suffix, *_ = [*parse_options(invocation.arguments).operands, "", ""]
    directory, name = os.path.split(path.rstrip("/"))
    part = name.removesuffix(suffix) if invocation.name == "basename" else directory or "."
    return print_lines([UNKNOWN if UNKNOWN in path else part])


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("cd", "pushd", "popd"), change_directory),
    **dict.fromkeys(("exit", "return", "break", "continue"), _run_jump),
    **dict.fromkeys(("test", "[", "[["), _run_test),
    **dict.fromkeys((":", "true", "sleep", "wait", "chmod", "chown"), lambda _: SUCCESS),
    **dict.fromkeys(("mapfile", "readarray"), _run_mapfile),
    **dict.fromkeys(("realpath", "readlink"), _run_realpath),
    **dict.fromkeys(("basename", "dirname"), _run_path_splitter),
    # A new timestamp is unknown, but a file that is named after it is a backup like any other.
    "date": lambda _: print_lines(["current-date"]),
    "echo": _run_echo,
    "eval": _run_eval,
    "false": lambda _: FAILURE,
    "mktemp": _run_mktemp,
    "printf": _run_printf,
    "pwd": lambda invocation: print_lines([invocation.shell.directory]),
    "read": _run_read,
    "set": _run_set,
    "shift": _run_shift,
    "shopt": _run_shopt,
    "trap": _run_trap,
    "unset": _run_unset,
    "yes": lambda _: print_lines(["y"]),
}
