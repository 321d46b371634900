"""The git subcommands that delete or move refs, or that keep a commit reachable."""

from stet.simulation.content import Content, join_lines
from stet.simulation.options import Options
from stet.simulation.patterns import match_pattern
from stet.simulation.programs.git.context import GitCall, Subcommand
from stet.simulation.repository import BRANCH_PREFIX
from stet.simulation.state import SUCCESS, UNKNOWN_RESULT, Result

_COMMITTING_SUBCOMMANDS = ("merge", "cherry-pick", "revert")


def _run_branch(call: GitCall) -> Result:
    options, repository = call.parse_options("format sort u"), call.repository
    if options.has_option("D") or (
        options.has_option("d delete") and options.has_option("f force")
    ):
        for name in [] if options.has_option("r remotes") else options.operands:
            if name != repository.current_branch:
                repository.delete_ref(BRANCH_PREFIX + name)
    elif options.has_option("m M c C move copy") and options.operands:
        *_, old_name, new_name = "HEAD", *options.operands
        repository.keep_revision(old_name)
        if options.has_option("M C f force"):
            repository.move_ref(BRANCH_PREFIX + new_name, old_name)
    elif options.has_option("show-current"):
        return Result(output=Content(f"{repository.current_branch}\n"))
    elif options.has_option("l list merged no-merged") or not options.operands:
        return _list_branches(call, options)
    elif not options.has_option("d delete"):
        name, revision, *_ = *options.operands, "HEAD"
        repository.keep_revision(revision)
        if options.has_option("f force") and name != repository.current_branch:
            repository.move_ref(BRANCH_PREFIX + name, revision)
    return SUCCESS


def _list_branches(call: GitCall, options: Options) -> Result:
    """Merged branches hold nothing unique, so they need not be listed."""
    repository = call.repository
    if options.has_option("merged r remotes v verbose"):
        return UNKNOWN_RESULT
    patterns = options.operands if options.has_option("l list") and options.operands else ["*"]
    names = [
        name
        for ref in repository.refs
        if (name := ref.removeprefix(BRANCH_PREFIX)) != ref
        and any(match_pattern(name, pattern) for pattern in patterns)
    ]
    if not options.has_option("format"):
        names = [f"{'*' if name == repository.current_branch else ' '} {name}" for name in names]
    return Result(output=Content(join_lines(names)))


def _run_for_each_ref(call: GitCall) -> Result:
    options = call.parse_options("format sort count")
    if options.get_value("format") != "%(refname:short)" or options.has_option("merged count"):
        return UNKNOWN_RESULT
    prefixes = tuple(operand.rstrip("*") for operand in options.operands or [""])
    names = (ref.split("/", 2)[-1] for ref in call.repository.refs if ref.startswith(prefixes))
    return Result(output=Content(join_lines(names)))


def _run_update_ref(call: GitCall) -> Result:
    options = call.parse_options("m")
    if options.has_option("d"):
        call.repository.delete_ref("".join(options.operands[:1]))
    elif len(options.operands) > 1:
        call.repository.move_ref(*options.operands[:2])
    return SUCCESS


def _run_keeping_subcommand(call: GitCall) -> Result:
    """A merge, a tag, a push or a bundle keeps the commits that it names."""
    options = call.parse_options("m F X message strategy")
    if not options.has_option("d delete dry-run abort"):
        names = [
            operand.lstrip("+").partition(":")[0].rpartition("..")[2]
            for operand in options.operands
        ]
        has_default = call.invocation.name in ("tag", "push") and len(names) < 2
        for name in [*names, "HEAD"] if has_default else names:
            call.repository.keep_revision(name)
        if call.invocation.name in _COMMITTING_SUBCOMMANDS:
            call.repository.add_commit({})
    call.invocation.shell.simulation.has_run_unknown_program = True
    return SUCCESS


def _run_config(call: GitCall) -> Result:
    match call.parse_options().operands:
        case [key, value] | ["set", key, value]:
            call.repository.configuration_changes[key.lower()] = value
            return SUCCESS
    return UNKNOWN_RESULT


SUBCOMMANDS: dict[str, Subcommand] = {
    **dict.fromkeys(
        (*_COMMITTING_SUBCOMMANDS, "rebase", "tag", "push", "bundle"), _run_keeping_subcommand
    ),
    "branch": _run_branch,
    "config": _run_config,
    "for-each-ref": _run_for_each_ref,
    "update-ref": _run_update_ref,
}
