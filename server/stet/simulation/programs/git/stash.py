"""`git stash`."""

import re

from stet.git import revisions
from stet.simulation.content import Content, concatenate_contents, join_lines
from stet.simulation.file_system import Entry
from stet.simulation.options import Options
from stet.simulation.programs.git.context import GitCall, Subcommand
from stet.simulation.repository import FileChanges, Stash
from stet.simulation.state import FAILURE, SUCCESS, UNKNOWN_RESULT, Result


def _run_stash(call: GitCall) -> Result:
    options, stashes = call.parse_options("m message"), call.repository.stashes
    has_action = bool(options.operands) and options.separator_index != 0
    action, *operands = options.operands if has_action else ["push", *options.operands]
    match action:
        case "push" | "save":
            return _push_changes(call, options, operands if action == "push" else [])
        case "clear":
            stashes.clear()
            return SUCCESS
        case "list":
            return _list_entries(call, options)
        case "branch":
            action, operands = "pop", operands[1:]
    match = re.fullmatch(r"(?:refs/)?(?:stash@\{)?(\d{1,4})\}?", [*operands, "0"][0])
    if not match or action not in ("show", "apply", "pop", "drop"):
        return UNKNOWN_RESULT
    if (index := int(match[1])) >= len(stashes):
        return FAILURE
    files = _list_files(call, stashes[index]) if action != "drop" else {}
    if action == "show":
        content = concatenate_contents(entry.read_content() for entry in files.values() if entry)
        return Result(
            output=Content(copies=content.copies) if options.has_option("p patch") else Content()
        )
    # git does not apply an entry over other changes to its files.
    if not set(call.repository.list_modified_paths()).isdisjoint(files):
        return FAILURE
    for path, entry in files.items():
        call.repository.set_file(path, entry)
    if action != "apply":
        del stashes[index]
    return SUCCESS


def _list_entries(call: GitCall, options: Options) -> Result:
    subjects = revisions.list_stash_subjects(call.repository.root)
    template = options.get_value("format pretty", "%gd: %gs").removeprefix("format:")
    lines = (
        template.replace("%gd", f"stash@{{{index}}}").replace(
            "%gs", subjects.get(stash.commit_id, "")
        )
        for index, stash in enumerate(call.repository.stashes)
    )
    return Result(output=Content(join_lines(lines)))


def _list_files(call: GitCall, stash: Stash) -> FileChanges:
    if not stash.commit_id:
        return stash.files
    content = Content(copies=frozenset({stash.commit_id}))
    paths = revisions.list_stash_files(call.repository.root, stash.commit_id)
    return {path: Entry(content=content) for path in paths}


def _push_changes(call: GitCall, options: Options, pathspecs: list[str]) -> Result:
    repository = call.repository
    if options.has_option("p patch"):
        return UNKNOWN_RESULT
    paths = [
        *repository.staged,
        *([] if options.has_option("S staged") else repository.list_modified_paths()),
    ]
    if options.has_option("u include-untracked a all"):
        paths += repository.list_untracked_paths()
    if options.has_option("a all"):
        paths += repository.inventory.list_ignored_files()
    files = {path: repository.get_file(path) for path in call.select_paths(paths, pathspecs)}
    for path, entry in list(files.items()):
        if entry and entry.is_directory:  # A nested repository stays.
            del files[path]
            continue
        if not options.has_option("k keep-index"):
            repository.staged.pop(path, None)
        repository.set_file(path, repository.get_index_entry(path))
    if files:
        repository.stashes.insert(0, Stash(files=files))
    return SUCCESS


def _run_reflog(call: GitCall) -> Result:
    """The stash is a reflog. Its newest entry stays reachable through the ref."""
    options = call.parse_options()
    action, *names = options.operands or [""]
    has_stash = options.has_option("all") or "stash" in "".join(names)
    if action == "expire" and has_stash and options.get_value("expire") in ("now", "all", "0"):
        del call.repository.stashes[1:]
    return SUCCESS


SUBCOMMANDS: dict[str, Subcommand] = {"reflog": _run_reflog, "stash": _run_stash}
