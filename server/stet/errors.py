"""Errors that every front end reports as a plain message."""


class StetError(Exception):
    """An operation failed. The message names the cause and is written for the user."""


class UsageError(StetError):
    """The request is invalid: exit status 2 in a terminal, InvalidParams over LSP."""
