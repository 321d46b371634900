"""The model of git: the subcommands that discard work, save it, or list files."""
