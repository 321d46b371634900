"""Errors that a caller can catch without loading the listing code."""

from stet.errors import StetError


class TreeTooLargeError(StetError):
    """The workspace is a home directory, or exceeds a size or time limit."""
