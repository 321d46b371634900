"""The state of one chat in the editor. This module performs no I/O."""

import time
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread

from stet.acp.jsonrpc import RpcMessage, RpcObject, coerce_string
from stet.policy.models import Conversation, ToolCall
from stet.storage.chat import ChatMessage

type ForkCursor = tuple[str, str]  # (agent session id, cursor id)

_NOTIFICATION_DELAY_SECONDS = 0.4  # How long an agent may run a call before announcing it.


@dataclass
class TerminalState:
    """A command in the editor's terminal. `advisory` is appended to its output when it exits."""

    call: ToolCall
    advisory: str
    exit_status: RpcObject | None = None


@dataclass(eq=False)
class ProxySession:
    """The editor's and the agent's session ids are equal until `/branch` switches to a fork."""

    editor_session_id: str
    agent_session_id: str
    directory: str
    open_params: RpcObject
    # The (method, params) that selected the mode, model and options. A fork replays them.
    config_requests: dict[str, tuple[str, RpcObject]] = field(default_factory=dict)

    running_prompt_count: int = 0
    is_cancelled: bool = False
    command_thread: Thread | None = None  # Runs the latest chat command.
    response_queues: list[SimpleQueue[RpcMessage | None]] = field(default_factory=list)

    answer_chunks: list[str] = field(default_factory=list)
    replayed_messages: list[ChatMessage] | None = None  # None except during `session/load`.

    # The first two are keyed by tool call id, and the third by terminal id. The list of permitted
    # calls is empty if the permission was rejected.
    active_tool_calls: dict[str, RpcObject] = field(default_factory=dict)
    permitted_calls: dict[str, list[ToolCall]] = field(default_factory=dict)
    terminals: dict[str, TerminalState] = field(default_factory=dict)
    call_start_times: dict[str, float] = field(default_factory=dict)
    earliest_call_start: float = 0
    busy_until: float = 0  # When the proxy last finished checking a call's result.
    uses_terminals: bool = False
    announces_reads: bool = False  # The agent has sent a tool call of the kind "read".
    # A rejected permission carries no reason, so the model reads that only with the next prompt.
    unexplained_attempt_ids: set[str] = field(default_factory=set)

    last_item_id: object = None  # The id of the agent's latest message or tool call.
    turn_end_cursors: list[ForkCursor] = field(default_factory=list)
    turn_start_cursors: list[ForkCursor] | None = None
    prompt_has_transcript: bool = False  # The running prompt contains the earlier turns as text.

    @classmethod
    def from_params(cls, session_id: str, params: RpcObject) -> ProxySession:
        """Create a session from the `params` of the request that opens it."""
        open_params = {
            key: value for key, value in params.items() if key not in ("sessionId", "cursorId")
        }
        return cls(session_id, session_id, params["cwd"], open_params)

    def build_conversation(self, interceptor: str = "acp") -> Conversation:
        return Conversation(interceptor, self.agent_session_id, self.directory, can_ask=True)

    def record_config_request(self, method: str, params: RpcObject) -> None:
        key = f"{method} {params.get('configId')}"
        self.config_requests.pop(key, None)  # Reinsert, so that the replay order is chronological.
        self.config_requests[key] = method, params

    def record_call_start(self, tool_call_id: str) -> None:
        """Record the earliest time at which a call that was just announced may have started."""
        started_at = time.time() - _NOTIFICATION_DELAY_SECONDS
        # Otherwise the notification may have waited while the proxy was busy.
        if started_at > self.busy_until:
            self.earliest_call_start = started_at
        self.call_start_times.setdefault(tool_call_id, self.earliest_call_start)

    def record_mode(self, mode_state: RpcObject) -> None:
        """Record a mode that the agent selected itself, for example to start planning."""
        if mode_id := coerce_string(mode_state.get("currentModeId")):
            self.record_config_request("session/set_mode", {"modeId": mode_id})
