"""The input of checks and steps: an event, its workspaces, and the values derived from it.

A value that several steps need is a cached property, so that no step depends on another.
"""

import os
from functools import cached_property
lazy from typing import Self

from stet.paths import LEDGER_PATH, find_workspace_root
from stet.policy.cache import compute_key, get_cached_value, is_first_occurrence, set_cached_value
from stet.policy.models import (
    CallOutcome,
    Conversation,
    OpaqueAction,
    ReadAction,
    ShellAction,
    ToolCall,
)
from stet.storage.database import remaining_lock_seconds
from stet.workspace import Workspace
lazy from stet.ledger.file import has_ledger
lazy from stet.ledger.matching import EntryMatch, LookupResult, query_ledger
lazy from stet.policy.edit_simulation import FilePreview, simulate_action
lazy from stet.shell.effects import is_read_only_line
lazy from stet.storage.turns import Reporter
lazy from stet.turns.models import RecordedChange
lazy from stet.turns.tool_calls import WrittenFile, end_shell_call

_LOCK_TIMEOUT_SECONDS = 2.0  # For all transactions of one event, while the agent waits.
# Substrings of the bash and PowerShell commands that change the working directory.
_CHANGE_DIRECTORY_KEYWORDS = ("cd", "pushd", "popd", "location")


class RequestContext:
    """The context of any event. A `with` block on it closes the databases that it opened.

    `workspace` is the conversation's. It reuses the database of `shared_workspace` if it has the
    same root, but never its settings, because each conversation has its own overrides.
    """

    def __init__(self, conversation: Conversation, shared_workspace: Workspace | None) -> None:
        self.conversation = conversation
        self._shared_workspace = shared_workspace
        self._workspaces_by_root: dict[str, Workspace] = {}
        self.workspace = self.get_workspace(find_workspace_root(conversation.directory))

    def __enter__(self) -> Self:
        self._lock_token = remaining_lock_seconds.set(_LOCK_TIMEOUT_SECONDS)
        return self

    def __exit__(self, *exception_info: object) -> None:
        remaining_lock_seconds.reset(self._lock_token)
        shared_database = self._shared_workspace.database if self._shared_workspace else None
        for workspace in self._workspaces_by_root.values():
            if workspace.database is not shared_database:
                workspace.close()

    @property
    def reporter(self) -> Reporter:
        if self.conversation.is_proxy:
            return Reporter.PROXY
        return Reporter.AGENT if self.conversation.reports_calls else Reporter.PROMPT_HOOK

    def get_workspace(self, root: str) -> Workspace:
        """Return the workspace at `root`. A call may write files outside the conversation's."""
        if root not in self._workspaces_by_root:
            workspace = Workspace(root, self.conversation.settings_overrides)
            if self._shared_workspace and self._shared_workspace.root == root:
                workspace.database = self._shared_workspace.database
            self._workspaces_by_root[root] = workspace
        return self._workspaces_by_root[root]

    def is_first_occurrence(self, *parts: object) -> bool:
        """Return True once per conversation for `parts`. A subagent counts as another."""
        conversation = self.conversation
        identity = conversation.session_id, conversation.agent_id
        return is_first_occurrence(self.workspace, *identity, *parts)

    def list_settings_problems(self) -> list[str]:
        """List the problems in the settings that this event has needed. Loads no others."""
        return [
            problem
            for workspace in self._workspaces_by_root.values()
            if "settings" in vars(workspace)
            for problem in workspace.settings.problems
        ]


class CallContext(RequestContext):
    """The context of an event that concerns a tool call."""

    def __init__(self, call: ToolCall, shared_workspace: Workspace | None) -> None:
        super().__init__(call.conversation, shared_workspace)
        self.call = call

    @cached_property
    def call_key(self) -> str:
        """The same before and after the call. Without a call id, it is derived from the action."""
        conversation, call = self.conversation, self.call
        return compute_key(
            conversation.session_id, conversation.interceptor, call.call_id or call.action
        )

    @cached_property
    def file_previews(self) -> list[FilePreview]:
        """The files that the action names, with their current and their predicted text."""
        if isinstance(action := self.call.action, ReadAction | ShellAction | OpaqueAction):
            return []
        return simulate_action(self.workspace.root, self.call.cwd, action)

    @cached_property
    def is_read_only(self) -> bool:
        action = self.call.action
        return isinstance(action, ShellAction) and is_read_only_line(action.command)

    @property
    def start_directory(self) -> str:
        """The working directory in which the call starts."""
        return self.call.cwd

    @cached_property
    def ledger_roots(self) -> list[str]:
        """Which of the workspace root and the call's directory have a ledger. Imports nothing."""
        directories = dict.fromkeys((self.workspace.root, self.call.cwd))
        return [
            os.path.realpath(directory)
            for directory in directories
            if os.path.exists(os.path.join(directory, LEDGER_PATH))
        ]

    @cached_property
    def dead_end_lookup(self) -> LookupResult | None:
        """The result for the call's command line, or None if there is no line or no ledger."""
        action = self.call.action
        if not isinstance(action, ShellAction) or not has_ledger(self.start_directory):
            return None
        shell = "powershell" if action.is_powershell else "bash"
        return query_ledger(self.start_directory, action.command, shell=shell, max_related_count=0)

    @property
    def dead_end_matches(self) -> list[EntryMatch]:
        """The ledger entries that the call's command line matches, with the blocking ones first."""
        return self.dead_end_lookup.matches if self.dead_end_lookup else []

    def save_start_directory(self) -> None:
        """After a command, some agents report the directory in which it ended."""
        if self._may_change_directory():
            set_cached_value(self.workspace, self.call_key, self.call.cwd)

    def _may_change_directory(self) -> bool:
        action = self.call.action
        command = action.command.lower() if isinstance(action, ShellAction) else ""
        return any(keyword in command for keyword in _CHANGE_DIRECTORY_KEYWORDS)


class OutcomeContext(CallContext):
    """The context of the event after a tool call."""

    def __init__(
        self, call: ToolCall, outcome: CallOutcome, shared_workspace: Workspace | None
    ) -> None:
        super().__init__(call, shared_workspace)
        self.outcome = outcome
        self.written_files: list[WrittenFile] = []  # Set when the end of a write is recorded.

    @cached_property
    def start_directory(self) -> str:
        if not self._may_change_directory():
            return self.call.cwd
        return get_cached_value(self.workspace, self.call_key) or self.call.cwd

    @property
    def next_directory(self) -> str | None:
        """The real path of the directory in which the next command runs, if that is known.

        Outside the conversation's directory, the agent may reset its working directory first.
        """
        cwd = os.path.realpath(self.call.cwd)
        return cwd if cwd == os.path.realpath(self.conversation.directory) else None

    @cached_property
    def recorded_changes(self) -> list[RecordedChange] | None:
        """What a shell or opaque call changed; None if it is read-only, and needs no snapshot.

        The first access takes the snapshot and attributes the changes to the turn.
        """
        if self.is_read_only:
            return None
        session_id, action = self.conversation.session_id, self.call.action
        paths = action.paths if isinstance(action, OpaqueAction) else None
        return end_shell_call(
            self.workspace, session_id, self.call_key, self.reporter, paths, self.call.started_at
        )
