"""Errors of git subprocesses."""

from stet.errors import StetError


class GitError(StetError):
    """git is not installed, or exited with an error."""


class GitTimeoutError(StetError):
    """git did not exit within its timeout."""
