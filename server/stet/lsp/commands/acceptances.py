"""`stet.acceptance.list` and `stet.acceptance.revoke`."""

from stet.check import acceptances
from stet.errors import UsageError
from stet.lsp.commands.arguments import CommandArguments, NoArguments
from stet.lsp.commands.context import CommandContext


class RevokeArguments(CommandArguments, frozen=True):
    """Without `id`, all acceptances of the file are revoked."""

    uri: str
    id: int | None = None


async def list_acceptances(context: CommandContext, arguments: NoArguments) -> object:
    """List the acceptances, and subscribe the client to `stet/acceptancesChanged`."""
    context.diagnostics.acceptances.start_polling(context.workspace)
    listed = await context.session.run_in_thread(acceptances.list_acceptances, context.workspace)
    return {"acceptances": list(map(acceptances.serialize_acceptance, listed))}


async def revoke_acceptances(context: CommandContext, arguments: RevokeArguments) -> object:
    if (file := context.session.workspaces.locate_file(arguments.uri)) is None:
        raise UsageError("uri must name a file")
    revoked_count = await context.diagnostics.acceptances.revoke_acceptances(
        file.workspace, file.path, None if arguments.id is None else [arguments.id]
    )
    return {"revoked": revoked_count}
