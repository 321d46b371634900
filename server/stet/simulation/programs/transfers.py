"""Programs that move, copy or link files, and so may overwrite their destination."""

import os
lazy from collections.abc import Callable, Iterator

from stet.simulation.content import EMPTY, UNKNOWN, Content
from stet.simulation.file_system import Entry, is_within
from stet.simulation.options import Options, parse_options
from stet.simulation.patterns import match_pattern
from stet.simulation.programs.files import is_declined
from stet.simulation.state import SUCCESS, UNKNOWN_RESULT, Invocation, Program, Result

_VALUE_OPTIONS = "t S target-directory suffix"


def _iterate_transfers(invocation: Invocation, options: Options) -> Iterator[tuple[str, str]]:
    """Yield each source operand with the operand that names its destination."""
    sources = options.operands
    if not (destination := options.get_value("t target-directory")):
        *sources, destination = sources or [""]
    is_into_directory = not options.has_option("T no-target-directory") and (
        invocation.is_directory(destination) or len(sources) > 1
    )
    for source in sources:
        name = os.path.basename(source.rstrip("/"))
        yield source, os.path.join(destination, name) if is_into_directory else destination


def _can_overwrite(invocation: Invocation, options: Options, source: Entry, path: str) -> bool:
    """Apply the options that protect an existing `path`, and make the backup that one requests."""
    if not (target := invocation.files.get_entry(path)) or target.is_directory:
        return True
    if options.has_option("n no-clobber ignore-existing") or is_declined(invocation, options):
        return False
    if options.has_option("u update"):
        source_status, target_status = source.read_status(), target.read_status()
        is_older = (
            source_status and target_status and source_status.st_mtime <= target_status.st_mtime
        )
        if is_older or options.get_value("update").startswith("none"):
            return False
    if options.has_option("b backup S suffix"):
        invocation.files.set_entry(f"{path}~", target)
    return True


def _prepare_destination(invocation: Invocation, operand: str, *, follow: bool) -> str | None:
    """Return the path of `operand`. One that is known only at run time gets an unused path."""
    if not (path := invocation.resolve_path(operand, follow=follow)):
        return (
            invocation.shell.simulation.add_temporary_entry(None)
            if UNKNOWN in invocation.shell.directory + operand
            else None
        )
    if invocation.may_exist_at_run_time(operand):
        invocation.files.create_directories(os.path.dirname(path))
    return path


def _run_mv(invocation: Invocation) -> Result:
    options, files = parse_options(invocation.arguments, _VALUE_OPTIONS), invocation.files
    is_complete = True
    for source, destination in _iterate_transfers(invocation, options):
        source_path = invocation.resolve_path(source)
        path = _prepare_destination(invocation, destination, follow=False)
        entry, target = files.get_entry(source_path), files.get_entry(path)
        if not source_path or not entry:
            is_complete &= _write_unknown_source(invocation, options, source, destination)
        elif (
            not path
            or is_within(path, source_path)
            or (target and (target.is_directory != entry.is_directory or target.list_names()))
        ):
            is_complete = False
        elif _can_overwrite(invocation, options, entry, path):
            is_complete &= files.set_entry(path, entry) and files.set_entry(source_path, None)
    return Result(is_complete)


def _write_unknown_source(
    invocation: Invocation, options: Options, source: str, destination: str
) -> bool:
    """Overwrite `destination` with a missing `source` that an earlier program may have created."""
    if source != "/dev/null" and not invocation.may_exist_at_run_time(source):
        return False
    path = invocation.resolve_path(destination)
    if path and _can_overwrite(invocation, options, Entry(), path):
        # As in `formatter a -o tmp && mv tmp a`, it may be an edit of a file that the program read.
        content = Content(sources=invocation.shell.simulation.program_input_paths)
        invocation.files.write_file(path, content)
    return True


def _run_cp(invocation: Invocation) -> Result:
    is_install = invocation.name == "install"
    options = parse_options(
        invocation.arguments, f"{_VALUE_OPTIONS} m o g" if is_install else _VALUE_OPTIONS
    )
    if is_install and options.has_option("d directory"):
        return invocation.shell.run_program(["mkdir", "-p", *options.operands], invocation.stdin)
    is_complete = True
    for source, destination in _iterate_transfers(invocation, options):
        entry = invocation.get_entry(source)
        path = _prepare_destination(invocation, destination, follow=True)
        if not entry:
            is_complete &= _write_unknown_source(invocation, options, source, destination)
        elif not path or (entry.is_directory and not options.has_option("r R a recursive archive")):
            is_complete = False
        else:
            is_complete &= _copy_entry(
                invocation, options, entry.copy_tree(), path, lambda _: False
            )
    return Result(is_complete)


def _copy_entry(
    invocation: Invocation,
    options: Options,
    entry: Entry,
    path: str,
    is_excluded: Callable[[str], bool],
) -> bool:
    """Merge `entry` into `path`. With rsync's `--delete`, remove what `entry` lacks."""
    files = invocation.files
    target = files.get_entry(path)
    if not target or not target.is_directory:
        if target and entry.is_directory:
            return False
        copy = entry if entry.is_file or entry.is_directory else Entry(content=EMPTY)
        is_special = target is not None and not target.is_file and not target.is_symlink
        return (
            is_special
            or not _can_overwrite(invocation, options, entry, path)
            or files.set_entry(path, copy)
        )
    should_delete = any(name.startswith("del") for name in options.values)
    for name in {*entry.list_names(), *(target.list_names() if should_delete else ())}:
        if is_excluded(child_path := os.path.join(path, name)):
            continue
        if child := entry.get_child(name):
            _copy_entry(invocation, options, child, child_path, is_excluded)
        else:
            files.set_entry(child_path, None)
    return entry.is_directory


def _run_rsync(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, "e f exclude include filter exclude-from rsh")
    *sources, destination = options.operands or [""]
    is_remote = any(":" in operand.partition("/")[0] for operand in options.operands)
    path = invocation.resolve_path(destination, follow=True)
    if (
        is_remote
        or not path
        or options.has_option("n dry-run f filter include exclude-from files-from")
    ):
        return UNKNOWN_RESULT
    options.values.pop("i", None)  # It itemizes changes, and does not prompt.
    patterns = [pattern.strip("/") for pattern in options.list_values("exclude")]

    def is_excluded(child_path: str) -> bool:
        return any(match_pattern(child_path, f"*/{pattern}") for pattern in patterns)

    for source in sources:
        if not (entry := invocation.get_entry(source)):
            continue
        if entry.is_directory or destination.endswith("/"):
            invocation.files.create_directories(path)
        name = os.path.basename(source) if invocation.is_directory(path) else ""
        _copy_entry(
            invocation,
            options,
            entry.copy_tree(),
            os.path.normpath(os.path.join(path, name)),
            is_excluded,
        )
    return SUCCESS


def _run_ln(invocation: Invocation) -> Result:
    options = parse_options(invocation.arguments, _VALUE_OPTIONS)
    options.values.pop("n", None)  # It treats a link to a directory as a file.
    for source, destination in _iterate_transfers(invocation, options):
        path = invocation.resolve_path(destination)
        target = invocation.files.get_entry(path)
        if not path or (target and (target.is_directory or not options.has_option("f force"))):
            continue
        linked_entry = None if options.has_option("s symbolic") else invocation.get_entry(source)
        if _can_overwrite(invocation, options, Entry(), path):
            invocation.files.set_entry(path, linked_entry or Entry())
    return SUCCESS


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("cp", "install"), _run_cp),
    "ln": _run_ln,
    "mv": _run_mv,
    "rsync": _run_rsync,
}
