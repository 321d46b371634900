"""The `stet.turn.summary` command."""

from stet.lsp.commands.context import CommandContext
from stet.lsp.commands.turns import TurnSelectionArguments
from stet.policy.turn_report import build_turn_report


def summarize_turn(context: CommandContext, arguments: TurnSelectionArguments) -> object:
    return build_turn_report(context.workspace, arguments.turn, arguments.session).to_json()
