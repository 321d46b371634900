"""The agent-independent description of a tool call, and the policy's decision on it.

A path is absolute or relative to the call's `cwd`. Every hook process loads this module, so the
records are plain classes: dataclasses take too long to create.
"""

import os
from enum import StrEnum
lazy from collections.abc import Callable, Mapping, Sequence

from stet.errors import UsageError

_MAX_PATH_LENGTH = 4096


def validate_path(path: str) -> str:
    """Return `path`, or raise UsageError if no file can have that name."""
    try:
        if len(path) <= _MAX_PATH_LENGTH and b"\0" not in os.fsencode(path):
            return path
    except UnicodeError:
        pass
    raise UsageError(f"{path[:80]!a} is not a valid path")


def is_proxy_interceptor(interceptor: str) -> bool:
    """Whether `interceptor` is between an editor and an agent, which may also have hooks."""
    return interceptor.startswith("acp")


class Conversation:
    """The origin of an event. `directory` is the one in which the agent was started.

    `interceptor` names the integration that reports the event, such as "claude". A call passes
    each interceptor at most once, and only the first one decides on it. `agent_id` distinguishes
    a subagent from its parent, whose `session_id` it shares. `can_ask` tells whether the user can
    be prompted, and `can_rewrite_input` whether the interceptor applies a decision's
    `repaired_action`. `reports_calls` is False for an agent that will report only its prompts.
    `settings_overrides` come from the editor or the plugin.
    """

    def __init__(
        self,
        interceptor: str,
        session_id: str,
        directory: str,
        *,
        agent_id: str = "",
        can_ask: bool | Callable[[], bool] = False,
        can_rewrite_input: bool = False,
        reports_calls: bool = True,
        settings_overrides: Mapping[str, object] | None = None,
    ) -> None:
        self.interceptor = interceptor
        self.session_id = session_id
        self.directory = validate_path(directory)
        self.agent_id = agent_id
        self.can_ask = can_ask
        self.can_rewrite_input = can_rewrite_input
        self.reports_calls = reports_calls
        self.settings_overrides = settings_overrides

    @property
    def is_proxy(self) -> bool:
        return is_proxy_interceptor(self.interceptor)


class _ActionRecord:
    def __repr__(self) -> str:
        """Depends only on the field values, so that it identifies a call across processes."""
        return f"{type(self).__name__}({vars(self)})"


class WriteAction(_ActionRecord):
    """Replaces a file. `is_full_write` is False if `content` may result from a partial edit."""

    def __init__(self, path: str, content: str, *, is_full_write: bool = True) -> None:
        self.path = path
        self.content = content
        self.is_full_write = is_full_write


class Replacement(_ActionRecord):
    """Unless `replace_all` is set, `old_text` must occur exactly once."""

    def __init__(self, old_text: str, new_text: str, replace_all: bool = False) -> None:
        self.old_text = old_text
        self.new_text = new_text
        self.replace_all = replace_all


class ReplaceAction(_ActionRecord):
    """Applies `replacements` to a file, in order."""

    def __init__(self, path: str, replacements: Sequence[Replacement]) -> None:
        self.path = path
        self.replacements = replacements


class InsertAction(_ActionRecord):
    """Inserts `text` below line number `after_line`; 0 is the start of the file."""

    def __init__(self, path: str, after_line: int, text: str) -> None:
        self.path = path
        self.after_line = after_line
        self.text = text


class PatchAction(_ActionRecord):
    """Applies a patch in Codex's format."""

    def __init__(self, text: str) -> None:
        self.text = text


class CellAction(_ActionRecord):
    """Changes a notebook cell. `mode` is "replace", "insert" or "delete"."""

    def __init__(
        self, path: str, cell_id: str, source: str, *, mode: str = "replace", cell_type: str = ""
    ) -> None:
        self.path = path
        self.cell_id = cell_id
        self.source = source
        self.mode = mode
        self.cell_type = cell_type


class ReadAction(_ActionRecord):
    """Shows a file to the model. Only the event after the call matters."""

    def __init__(self, path: str) -> None:
        self.path = path


class ShellAction(_ActionRecord):
    """Runs a command line."""

    def __init__(self, command: str, *, is_powershell: bool = False) -> None:
        self.command = command
        self.is_powershell = is_powershell


class OpaqueAction(_ActionRecord):
    """A tool with unknown effects, which may change any file, or only the absolute `paths`."""

    def __init__(self, paths: list[str] | None = None) -> None:
        self.paths = paths


type FileAction = WriteAction | ReplaceAction | InsertAction | PatchAction | CellAction
type RepairableAction = WriteAction | ReplaceAction | PatchAction
type Action = FileAction | ReadAction | ShellAction | OpaqueAction


class ToolCall:
    """One tool call. `call_id` is the same before and after it, or "" if the agent sends none.

    `attempt_id` differs between a call and its retry, but not between two deliveries of one event.
    It defaults to `call_id`. A call in the same model response as a refused one is no retry, since
    the model has not read the refusal. Such calls either share an `attempt_id`, or
    `is_same_response` recognizes the earlier one's. `transcript_path` is the file in which the
    agent records an interrupt of the call, for which it sends no event. `started_at` is the
    earliest time at which a call that stet did not intercept may have started.
    """

    started_at = 0.0

    def __init__(
        self,
        conversation: Conversation,
        action: Action,
        *,
        call_id: str = "",
        cwd: str = "",
        attempt_id: str = "",
        is_same_response: Callable[[str], bool] = lambda attempt_id: False,
        transcript_path: str = "",
    ) -> None:
        self.conversation = conversation
        self.action = action
        self.call_id = call_id
        self.cwd = validate_path(cwd) or conversation.directory
        self.attempt_id = attempt_id or call_id
        self.is_same_response = is_same_response
        self.transcript_path = transcript_path

    def replace_action(self, action: Action) -> ToolCall:
        """Return the same call with another `action`."""
        return ToolCall(
            self.conversation,
            action,
            call_id=self.call_id,
            cwd=self.cwd,
            attempt_id=self.attempt_id,
            is_same_response=self.is_same_response,
            transcript_path=self.transcript_path,
        )


class CallStatus(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DECLINED = "declined"  # The user or the agent's permission rules prevented it from running.
    UNKNOWN = "unknown"  # For example, it was interrupted or is still running in the background.


class CallOutcome:
    """How a call ended. `exit_code` is None if the call has none, or it is unknown."""

    def __init__(
        self,
        status: CallStatus = CallStatus.UNKNOWN,
        exit_code: int | None = None,
        output: str = "",
    ) -> None:
        self.status = status
        self.exit_code = exit_code
        self.output = output

    @classmethod
    def from_exit_code(cls, exit_code: int | None, output: str = "") -> CallOutcome:
        if exit_code is None:
            return cls(CallStatus.UNKNOWN, None, output)
        return cls(CallStatus.SUCCEEDED if exit_code == 0 else CallStatus.FAILED, exit_code, output)


class DecisionKind(StrEnum):
    """In order of increasing strictness."""

    PASS = "pass"
    ASK = "ask"
    DENY = "deny"


class Decision:
    """`reason` is for the model and `note` for the user. Both are optional, also with PASS.

    PASS grants no permission: the agent's own permission rules still apply. With PASS, the agent
    must run `repaired_action`, if there is one, in place of the call's action of the same type.
    """

    def __init__(
        self,
        kind: DecisionKind = DecisionKind.PASS,
        reason: str = "",
        note: str = "",
        repaired_action: RepairableAction | None = None,
    ) -> None:
        self.kind = kind
        self.reason = reason
        self.note = note
        self.repaired_action = repaired_action

    def to_json(self) -> dict[str, str]:
        return {"decision": self.kind.value, "reason": self.reason, "note": self.note}


def merge_decisions(*decisions: Decision) -> Decision:
    """Combine the strictest kind, all reasons, and the distinct lines of the notes."""
    kinds = (decision.kind for decision in decisions)
    kind = max(kinds, key=list(DecisionKind).index, default=DecisionKind.PASS)
    repaired_actions = (decision.repaired_action for decision in decisions)
    note_lines = (line for decision in decisions for line in decision.note.split("\n") if line)
    return Decision(
        kind,
        "\n\n".join(decision.reason for decision in decisions if decision.reason),
        "\n".join(dict.fromkeys(note_lines)),
        next(filter(None, repaired_actions), None) if kind is DecisionKind.PASS else None,
    )
