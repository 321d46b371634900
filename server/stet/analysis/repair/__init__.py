"""Determines the old lines that each placeholder replaced, and the edits that restore them."""
