"""The proxy between an ACP editor and its agent.

`agent_process` relays raw lines and `jsonrpc` parses them. `proxy` dispatches the messages that
stet intercepts to `prompts`, `tool_calls` and `forks`. These keep their state in a `ProxySession`
and write to the editor through `EditorClient`.
"""
