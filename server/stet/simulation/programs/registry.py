"""Selects the model of a program by its name."""

import os

from stet.shell.commands import SimpleCommand
from stet.shell.effects import is_read_only_command
from stet.simulation.content import Content, concatenate_contents
from stet.simulation.programs import (
    builtins,
    editors,
    files,
    filters,
    find,
    launchers,
    powershell,
    transfers,
)
from stet.simulation.programs.git.dispatch import run_git
from stet.simulation.state import Invocation, Program, Result

PROGRAMS: frozendict[str, Program] = frozendict(
    builtins.PROGRAMS
    | editors.PROGRAMS
    | files.PROGRAMS
    | filters.PROGRAMS
    | launchers.PROGRAMS
    | powershell.PROGRAMS
    | transfers.PROGRAMS
    | {"find": find.run_find, "fd": find.run_fd, "git": run_git}
)


def run_program(invocation: Invocation) -> Result:
    directory, name = os.path.split(invocation.name.removesuffix(".exe"))
    # `scripts/install` is not `install`.
    is_system_program = not directory or directory.endswith(("/bin", "/.bin"))
    program = PROGRAMS.get(name) if is_system_program else None
    if program and list(invocation.arguments) not in (["--help"], ["--version"]):
        return program(Invocation(invocation.shell, name, invocation.arguments, invocation.stdin))
    return _run_unknown_program(invocation)


def _run_unknown_program(invocation: Invocation) -> Result:
    """Its output may be an edited form of its input, or of any file that it names."""
    entry = invocation.get_entry(invocation.name) if "/" in invocation.name else None
    if entry and entry.disk_path is None:
        return launchers.run_script(invocation, entry.content.text, invocation.arguments)
    if not is_read_only_command(SimpleCommand(invocation.name, None)):
        invocation.shell.simulation.has_run_unknown_program = True
    entries = filter(None, map(invocation.get_entry, invocation.arguments))
    contents = [entry.read_content() for entry in entries if entry.is_file]
    captured_content = Content(sources=invocation.shell.simulation.captured_paths)
    output = concatenate_contents(
        [invocation.stdin.content, captured_content, *contents]
    ).derive_output()
    invocation.shell.simulation.program_input_paths |= output.sources
    return Result(None, output)
