"""Detects what other processes write to a workspace's store."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from stet.errors import StetError
from stet.workspace import Workspace

_POLL_INTERVAL_SECONDS = 0.5


async def poll_store(workspace: Workspace, handle_write: Callable[[], Awaitable[None]]) -> None:
    """Call `handle_write` once, then after each write. An idle iteration costs two `stat` calls."""
    last_signature = None
    while True:
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)
        signature = workspace.database.get_write_signature()
        if signature != last_signature:
            last_signature = signature
            with suppress(StetError):
                await handle_write()
