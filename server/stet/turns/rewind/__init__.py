"""Reverting the file changes of turns, and undoing that."""
