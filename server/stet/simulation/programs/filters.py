"""Programs that list files or filter text, whose output often becomes the operands of `rm`."""

import math
import os
import re
lazy from collections.abc import Callable, Sequence

from stet.shell.word_parser import decode_escapes
from stet.simulation.content import (
    UNKNOWN,
    Content,
    concatenate_contents,
    join_lines,
    split_lines,
)
from stet.simulation.options import Options, parse_count, parse_options
from stet.simulation.patterns import convert_basic_regex, match_pattern, search_regex
from stet.simulation.programs.builtins import print_lines
from stet.simulation.state import UNKNOWN_RESULT, Invocation, Program, Result


def filter_lines(
    invocation: Invocation,
    operands: Sequence[str],
    select_lines: Callable[[list[str]], list[str]] | None,
    terminator: str = "\n",
) -> Result:
    """Apply `select_lines` to the input. None stands for a transformation that is not modeled."""
    content = concatenate_contents(invocation.read_inputs(operands))
    if select_lines is None or UNKNOWN in content.text:
        return Result(output=content.derive_output())
    lines = select_lines(split_lines(content.text, terminator))
    return Result(output=content.derive_output(join_lines(lines, terminator)))


def _run_cat(invocation: Invocation) -> Result:
    operands = parse_options(invocation.arguments).operands
    return Result(output=concatenate_contents(invocation.read_inputs(operands)))


def _run_ls(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "I ignore")
    if options.has_option("l R"):
        return UNKNOWN_RESULT
    operands = options.operands or ["."]
    entries = {operand: entry for operand in operands if (entry := invocation.get_entry(operand))}
    paths = {}
    for operand, entry in entries.items():
        if not entry.is_directory or options.has_option("d"):
            paths[operand] = operand
            continue
        for name in entry.list_names():
            is_ignored = any(
                match_pattern(name, pattern) for pattern in options.list_values("I ignore")
            )
            if not is_ignored and (options.has_option("a A") or not name.startswith(".")):
                paths[name] = os.path.join(operand, name)

    def get_age_key(name: str) -> float:
        entry = invocation.get_entry(paths[name])
        return -status.st_mtime if entry and (status := entry.read_status()) else -math.inf

    names = sorted(
        paths, key=get_age_key if options.has_option("t") else str, reverse=options.has_option("r")
    )
    return Result(len(entries) == len(operands), print_lines(names).output)


def _run_grep(invocation: Invocation) -> Result:
    options = parse_options(
        invocation.arguments, "e f m A B C g t regexp include exclude exclude-dir glob"
    )
    patterns, operands = options.list_values("e regexp"), options.operands
    if not patterns:
        patterns, operands = operands[:1], operands[1:]
    if options.has_option("f o c n g t glob") or not patterns or UNKNOWN in "".join(patterns):
        return Result(None, filter_lines(invocation, operands, None).output)
    expression = _build_grep_expression(invocation.name, options, patterns)

    def select_lines(lines: list[str]) -> list[str]:
        invocation.shell.simulation.check_deadline()
        is_inverted = options.has_option("v invert-match")
        return [line for line in lines if bool(search_regex(expression, line)) != is_inverted]

    if options.has_option("l L files-with-matches"):
        paths = [
            path
            for path in _list_searched_files(invocation, options, operands)
            if bool(select_lines(split_lines(invocation.read_inputs([path])[0].text)))
            != options.has_option("L")
        ]
        return Result(
            bool(paths),
            Content(join_lines(paths, "\0" if options.has_option("Z 0 null") else "\n")),
        )
    output = filter_lines(
        invocation, operands, select_lines, "\0" if options.has_option("z") else "\n"
    ).output
    return Result(None if UNKNOWN in output.text else bool(output.text), output)


def _build_grep_expression(program: str, options: Options, patterns: list[str]) -> str:
    if options.has_option("F fixed-strings") or program == "fgrep":
        patterns = list(map(re.escape, patterns))
    elif program == "grep" and not options.has_option("E P extended-regexp"):
        patterns = list(map(convert_basic_regex, patterns))
    boundary = (
        ("^", "$")
        if options.has_option("x")
        else (r"\b", r"\b")
        if options.has_option("w")
        else ("", "")
    )
    flags = "(?i)" if options.has_option("i ignore-case") else ""
    return f"{flags}{boundary[0]}(?:{'|'.join(patterns)}){boundary[1]}"


def _list_searched_files(
    invocation: Invocation, options: Options, operands: list[str]
) -> list[str]:
    tests = [
        word
        for name in (".git", *options.list_values("exclude-dir"))
        for word in ("-name", name, "-prune", "-o")
    ]
    includes = [
        word for name in options.list_values("include") or ["*"] for word in ("-o", "-name", name)
    ]
    command = ["find", *operands, *tests, "-type", "f", "(", *includes[1:], ")", "-print0"]
    return split_lines(invocation.shell.run_program(command, invocation.stdin).output.text, "\0")


def _run_head_or_tail(invocation: Invocation) -> Result:
    arguments = [
        re.sub(r"^-(?=\d)", "-n", argument, count=1) for argument in invocation.arguments[:1]
    ]
    options = parse_options([*arguments, *invocation.arguments[1:]], "n c lines")
    count_text = options.get_value("n lines", "10")
    count = parse_count(count_text.lstrip("+-"))
    if count is None or options.has_option("c"):
        return filter_lines(invocation, options.operands, None)
    if invocation.name == "head":
        selection = slice((-count or None) if count_text.startswith("-") else count)
    else:
        selection = (
            slice(max(count - 1, 0), None)
            if count_text.startswith("+")
            else slice(-count, None if count else 0)
        )
    return filter_lines(invocation, options.operands, lambda lines: lines[selection])


def _run_sort(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "o k t output")
    result = filter_lines(
        invocation,
        options.operands,
        lambda lines: sorted(lines, reverse=options.has_option("r")),
        "\0" if options.has_option("z") else "\n",
    )
    output_path = options.get_value("o output")
    return Result(invocation.write_file(output_path, result.output)) if output_path else result


def _run_cut(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "b c d f")
    first, dash, last = options.get_value("b c f").partition("-")
    if not (start := parse_count(first or "1")):
        return filter_lines(invocation, options.operands, None)
    selection = slice(start - 1, parse_count(last) if dash else start)
    delimiter = options.get_value("d") or "\t"

    def cut_line(line: str) -> str:
        return (
            delimiter.join(line.split(delimiter)[selection])
            if options.has_option("f")
            else line[selection]
        )

    return filter_lines(invocation, options.operands, lambda lines: list(map(cut_line, lines)))


def _run_tr(invocation: Invocation) -> Result:
    options, content = parse_options(invocation.arguments), invocation.stdin.content
    match [decode_escapes(operand) for operand in options.operands]:
        case [characters] if list(options.values) == ["d"] and "-" not in characters:
            return Result(
                output=content.derive_output(
                    content.text.translate(dict.fromkeys(map(ord, characters)))
                )
            )
        case [old, new] if len(old) == len(new) == 1 and not options.values:
            return Result(output=content.derive_output(content.text.replace(old, new)))
    return Result(output=content.derive_output())


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg"), _run_grep),
    **dict.fromkeys(("head", "tail"), _run_head_or_tail),
    **dict.fromkeys(("sort", "uniq"), _run_sort),
    "cat": _run_cat,
    "cut": _run_cut,
    "ls": _run_ls,
    "tr": _run_tr,
}
