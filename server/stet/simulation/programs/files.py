"""Programs that create, delete or overwrite the files that they name."""

import os
lazy from collections.abc import Iterable

from stet.simulation.content import EMPTY, Content, concatenate_contents
from stet.simulation.expansion import expand_glob
from stet.simulation.file_system import Entry
from stet.simulation.options import Options, parse_count, parse_options
from stet.simulation.state import FAILURE, SUCCESS, UNKNOWN_RESULT, Invocation, Program, Result

_OUTPUT_OPTIONS = frozendict({"curl": "o output", "wget": "O output-document"})


def is_declined(invocation: Invocation, options: Options) -> bool:
    """Whether `-i` prompts for a confirmation that the input does not give."""
    is_interactive = options.has_option("i I interactive") and "never" not in options.list_values(
        "interactive"
    )
    flags = [name for name in options.values if name in ("i", "I", "interactive", "f", "force")]
    is_overridden = flags[-1:] in (["f"], ["force"])
    return (
        is_interactive and not is_overridden and not invocation.stdin.content.text.startswith("y")
    )


def remove_paths(invocation: Invocation, operands: Iterable[str], *, is_recursive: bool) -> bool:
    """Return whether all `operands` were removed."""
    is_complete = True
    for operand in operands:
        path = invocation.resolve_path(operand)
        entry = invocation.files.get_entry(path)
        if not path or not entry:
            is_complete &= invocation.may_exist_at_run_time(operand)
        elif entry.is_directory and not is_recursive and entry.list_names():
            is_complete = False
        else:
            invocation.files.set_entry(path, None)
    return is_complete


def _run_rm(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments)
    if is_declined(invocation, options):
        return SUCCESS
    # rm rejects `.` and `..`.
    operands = [
        operand
        for operand in options.operands
        if os.path.basename(operand.rstrip("/")) not in (".", "..")
    ]
    is_complete = remove_paths(
        invocation, operands, is_recursive=options.has_option("r R recursive")
    )
    return Result(is_complete or options.has_option("f force"))


def _run_rmdir(invocation: Invocation) -> Result:
    operands = parse_options(invocation.arguments).operands
    directories = list(filter(invocation.is_directory, operands))
    return Result(
        remove_paths(invocation, directories, is_recursive=False) and directories == operands
    )


def _run_rimraf(invocation: Invocation) -> Result:
    shell = invocation.shell.create_subshell()
    shell.options.add("globstar")
    for pattern in parse_options(invocation.arguments).operands:
        remove_paths(invocation, expand_glob(shell, pattern), is_recursive=True)
    return SUCCESS


def _run_shred(invocation: Invocation) -> Result:
    for operand in parse_options(invocation.arguments, "n s iterations size").operands:
        invocation.write_file(operand, Content())
    return SUCCESS


def _run_truncate(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "s r size reference")
    size = options.get_value("s size").lstrip("<")
    length = parse_count(size) if size else 0
    for operand in options.operands:
        content = invocation.read_inputs([operand])[0]
        if length is not None and length < len(content.text):
            invocation.write_file(operand, Content(content.text[:length]))
    return SUCCESS


def _run_dd(invocation: Invocation) -> Result:
    operands = {
        name: value for name, _, value in (item.partition("=") for item in invocation.arguments)
    }
    content = invocation.read_inputs([operands.get("if", "-")])[0]
    content = content.derive_output() if "count" in operands or "skip" in operands else content
    if "of" not in operands:
        return Result(output=content)
    is_append = "append" in operands.get("oflag", "") or "seek" in operands
    return Result(is_append or invocation.write_file(operands["of"], content))


def _run_tee(invocation: Invocation) -> Result:
    options, content = parse_options(invocation.arguments), invocation.stdin.content
    for operand in options.operands:
        if options.has_option("a append"):
            previous_contents = (
                invocation.read_inputs([operand]) if invocation.get_entry(operand) else []
            )
            new_content = concatenate_contents([*previous_contents, content])
        elif invocation.name == "tee":  # Unlike `sponge`, it truncates before the input is read.
            new_content = content.exclude_path(invocation.resolve_path(operand, follow=True) or "")
        else:
            new_content = content
        invocation.write_file(operand, new_content)
    return Result(output=content)


def _run_mkdir(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "m mode")
    has_conflict = not options.has_option("p parents") and any(
        map(invocation.get_entry, options.operands)
    )
    for path in filter(None, map(invocation.resolve_path, options.operands)):
        invocation.files.create_directories(path)
    return FAILURE if has_conflict else SUCCESS


def _run_touch(invocation: Invocation) -> Result:
    for operand in parse_options(invocation.arguments, "d r t").operands:
        if not invocation.get_entry(operand):
            invocation.write_file(operand, EMPTY)
    return SUCCESS


def _run_downloader(invocation: Invocation) -> Result:
    output_options = _OUTPUT_OPTIONS[invocation.name]
    options = parse_options(invocation.arguments, f"{output_options} H d X u A w F")
    for operand in options.list_values(output_options):
        if operand != "-":
            invocation.write_file(operand, Content())
    invocation.shell.simulation.has_run_unknown_program = True
    return UNKNOWN_RESULT


def _run_archiver(invocation: Invocation) -> Result:
    """Model the creation of an archive with `tar` or `zip`."""
    arguments = list(invocation.arguments)
    if invocation.name == "zip":
        options = parse_options(arguments, "x i")
        archive, *members = options.operands or [""]
    else:
        if arguments and not arguments[0].startswith("-"):
            arguments[0] = f"-{arguments[0]}"
        options = parse_options(arguments, "f file C directory exclude T X")
        if not options.has_option("c create"):
            invocation.shell.simulation.has_run_unknown_program = True
            return UNKNOWN_RESULT
        archive = options.get_value("f file", "-")
        members = [
            os.path.join(options.get_value("C directory"), name) for name in options.operands
        ]
    content = Content(copies=concatenate_contents(invocation.read_inputs(members)).copies)
    return (
        Result(output=content)
        if archive == "-"
        else Result(invocation.write_file(archive, content))
    )


def _run_compressor(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "o")
    content = Content(copies=concatenate_contents(invocation.read_inputs(options.operands)).copies)
    if not options.operands or options.has_option("c stdout") or invocation.name == "base64":
        return Result(output=content)
    invocation.shell.simulation.add_temporary_entry(Entry(content=content))
    invocation.shell.simulation.has_run_unknown_program = True
    return SUCCESS


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("gzip", "pigz", "bzip2", "xz", "zstd", "base64"), _run_compressor),
    **dict.fromkeys(("rm", "unlink"), _run_rm),
    **dict.fromkeys(("rimraf", "del-cli"), _run_rimraf),
    **dict.fromkeys(("tee", "sponge"), _run_tee),
    **dict.fromkeys(("tar", "zip"), _run_archiver),
    **dict.fromkeys(_OUTPUT_OPTIONS, _run_downloader),
    "dd": _run_dd,
    "mkdir": _run_mkdir,
    "rmdir": _run_rmdir,
    "shred": _run_shred,
    "touch": _run_touch,
    "truncate": _run_truncate,
}
