"""Listing the files of a workspace, and reading their ignore rules and creation times."""
