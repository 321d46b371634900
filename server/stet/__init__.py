"""Keeps coding agents from destroying work."""

__version__ = "0.1.0"
