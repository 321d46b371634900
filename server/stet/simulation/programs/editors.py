"""The simple forms of `sed` and `awk`. Any other script has unknown output."""

import re
from itertools import pairwise
lazy from collections.abc import Callable

from stet.simulation.content import EMPTY, UNKNOWN
from stet.simulation.options import parse_options
from stet.simulation.patterns import convert_basic_regex, search_regex
from stet.simulation.programs.filters import filter_lines
from stet.simulation.state import SUCCESS, Invocation, Program, Result

_MAX_SCRIPT_LENGTH = 200
_SED_PATTERN = r"""(?x) \s* (?: (?P<first>\d{1,9}) (?:,(?P<last>\d{1,9}|\$))?
      | /(?P<address>[^/]*)/ )? (?P<negation>!)? \s*
    (?: (?P<command>[dp])
      | s (?P<delimiter>[/|\#,@]) (?P<old>.+?) (?<!\\)(?P=delimiter)
        (?P<new>.*?) (?<!\\)(?P=delimiter) (?P<flags>[gp]*) ) ;? \s*"""
_AWK_PATTERN = r"""(?x) \s*
    (?: (?P<negation>!)? /(?P<regex>.*)/ | NR \s*>\s* (?P<skipped>\d{1,9})
      | \$(?P<field>\d) \s* (?P<operator>[=!])= \s* "(?P<value>[^"]*)" )? \s*
    (?: \{ \s* print \s* (?: \$(?P<output>\d|NF) )? ;? \s* \} )? \s*"""

type _LineFilter = Callable[[list[str]], list[str]]


def _run_sed(invocation: Invocation) -> Result:
    """An edit in place keeps the file's identity, unless it leaves nothing."""
    arguments = list(invocation.arguments)
    if ("-i", "") in pairwise(arguments) and len(arguments) > arguments.index("") + 2:
        arguments.remove("")  # BSD's `-i ''`
    has_backup = any(re.match(r"-[nErs]*i.|--in-place=", argument) for argument in arguments)
    options = parse_options(arguments, "e f expression file")
    scripts, operands = options.list_values("e expression"), options.operands
    if not scripts and not options.has_option("f file"):
        scripts, operands = operands[:1], operands[1:]
    script, is_quiet = ";".join(scripts), options.has_option("n quiet silent")
    line_filter = _compile_sed_script(
        script, is_quiet=is_quiet, is_extended=options.has_option("E r")
    )
    if not has_backup and not options.has_option("i in-place"):
        return filter_lines(invocation, operands, line_filter)
    prints_nothing = is_quiet and scripts and set("pP" + UNKNOWN).isdisjoint(script)
    for operand in [] if has_backup else operands:
        is_emptied = (
            prints_nothing
            or not filter_lines(invocation, [operand], line_filter).output.text.strip()
        )
        if is_emptied:
            invocation.write_file(operand, EMPTY)
    return SUCCESS


def _compile_sed_script(script: str, *, is_quiet: bool, is_extended: bool) -> _LineFilter | None:
    match = re.fullmatch(_SED_PATTERN, script) if len(script) <= _MAX_SCRIPT_LENGTH else None
    if not match or UNKNOWN in script or ";s" in script:
        return None
    convert_regex = str if is_extended else convert_basic_regex

    def is_addressed(number: int, line: str) -> bool:
        if match["first"]:
            last_number = number if match["last"] == "$" else int(match["last"] or match["first"])
            return int(match["first"]) <= number <= last_number
        return bool(search_regex(convert_regex(match["address"] or ""), line))

    def edit_line(number: int, line: str) -> list[str]:
        default_count = 0 if is_quiet else 1
        if is_addressed(number, line) == bool(match["negation"]):
            return [line] * default_count
        if match["command"]:
            return [] if match["command"] == "d" else [line] * (default_count + 1)
        if not (found := search_regex(convert_regex(match["old"]), line)):
            return [line] * default_count
        groups = [found[0], *found.groups(""), *[""] * 9]
        new_text = re.sub(
            r"\\(\d)|&", lambda reference: groups[int(reference[1] or 0)], match["new"]
        )
        # Only the first match is replaced, so the rest of the line is unknown if it has another.
        rest = line[found.end() :]
        has_more = (
            "g" in match["flags"] and rest and search_regex(convert_regex(match["old"]), rest)
        )
        new_line = line[: found.start()] + new_text + (UNKNOWN if has_more else rest)
        return [new_line] * (default_count + match["flags"].count("p"))

    return lambda lines: [*edit_line(number, line) for number, line in enumerate(lines, 1)]


def _run_awk(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "F v f i")
    script, *operands = options.operands or [""]
    match = re.fullmatch(_AWK_PATTERN, script) if len(script) <= _MAX_SCRIPT_LENGTH else None
    if not match:
        return filter_lines(invocation, operands, None)

    def get_field(line: str, name: str | None) -> str:
        fields = [line, *line.split(options.get_value("F") or None)]
        return "".join(fields[-1 if name == "NF" else int(name or 0) :][:1])

    def is_selected(line: str) -> bool:
        if match["field"]:
            return (get_field(line, match["field"]) == match["value"]) == (match["operator"] == "=")
        return bool(search_regex(match["regex"] or "", line)) != bool(match["negation"])

    def select_fields(lines: list[str]) -> list[str]:
        selected_lines = filter(is_selected, lines[int(match["skipped"] or 0) :])
        return [get_field(line, match["output"]) for line in selected_lines]

    return filter_lines(invocation, operands, select_fields)


PROGRAMS: dict[str, Program] = {"awk": _run_awk, "gsed": _run_sed, "sed": _run_sed}
