"""The file history: every version that stet has seen can be listed and restored.

Snapshots, tool calls, the language server, restores and rewinds add versions. Who wrote a version
plays no part here: attribution only chooses what a plain rewind selects.
"""
