"""The git subcommands whose output names files or holds their content."""

import posixpath
from itertools import takewhile
lazy from collections.abc import Iterable

from stet.simulation.content import Content, concatenate_contents, join_lines
from stet.simulation.file_system import Entry
from stet.simulation.options import Options
from stet.simulation.programs.git.context import GitCall, Subcommand
from stet.simulation.state import UNKNOWN_RESULT, Result


def _print_paths(paths: Iterable[str], options: Options) -> Result:
    return Result(output=Content(join_lines(paths, "\0" if options.has_option("z") else "\n")))


def _run_ls_files(call: GitCall) -> Result:
    options, repository = call.parse_options("x exclude"), call.repository
    if options.has_option("d deleted u unmerged x exclude") or (
        options.has_option("i ignored") and not options.has_option("o others")
    ):
        return UNKNOWN_RESULT
    paths = repository.list_modified_paths() if options.has_option("m modified") else []
    if options.has_option("o others"):
        if not options.has_option("i ignored"):
            paths += repository.list_untracked_paths()
        if options.has_option("i ignored") or not options.has_option("exclude-standard"):
            paths += repository.inventory.list_ignored_files()
    if options.has_option("c cached") or not options.has_option("m modified o others"):
        paths += repository.list_tracked_paths()
    selected_paths = call.select_paths(paths, options.operands or ["."])
    return _print_paths(
        (posixpath.relpath(path, call.prefix or ".") for path in selected_paths), options
    )


def _run_status(call: GitCall) -> Result:
    options, repository = call.parse_options(), call.repository
    if not options.has_option("s short porcelain z"):
        return Result(output=Content())
    modified_paths, untracked_paths = (
        set(repository.list_modified_paths()),
        set(repository.list_untracked_paths()),
    )

    def get_letters(path: str) -> str:
        index_letter = (
            " "
            if path not in repository.staged
            else "M"
            if repository.get_head_entry(path)
            else "A"
        )
        file_letter = (
            " " if path not in modified_paths else "M" if repository.get_file(path) else "D"
        )
        return "??" if path in untracked_paths else index_letter + file_letter

    paths = call.select_paths(
        sorted({*modified_paths, *untracked_paths, *repository.staged}), options.operands
    )
    template = "{} {}" if options.has_option("z") else '{} "{}"'
    lines = (
        (template if " " in path else "{} {}").format(get_letters(path), path) for path in paths
    )
    return _print_paths(lines, options)


def _run_diff(call: GitCall) -> Result:
    options, repository = call.parse_options("output diff-filter"), call.repository
    operands = options.operands
    revision_count = len(
        list(takewhile(repository.resolve_commit, operands[: options.separator_index]))
    )
    if revision_count > 1 or options.has_option("stat numstat no-index"):
        return UNKNOWN_RESULT
    is_cached = options.has_option("cached staged")
    paths = set(repository.staged if is_cached or revision_count else ())
    paths.update(() if is_cached else repository.list_modified_paths())
    get_old_entry = (
        repository.get_head_entry if is_cached or revision_count else repository.get_index_entry
    )
    get_new_entry = repository.get_index_entry if is_cached else repository.get_file
    letter_filter = options.get_value("diff-filter", "x")  # Lowercase letters exclude.
    letters = {
        path: letter
        for path in call.select_paths(sorted(paths), operands[revision_count:])
        if (letter := _get_change_letter(get_old_entry(path), get_new_entry(path)))
        and (
            letter.lower() not in letter_filter
            if letter_filter.islower()
            else letter in letter_filter
        )
    }
    if options.has_option("name-only"):
        return _print_paths(letters, options)
    if options.has_option("name-status"):
        return _print_paths((f"{letter}\t{path}" for path, letter in letters.items()), options)
    entries = filter(None, map(get_new_entry, letters))
    patch = Content(copies=concatenate_contents(entry.read_content() for entry in entries).copies)
    if output_path := options.get_value("output"):
        return Result(call.invocation.write_file(output_path, patch))
    return Result(not letters or not options.has_option("quiet exit-code"), patch)


def _get_change_letter(old_entry: Entry | None, new_entry: Entry | None) -> str:
    return "D" if not new_entry else "M" if old_entry else "A"


def _run_rev_parse(call: GitCall) -> Result:
    match call.invocation.arguments:
        case ["--show-toplevel"]:
            return Result(output=Content(call.repository.root))
        case ["--abbrev-ref", "HEAD"]:
            return Result(output=Content(call.repository.current_branch or "HEAD"))
    return UNKNOWN_RESULT


SUBCOMMANDS: dict[str, Subcommand] = {
    **dict.fromkeys(("show", "log", "cat-file", "fetch"), lambda _: Result(output=Content())),
    **dict.fromkeys(("diff", "diff-index", "diff-files"), _run_diff),
    "ls-files": _run_ls_files,
    "rev-parse": _run_rev_parse,
    "status": _run_status,
}
