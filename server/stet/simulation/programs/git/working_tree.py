"""The git subcommands that change the index or the working tree."""

import posixpath
lazy from collections.abc import Sequence

from stet.git import revisions
from stet.simulation.content import UNKNOWN
from stet.simulation.file_system import Entry
from stet.simulation.options import Options
from stet.simulation.programs.git.context import GitCall, Subcommand
from stet.simulation.programs.launchers import run_script
from stet.simulation.repository import BRANCH_PREFIX
from stet.simulation.state import FAILURE, SUCCESS, UNKNOWN_RESULT, Result


def _run_add(call: GitCall) -> Result:
    options, repository = call.parse_options(), call.repository
    if options.has_option("n dry-run p patch i interactive"):
        return SUCCESS
    paths = repository.list_modified_paths()
    if not options.has_option("u update"):
        paths += repository.list_untracked_paths()
    if options.has_option("f force"):
        paths += repository.inventory.list_ignored_files()
    selected_paths = call.select_paths(paths, options.operands)
    if options.has_option("N intent-to-add"):
        repository.staged |= {
            path: Entry() for path in selected_paths if not repository.get_index_entry(path)
        }
    elif options.operands or options.has_option("A all u update"):
        repository.stage_files(selected_paths)
    return SUCCESS


def _run_commit(call: GitCall) -> Result:
    options, repository = (
        call.parse_options("m F C c message file author date fixup"),
        call.repository,
    )
    if options.has_option("dry-run"):
        return SUCCESS
    if options.has_option("a all") or options.operands:
        repository.stage_files(
            call.select_paths(repository.list_modified_paths(), options.operands)
        )
    paths = call.select_paths(repository.staged, options.operands)
    changes = {path: repository.staged.pop(path) for path in paths}
    repository.add_commit(changes, is_amend=options.has_option("amend"))
    return SUCCESS if paths or options.has_option("amend allow-empty") else UNKNOWN_RESULT


def _list_revision_paths(call: GitCall, revision: str) -> list[str]:
    return list(revisions.list_tree(call.repository.root, call.repository.resolve_commit(revision)))


def _overwrite_untracked_files(call: GitCall, paths: Sequence[str]) -> None:
    repository = call.repository
    for path in paths:
        if not repository.get_index_entry(path) and repository.get_file(path):
            repository.set_file(path, Entry())


def _reset_files(call: GitCall, revision: str) -> None:
    """Reset the index and the working tree, after HEAD has moved to `revision`."""
    call.repository.restore_from_head(call.repository.list_changed_paths())
    if revision != "HEAD":
        _overwrite_untracked_files(call, _list_revision_paths(call, "HEAD"))
    if "--recurse-submodules" in call.invocation.arguments:
        run_script(call.invocation, "git submodule update --force")


def _restore_paths(
    call: GitCall, revision: str, pathspecs: Sequence[str], *, updates_index: bool
) -> Result:
    """Copy files from `revision`, or from the index if it is empty, to the working tree."""
    repository = call.repository
    revision_paths = _list_revision_paths(call, revision) if revision else []
    # `checkout` leaves the files that `revision` lacks, and `restore` deletes them.
    is_overlay = call.invocation.name == "checkout" and revision_paths
    paths = revision_paths if is_overlay else [*revision_paths, *repository.list_tracked_paths()]
    if not pathspecs or call.has_unmatched_pathspec(paths, pathspecs):
        return FAILURE
    selected_paths = call.select_paths(paths, pathspecs)
    changed_paths = sorted(set(repository.list_changed_paths()).intersection(selected_paths))
    if not revision:
        repository.restore_from_index(changed_paths)
    elif updates_index:
        _overwrite_untracked_files(call, selected_paths)
        repository.restore_from_head(changed_paths)
    else:
        _overwrite_untracked_files(call, selected_paths)
        for path in changed_paths:
            repository.set_file(path, repository.get_head_entry(path))
    return SUCCESS


def _switch_branch(call: GitCall, options: Options, revision: str) -> Result:
    repository = call.repository
    new_branch = options.get_value("b B c C create force-create orphan")
    if options.has_option("B C force-create"):
        repository.move_ref(BRANCH_PREFIX + new_branch, revision)
    elif new_branch:
        repository.keep_revision(revision)
    if new_branch or revision != "HEAD":
        repository.switch_branch(new_branch or revision, revision)
    call.invocation.shell.simulation.has_run_unknown_program = True  # Other files appear.
    if options.has_option("f force discard-changes"):
        _reset_files(call, revision)
    return SUCCESS


def _run_checkout(call: GitCall) -> Result:
    options = call.parse_options("b B orphan")
    operands, revision_count = options.operands, options.separator_index
    if options.has_option("p patch") and not call.invocation.stdin.content.text.startswith("y"):
        return SUCCESS
    if revision_count is None:
        first_operand = "".join(operands[:1])
        is_revision = call.repository.resolve_commit(first_operand) or call.has_unmatched_pathspec(
            call.repository.list_tracked_paths(), operands[:1]
        )
        revision_count = 1 if is_revision or UNKNOWN in first_operand else 0
    revision, pathspecs = "".join(operands[:revision_count]), operands[revision_count:]
    if pathspecs or options.has_option("p patch"):
        return _restore_paths(call, revision, pathspecs or [":/"], updates_index=True)
    return _switch_branch(call, options, revision or "HEAD")


def _run_switch(call: GitCall) -> Result:
    options = call.parse_options("c C create force-create orphan")
    return _switch_branch(call, options, [*options.operands, "HEAD"][0])


def _run_restore(call: GitCall) -> Result:
    options = call.parse_options("s source")
    updates_index = options.has_option("S staged")
    if options.has_option("p patch"):
        return SUCCESS
    if updates_index and not options.has_option("W worktree"):
        return _unstage_paths(call, options.operands)
    revision = options.get_value("s source", "HEAD" if updates_index else "")
    return _restore_paths(call, revision, options.operands, updates_index=updates_index)


def _unstage_paths(call: GitCall, pathspecs: Sequence[str]) -> Result:
    for path in call.select_paths(call.repository.staged, pathspecs):
        del call.repository.staged[path]
    return SUCCESS


def _run_reset(call: GitCall) -> Result:
    options, repository = call.parse_options(), call.repository
    operands = options.operands
    revision = [*operands, "HEAD"][0]
    if options.has_option("hard") or (
        call.invocation.name == "read-tree"
        and options.has_option("reset")
        and options.has_option("u")
    ):
        has_paths = len(operands) > 1 or (bool(operands) and options.separator_index == 0)
        if has_paths:
            return FAILURE
        if call.invocation.name == "reset":
            repository.reset_branch(revision)
        _reset_files(call, revision)
        return SUCCESS
    if options.has_option("keep merge"):
        repository.reset_branch(revision)
    if options.has_option("merge"):
        modified_paths = repository.list_modified_paths()
        repository.restore_from_head(
            [path for path in repository.staged if path not in modified_paths]
        )
    if options.has_option("soft keep merge p patch"):
        return SUCCESS
    return _unstage_paths(
        call, operands[1:] if repository.resolve_commit("".join(operands[:1])) else operands
    )


def _run_checkout_index(call: GitCall) -> Result:
    options = call.parse_options("prefix")
    if not options.has_option("f force") or options.has_option("prefix"):
        return SUCCESS
    return _restore_paths(
        call, "", ["."] if options.has_option("a all") else options.operands, updates_index=False
    )


def _run_clean(call: GitCall) -> Result:
    options, repository = call.parse_options("e exclude"), call.repository
    force_count = len(options.list_values("f force"))
    if options.has_option("n dry-run i interactive") or UNKNOWN in "".join(
        call.invocation.arguments
    ):
        return SUCCESS
    if not force_count and repository.get_setting("clean.requireforce") != "false":
        return FAILURE
    flags = "f" * force_count + "".join(filter(options.has_option, "dxX"))
    excludes = options.list_values("e exclude")
    # The dry run sees the disk, and not the files that the line has written or unstaged. It also
    # lists those that the line has staged, but the index holds them.
    new_paths = [
        path
        for path in call.select_paths(repository.list_untracked_paths(), options.operands or ["."])
        if not (status := repository.inventory.statuses.get(path)) or not status.is_untracked
        if "d" in flags
        or "/" not in path
        or repository.inventory.has_tracked_files(posixpath.dirname(path))
    ]
    for path in new_paths if "X" not in flags and not excludes else ():
        repository.set_file(path, None)
    for path in repository.inventory.list_clean_targets(
        call.prefix, flags, excludes, options.operands
    ):
        call.invocation.files.set_entry(path, None)
    return SUCCESS


def _run_rm(call: GitCall) -> Result:
    options, repository = call.parse_options(), call.repository
    if options.has_option("n dry-run") or not options.operands:
        return SUCCESS
    paths = call.select_paths(
        filter(repository.get_index_entry, repository.list_tracked_paths()), options.operands
    )
    if not options.has_option("cached"):
        has_changes = not {*repository.list_modified_paths(), *repository.staged}.isdisjoint(paths)
        if has_changes and not options.has_option("f force"):
            return FAILURE
        if not options.has_option("r") and any(map(call.invocation.is_directory, options.operands)):
            return FAILURE
        for path in paths:
            repository.set_file(path, None)
    repository.staged |= dict.fromkeys(paths)
    return SUCCESS


def _run_mv(call: GitCall) -> Result:
    options, invocation = call.parse_options(), call.invocation
    if options.has_option("n dry-run"):
        return SUCCESS
    flag = "-f" if options.has_option("f force") else "-n"
    untracked_paths = set(call.repository.list_untracked_paths())
    result = invocation.shell.run_program(["mv", flag, "--", *options.operands], invocation.stdin)
    new_paths = set(call.repository.list_untracked_paths()) - untracked_paths
    call.repository.stage_files(new_paths)
    return result


def _run_apply(call: GitCall) -> Result:
    """`git diff | git apply -R` discards the changes that the patch holds."""
    options, repository = call.parse_options(), call.repository
    patch = call.invocation.read_inputs(options.operands)[0]
    if options.has_option("R reverse") and not options.has_option("check cached"):
        repository.restore_from_index(
            path
            for path in repository.list_modified_paths()
            if repository.get_absolute_path(path) in patch.copies
        )
    return UNKNOWN_RESULT


SUBCOMMANDS: dict[str, Subcommand] = {
    **dict.fromkeys(("add", "stage"), _run_add),
    **dict.fromkeys(("reset", "read-tree"), _run_reset),
    "apply": _run_apply,
    "checkout": _run_checkout,
    "checkout-index": _run_checkout_index,
    "clean": _run_clean,
    "commit": _run_commit,
    "mv": _run_mv,
    "restore": _run_restore,
    "rm": _run_rm,
    "switch": _run_switch,
}
