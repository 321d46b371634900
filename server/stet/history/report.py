"""The text output of `stet history` and `/history`."""

import time
lazy from collections.abc import Sequence
lazy from dataclasses import replace

from stet.text import encode_text, sanitize_for_display
lazy from stet.history.losses import Loss
lazy from stet.history.restoring import plan_version
lazy from stet.history.versions import Version
lazy from stet.turns.patches import format_patch
lazy from stet.workspace import Workspace


def format_versions(path: str, versions: Sequence[Version]) -> str:
    if not versions:
        return f"stet has seen no version of {sanitize_for_display(path)}."
    lines = [f"{'ID':12}{'TIME':21}{'SOURCE':10}{'TURN':>5}{'BYTES':>10}"]
    lines += (
        f"{version.id:12}{_format_local_time(version.time_ns / 10**9):21}{version.source:10}"
        f"{version.turn_number or '-':>5}{version.size:>10}"
        for version in versions
    )
    return "\n".join(lines)


def format_version_diff(workspace: Workspace, absolute_path: str, version_id: str) -> bytes:
    """Return the patch from a version to the present file. It is empty if they are equal."""
    change = plan_version(workspace, absolute_path, version_id)
    if change.old_content == change.new_content:
        return b""
    inverse_change = replace(
        change,
        old_content=change.new_content,
        new_content=change.old_content,
        old_mode=change.new_mode,
        new_mode=change.old_mode,
    )
    return encode_text(format_patch(inverse_change))


def format_losses(losses: Sequence[Loss], directory: str) -> str:
    """The commands in the result are to be run in `directory`."""
    lines = []
    for loss in losses:
        path = sanitize_for_display(loss.path)
        lines.append(f"{_format_local_time(loss.time)}  {loss.kind:10}{path}  ({loss.extent})")
        lines.append(f"    {loss.format_command(directory)}")
    return "\n".join(lines) or "No file was deleted, and no uncommitted text discarded, recently."


def _format_local_time(unix_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(unix_time))
