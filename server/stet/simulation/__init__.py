"""Predicts what a command line deletes or overwrites, without running any part of it.

`interpreter` evaluates the syntax tree on a copy-on-write view of the file system. `programs/`
models the programs that matter. `prediction` lists what is held nowhere at the end.
"""
