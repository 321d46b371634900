"""Diagnostics for open documents and for files on disk."""
