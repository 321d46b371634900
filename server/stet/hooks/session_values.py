"""What an adapter carries from one event of a session to a later one."""

from stet.policy.cache import compute_key, get_cached_value, set_cached_value
from stet.policy.handlers import handle_prompt
from stet.policy.models import Conversation, Decision
from stet.workspace import find_workspace


def defer_prompt(conversation: Conversation, prompt: str) -> None:
    """Begin no turn for `prompt` until `begin_deferred_turn`, because no call may follow it."""
    _set_value(conversation.directory, "prompt", conversation.session_id, f"\n{prompt}")


def begin_deferred_turn(conversation: Conversation) -> Decision:
    """Call before each tool call. Does nothing unless a prompt is pending."""
    if not (value := _get_value(conversation.directory, "prompt", conversation.session_id)):
        return Decision()
    _set_value(conversation.directory, "prompt", conversation.session_id, "")
    return handle_prompt(conversation, value.removeprefix("\n"))


def record_subagent(directory: str, agent_id: str, root_session_id: str) -> None:
    _set_value(directory, "root session", agent_id, root_session_id)


def get_root_session_id(directory: str, session_id: str) -> str:
    """Return the user's session, if `session_id` is that of a subagent at any depth."""
    return _get_value(directory, "root session", session_id) or session_id


def _get_value(directory: str, name: str, session_id: str) -> str | None:
    with find_workspace(directory) as workspace:
        return get_cached_value(workspace, compute_key(name, session_id))


def _set_value(directory: str, name: str, session_id: str, value: str) -> None:
    with find_workspace(directory) as workspace:
        set_cached_value(workspace, compute_key(name, session_id), value)
