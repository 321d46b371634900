"""Parses and runs the chat commands. Their output is plain text."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from stet.errors import StetError, UsageError
from stet.paths import resolve_parent_directory
from stet.text import is_binary, sanitize_for_display

# Front ends read CHAT_COMMANDS at start-up, long before they need these.
lazy from stet.chat.dead_ends import run_deadends
lazy from stet.chat.history import ChatHistory, load_history
lazy from stet.chat.resend import ResendPlan, plan_resend
lazy from stet.history.losses import list_losses
lazy from stet.history.report import format_losses, format_version_diff, format_versions
lazy from stet.history.versions import find_history, find_version
lazy from stet.policy.models import Conversation
lazy from stet.restore.models import accept_proposal, reject_proposal
lazy from stet.restore.report import format_outcome
lazy from stet.restore.service import RestoreAction, run_restore
lazy from stet.turns.rewind.service import rewind_turns, undo_rewind
lazy from stet.workspace import Workspace, find_workspace


@dataclass(frozen=True)
class ChatCommand:
    """`hint` is the syntax of the argument. A read-only command may run during a turn."""

    description: str
    hint: str = ""
    is_read_only: bool = False


CHAT_COMMANDS = frozendict(
    turns=ChatCommand(
        "List the messages sent, and the files that each turn changed", is_read_only=True
    ),
    rewind=ChatCommand(
        "Revert the file changes since a message",
        "[#N] [--path PATH] [--dry-run] [--merge] [--force] | --undo",
    ),
    restore=ChatCommand(
        "Restore the code that an edit lost", "[PATH...] [--version ID] [--diff] [--force] | --undo"
    ),
    history=ChatCommand(
        "List a file's versions, or what was deleted or discarded",
        "[PATH [--show ID | --diff ID]]",
        is_read_only=True,
    ),
    deadends=ChatCommand(
        "List the dead ends, or record one that stet observed",
        "[--all | --observed | --status STATUS] | show ID | record ID [TITLE]",
        is_read_only=True,
    ),
    edit=ChatCommand("Correct a sent message, or print it", "[#N] TEXT"),
    branch=ChatCommand("Start again from before a message, with another text", "[#N] TEXT"),
)


def run_chat_command(
    conversation: Conversation, name: str, argument: str, *, is_busy: bool = False
) -> str | ResendPlan:
    """Run `/name`. `argument` is the text after the name. `is_busy` is true during a turn."""
    if name not in CHAT_COMMANDS:
        raise UsageError(
            f"unknown command {sanitize_for_display(name, 80)}; "
            f"expected one of {', '.join(CHAT_COMMANDS)}"
        )
    if is_busy and not CHAT_COMMANDS[name].is_read_only:
        raise UsageError(f"the agent is still running; stop it or wait, then repeat /{name}")
    if name == "restore":
        return _capture_errors(_run_restore, conversation.directory, _split_words(argument))
    if name == "history":
        return _capture_errors(_run_history, conversation.directory, _split_words(argument))
    if name == "deadends":
        return _capture_errors(_run_deadends, conversation.directory, _split_words(argument))
    with find_workspace(conversation.directory) as workspace:
        history = load_history(workspace, conversation.session_id)
        if name == "turns":
            return history.format_text()
        if name == "rewind":
            return _run_rewind(workspace, history, conversation.directory, _split_words(argument))
        number_match = re.match(r"\s*#(-?[0-9]{1,99})[:,.]?(?!\S)", argument)
        message_number = int(number_match[1]) if number_match else None
        if text := argument[number_match.end() if number_match else 0 :].strip():
            return plan_resend(workspace, history, message_number, text)
    if name == "branch":
        raise _build_usage_error("branch")
    return history.get_message(message_number).text


def _run_rewind(
    workspace: Workspace, history: ChatHistory, directory: str, words: list[str]
) -> str:
    paths = [os.path.join(directory, path) for path in _pop_values(words, "--path", "rewind")]
    flags = ("--dry-run", "--merge", "--force", "--undo")
    dry_run, merge, force, undo = (flag in words for flag in flags)
    number_text = " ".join(word for word in words if word not in flags)
    if not re.fullmatch(r"(#?[0-9]{1,18})?", number_text) or (
        undo and (number_text or merge or force or paths)
    ):
        raise _build_usage_error("rewind")
    if undo:
        return undo_rewind(workspace, dry_run=dry_run).format_text()
    message_number = history.resolve_message_number(
        int(number_text.lstrip("#"))
        if number_text
        else history.find_last_rewindable_number(include_rewound=merge or force)
    )
    if not (turn_numbers := history.list_turn_numbers_since(message_number)):
        raise StetError(f"no file changes are recorded from message #{message_number} on")
    return rewind_turns(
        workspace, turn_numbers, dry_run=dry_run, merge=merge, force=force, paths=paths
    ).format_text()


def _run_restore(directory: str, words: list[str]) -> str:
    version_id = next(iter(_pop_values(words, "--version", "restore")), None)
    separator_index = words.index("--") if "--" in words else len(words)
    flags = {word for word in words[:separator_index] if word.startswith("-")}
    paths = [word for word in words[:separator_index] if word not in flags]
    paths += words[separator_index + 1 :]
    reviewer = accept_proposal if "--force" in flags else reject_proposal
    match list(flags - {"--force"}):
        case []:
            action = RestoreAction.WRITE
        case ["--diff"]:
            action = RestoreAction.DIFF
        case ["--undo"]:
            action = RestoreAction.UNDO
        case _:
            raise _build_usage_error("restore")
    outcome = run_restore(directory, paths, action, version_id=version_id, reviewer=reviewer)
    return format_outcome(outcome)


def _run_history(directory: str, words: list[str]) -> str:
    with find_workspace(directory) as workspace:
        if not words:
            return format_losses(list_losses(workspace), directory)
        absolute_path = resolve_parent_directory(directory, words[0])
        match words[1:]:
            case []:
                return format_versions(words[0], find_history(workspace, absolute_path)[1])
            case ["--show", version_id]:
                content = find_version(workspace, absolute_path, version_id)[1].load_content()
            case ["--diff", version_id]:
                content = format_version_diff(workspace, absolute_path, version_id)
            case _:
                raise _build_usage_error("history")
    if is_binary(content):
        return "That version is binary; `stet history` in a terminal can write it to a file."
    return content.decode(errors="replace")


def _pop_values(words: list[str], option: str, command_name: str) -> list[str]:
    """Remove each `option` and the word after it from `words`, and return those values."""
    values = []
    while option in words:
        index = words.index(option)
        if index == len(words) - 1:
            raise _build_usage_error(command_name)
        values.append(words[index + 1])
        del words[index : index + 2]
    return values


def _run_deadends(directory: str, words: list[str]) -> str:
    if (output := run_deadends(directory, words)) is None:
        raise _build_usage_error("deadends")
    return output


def _capture_errors(
    command: Callable[[str, list[str]], str], directory: str, words: list[str]
) -> str:
    """Return an error of `command` as its output, in the format of the command line."""
    try:
        return command(directory, words)
    except (StetError, OSError) as error:
        return "stet: " + "\n".join(map(sanitize_for_display, str(error).split("\n")))


def _build_usage_error(name: str) -> UsageError:
    return UsageError(f"usage: /{name} {CHAT_COMMANDS[name].hint}")


def _split_words(argument: str) -> list[str]:
    lexer = shlex.shlex(argument.replace("\0", ""), posix=True)
    # Without comments and escapes, `#2` and `src\a.py` stay intact.
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        return list(lexer)
    except ValueError as error:
        raise UsageError("the argument has an unclosed quote") from error
