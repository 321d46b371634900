"""Computes the findings of changed files, in the same way for every front end.

`file_check.check_file` analyzes two texts and applies the table in `filters`. `baseline` selects
the old text. `workspace_check` and `full_scan` run both over many files, through `batches`.
"""
