"""`stet deadend`: record failed commands in the ledger, and look them up."""

import argparse
import gc
import json
import os
import sys
lazy from collections.abc import Iterable
lazy from typing import NoReturn

from stet.cli import deadend_formats
from stet.errors import StetError, UsageError
from stet.ledger import service
from stet.ledger.formatting import format_entry_details, format_entry_list, format_ledger_errors
from stet.text import sanitize_for_display
lazy from stet.ledger.models import JsonObject

_EXIT_ERROR = 1
_EXIT_DECLINED = 5
_EXIT_CODES_BY_VERDICT = frozendict(clear=0, blocked=3, suspect=4)
_MAX_LINE_LENGTH = 2000


class _ActionParser(argparse.ArgumentParser):
    """Raises UsageError instead of exiting, and accepts option values that start with a dash."""

    def __init__(self, prog: str, description: str | None = None) -> None:
        super().__init__(
            prog,
            description=description,
            allow_abbrev=False,
            # Detecting the terminal's width would import shutil on every run.
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
        )
        self._long_flags: dict[str, str] = {}

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nsee `{self.prog} --help`")

    def add_flag(self, *flags: str, help: str) -> None:
        self.add_argument(*flags, action="store_true", help=help)

    def add_option(self, *flags: str, metavar: str, help: str, action: str = "store") -> None:
        """Add an option that takes a value. The last of `flags` is its long form."""
        self.add_argument(*flags, metavar=metavar, help=help, action=action)
        self._long_flags |= dict.fromkeys(flags, flags[-1])

    def parse_options(self, arguments: list[str]) -> argparse.Namespace:
        """Rewrite `--retry --force` as `--retry=--force`, or argparse reads two flags."""
        joined_arguments, remaining_arguments = [], iter(arguments)
        for argument in remaining_arguments:
            long_flag = self._long_flags.get(argument)
            value = next(remaining_arguments, None) if long_flag else None
            joined_arguments.append(argument if value is None else f"{long_flag}={value}")
            if argument == "--":
                joined_arguments += remaining_arguments
        return self.parse_args(joined_arguments)


def run_command(arguments: list[str]) -> int:
    action_name, *action_arguments = arguments or [""]
    if action_name in ("-h", "--help", "help"):
        print(_format_usage())
        return 0
    if action_name not in _ACTIONS:
        prefix = f"unknown action {action_name!r}\n\n" if action_name else ""
        raise UsageError(prefix + _format_usage())
    # Only the selected action's parser is built: agents run `check` before many commands.
    description, add_arguments, run_action = _ACTIONS[action_name]
    parser = _ActionParser(f"stet deadend {action_name}", description)
    if add_arguments:
        add_arguments(parser)
    parser.add_flag("--json", help="print JSON")
    options = parser.parse_options(action_arguments)
    gc.disable()  # A ledger is many small objects without cycles, and this process is short.
    try:
        return run_action(os.getcwd(), options)
    except UsageError, BrokenPipeError:
        raise
    except (StetError, OSError) as error:
        print("stet:", sanitize_for_display(str(error)), file=sys.stderr)
        return _EXIT_ERROR
    finally:
        gc.freeze()  # Otherwise the interpreter traverses all those objects at exit.
        gc.enable()


def _format_usage() -> str:
    rows = "\n".join(f"  {name:8}{description}" for name, (description, _, _) in _ACTIONS.items())
    return f"usage: stet deadend ACTION [--json] [--help]\n\n{rows}"


def _add_log_arguments(parser: _ActionParser) -> None:
    parser.add_option("--log", metavar="FILE", help="the failure's output; - for standard input")
    parser.add_option("--symptom", metavar="TEXT", help="the failure's output, as an argument")


def _add_check_arguments(parser: _ActionParser) -> None:
    parser.add_option("--cmd", metavar="COMMAND", help="the command line that is about to run")
    _add_log_arguments(parser)
    parser.add_option(
        "-t", "--title", metavar="TITLE", help="a description, to find related entries"
    )
    parser.add_option("--shell", metavar="SHELL", help="bash (the default) or powershell")
    parser.add_flag("-q", "--quiet", help="print nothing")
    parser.add_argument("words", metavar="WORD", nargs="*", help="the command, instead of --cmd")


def _run_check(directory: str, options: argparse.Namespace) -> int:
    command = options.cmd or " ".join(options.words)
    if not command and not options.title and options.log is None and options.symptom is None:
        raise UsageError("check needs --cmd, --log, --symptom or --title")
    result = service.check_attempt(
        directory,
        command=command,
        log=_get_log_source(options),
        symptom=options.symptom,
        title=options.title,
        shell=options.shell or "bash",
    )
    if options.json or not options.quiet:
        _print_result(options, result, deadend_formats.format_check_result(result))
    return _EXIT_CODES_BY_VERDICT[result["verdict"]]


def _add_record_arguments(parser: _ActionParser) -> None:
    parser.add_option("-t", "--title", metavar="TITLE", help="what failed")
    parser.add_option("--from", metavar="ID", help="an observed entry to promote")
    parser.add_option("--cmd", metavar="COMMAND", help="the command that failed")
    parser.add_option("--exit", metavar="N", help="its exit code")
    _add_log_arguments(parser)
    parser.add_option("--why", metavar="TEXT", help="the cause")
    parser.add_option("--retry", metavar="TEXT", help="what to try instead")
    anchor_help = "a file or directory whose change makes the entry suspect"
    parser.add_option("--anchor", metavar="PATH", action="append", help=anchor_help)
    parser.add_flag("--unanchored", help="accept an entry that never expires")
    parser.add_option(
        "--evidence", metavar="TEXT", action="append", help="a supporting URL or path"
    )
    parser.add_option("--tag", metavar="TAG", action="append", help="a label")
    parser.add_flag("--force", help="replace an existing entry with the same id")
    parser.add_argument("words", metavar="WORD", nargs="*", help="the title, instead of --title")


def _run_record(directory: str, options: argparse.Namespace) -> int:
    try:
        exit_code = None if options.exit is None else int(options.exit)
    except ValueError:
        raise UsageError(f"--exit must be an integer, not {options.exit!r}") from None
    result = service.record_dead_end(
        directory,
        title=options.title or " ".join(options.words),
        observed_id=getattr(options, "from"),
        command=options.cmd,
        exit_code=exit_code,
        log=_get_log_source(options),
        symptom=options.symptom,
        why=options.why,
        retry=options.retry,
        anchors=options.anchor or (),
        unanchored=options.unanchored,
        evidence=options.evidence or (),
        tags=options.tag or (),
        force=options.force,
    )
    return _print_result(options, result, deadend_formats.format_record_result(result))


def _add_verify_arguments(parser: _ActionParser) -> None:
    _add_entry_id_argument(parser)
    parser.add_flag("--still-fails", help="pin the anchors to their current content")
    parser.add_flag("--now-works", help="retire the entry")
    _add_log_arguments(parser)
    parser.add_option("--note", metavar="TEXT", help="a note for the entry's history")


def _run_verify(directory: str, options: argparse.Namespace) -> int:
    if options.still_fails == options.now_works:
        raise UsageError("verify needs either --still-fails or --now-works")
    result = service.verify_dead_end(
        directory,
        options.entry_id,
        still_fails=options.still_fails,
        now_works=options.now_works,
        log=_get_log_source(options),
        symptom=options.symptom,
        note=options.note,
    )
    return _print_result(options, result, deadend_formats.format_verify_result(result))


def _add_list_arguments(parser: _ActionParser) -> None:
    parser.add_option("--status", metavar="STATUS", help="only active, suspect or retired entries")
    parser.add_flag("--all", help="include retired entries")
    parser.add_flag("--observed", help="list the failures that stet observed on this machine")


def _run_list(directory: str, options: argparse.Namespace) -> int:
    rows, errors = service.list_dead_ends(
        directory, status=options.status, include_retired=options.all, observed=options.observed
    )
    _print_ledger_errors(errors)
    print(json.dumps(rows, indent=2) if options.json else "\n".join(format_entry_list(rows)))
    return 0


def _add_entry_id_argument(parser: _ActionParser) -> None:
    parser.add_argument("entry_id", metavar="ID", help="the entry's id, or a unique prefix")


def _run_show(directory: str, options: argparse.Namespace) -> int:
    view, errors = service.show_dead_end(directory, options.entry_id)
    _print_ledger_errors(errors)
    return _print_result(options, view, format_entry_details(view))


def _run_status(directory: str, options: argparse.Namespace) -> int:
    result = service.summarize_ledger(directory)
    return _print_result(options, result, deadend_formats.format_status_result(result))


def _run_init(directory: str, options: argparse.Namespace) -> int:
    result = service.initialize_ledger(directory)
    return _print_result(options, result, deadend_formats.format_init_result(result))


def _add_merge_arguments(parser: _ActionParser) -> None:
    parser.add_argument("ledgers", metavar="LEDGER", nargs="*", help="a file; - for standard input")


def _run_merge(directory: str, options: argparse.Namespace) -> int:
    sources = {name: _get_input_source(name) for name in options.ledgers}
    result = service.merge_ledgers(directory, sources)
    return _print_result(options, result, deadend_formats.format_merge_result(result))


def _add_gc_arguments(parser: _ActionParser) -> None:
    parser.add_flag("--dry-run", help="report the result without writing it")
    parser.add_flag("--drop-retired", help="remove retired entries")
    parser.add_flag("--drop-undecayable", help="remove entries with no anchor")


def _run_gc(directory: str, options: argparse.Namespace) -> int:
    result = service.compact_ledger(
        directory,
        dry_run=options.dry_run,
        drop_retired=options.drop_retired,
        drop_undecayable=options.drop_undecayable,
    )
    return _print_result(options, result, deadend_formats.format_gc_result(result))


def _get_input_source(name: str) -> service.InputSource:
    return sys.stdin.buffer if name == "-" else name


def _get_log_source(options: argparse.Namespace) -> service.InputSource | None:
    return None if options.log is None else _get_input_source(options.log)


def _print_result(options: argparse.Namespace, result: JsonObject, lines: Iterable[str]) -> int:
    """Print `result` as JSON or as `lines`, and return the exit code.

    If the service declined the request, `lines` is not consumed.
    """
    is_declined = result.get("ok") is False
    if options.json:
        print(json.dumps(result, indent=2))
    else:
        stream = sys.stderr if is_declined else sys.stdout
        for line in deadend_formats.format_declined_result(result) if is_declined else lines:
            print(sanitize_for_display(line, _MAX_LINE_LENGTH), file=stream)
        _print_ledger_errors(result.get("errors", []))
    return _EXIT_DECLINED if is_declined else 0


def _print_ledger_errors(errors: list[str]) -> None:
    for line in format_ledger_errors(errors):
        print(line, file=sys.stderr)


# Each action's description, the function that adds its arguments, and the function that runs it.
_ACTIONS = frozendict(
    check=("look up a command; exits 3 if blocked, 4 if suspect", _add_check_arguments, _run_check),
    record=("record a failure; exits 5 if declined", _add_record_arguments, _run_record),
    verify=("store the result of a retest", _add_verify_arguments, _run_verify),
    list=("list the entries", _add_list_arguments, _run_list),
    show=("show one entry", _add_entry_id_argument, _run_show),
    status=("count the entries, and list those that need attention", None, _run_status),
    init=("set up .deadend/ so that branches merge without a conflict", None, _run_init),
    merge=("merge other ledgers into this one", _add_merge_arguments, _run_merge),
    gc=("compact the ledger, and mask its secrets", _add_gc_arguments, _run_gc),
)
