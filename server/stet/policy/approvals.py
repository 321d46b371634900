"""Deduplicates decisions when a call passes two interceptors: a proxy and the agent's own hooks.

Interceptors describe one call differently, so an approval is stored under the call's effect keys,
which they all compute alike. The second interceptor finds the approval and lets the call pass.
"""

lazy from collections.abc import Sequence

from stet.policy.cache import compute_key, get_cached_value, set_cached_value
from stet.policy.models import Conversation, is_proxy_interceptor
from stet.storage.policy import (
    add_approvals,
    delete_effect_approvals,
    delete_session_approvals,
    get_approvals,
)
lazy from stet.policy.context import CallContext, RequestContext
lazy from stet.storage.database import Transaction

_APPROVAL_LIFETIME_SECONDS = 3600  # A call may wait this long for the user between interceptors.
_PROXY_ACTIVE_KEY = "proxy"


def check_prior_approval(
    transaction: Transaction, conversation: Conversation, effect_keys: Sequence[str]
) -> bool:
    """Return whether an earlier interceptor approved all of `effect_keys`.

    An approval by the current interceptor belongs to an earlier call, so its effect is reset.
    """
    session_key = compute_key(conversation.session_id)
    approved_count = 0
    for effect_key in effect_keys:
        approvals = get_approvals(transaction, effect_key, _APPROVAL_LIFETIME_SECONDS)
        if conversation.interceptor in approvals:
            delete_effect_approvals(transaction, [effect_key])
        # A proxy and the agent behind it may use different session ids for one conversation.
        elif any(
            is_proxy_interceptor(interceptor) != conversation.is_proxy
            or (conversation.is_proxy and approval_session_key == session_key)
            for interceptor, approval_session_key in approvals.items()
        ):
            approved_count += 1
    return 0 < approved_count == len(effect_keys)


def record_approval(
    transaction: Transaction, conversation: Conversation, effect_keys: Sequence[str]
) -> None:
    session_key = compute_key(conversation.session_id)
    add_approvals(transaction, effect_keys, conversation.interceptor, session_key)


def record_clean_call(context: CallContext) -> None:
    """Approve the files of a call without violations.

    The next interceptor may see a harmless edit as a full write, or have other settings.
    """
    if not context.file_previews or not _is_proxy_active(context):
        return
    effect_keys = [file.effect_key for file in context.file_previews]
    with context.workspace.database.open_transaction(write=True) as transaction:
        check_prior_approval(transaction, context.conversation, effect_keys)
        record_approval(transaction, context.conversation, effect_keys)


def revoke_approvals(context: RequestContext) -> None:
    """Delete this interceptor's approvals, so that the next interceptor decides again."""
    conversation = context.conversation
    with context.workspace.database.open_transaction(write=True) as transaction:
        session_key = compute_key(conversation.session_id)
        delete_session_approvals(transaction, session_key, conversation.interceptor)


def reset_approvals(context: RequestContext) -> None:
    """At a new prompt, none of the conversation's calls is between two interceptors."""
    with context.workspace.database.open_transaction(write=True) as transaction:
        delete_session_approvals(transaction, compute_key(context.conversation.session_id))
    if context.conversation.is_proxy:
        set_cached_value(context.workspace, _PROXY_ACTIVE_KEY, "")


def _is_proxy_active(context: RequestContext) -> bool:
    """Whether a proxy was recently used in this workspace. If not, nothing reads approvals."""
    return (
        context.conversation.is_proxy
        or get_cached_value(context.workspace, _PROXY_ACTIVE_KEY) is not None
    )
