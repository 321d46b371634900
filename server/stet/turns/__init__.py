"""Turns: the changes that an agent made between a message and its answer, and reverting them.

`snapshot` and `file_versions` record every observed change in a journal. `lifecycle` and
`tool_calls` record the intervals in which an agent was running. `attribution` assigns journal
entries to turns by those intervals, and `rewind` reverts the entries of a turn.
"""
