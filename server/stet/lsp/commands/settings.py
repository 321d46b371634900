"""The `stet.settings.check` command, for a client that has a settings form."""

from typing import Any

from stet.lsp.commands.arguments import CommandArguments
from stet.lsp.commands.context import CommandContext
from stet.settings import Settings


class CheckSettingsArguments(CommandArguments, frozen=True):
    settings: dict[str, Any]


def check_settings(context: CommandContext, arguments: CheckSettingsArguments) -> dict[str, str]:
    """Return the reason for each key of `settings` whose value is invalid."""
    reasons_by_key = {}
    for key, value in arguments.settings.items():
        settings = Settings()
        settings.apply_values({key: value}, "Invalid value")
        if settings.problems:
            reasons_by_key[key] = settings.problems[0]
    return reasons_by_key
