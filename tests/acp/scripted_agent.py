"""An ACP agent that executes the JSON list of steps after `do:` in each prompt.

It appends a record to LOG_PATH for each prompt, with the session's history, and for each response
from the editor.

    python scripted_agent.py LOG_PATH [cursors] [failing-fork] [failing-new] [hanging-new]
"""

import json
import os
import subprocess
import sys
from pathlib import Path

LOG_PATH, *FLAGS = sys.argv[1:]
PERMISSION_OPTIONS = [
    {"optionId": name, "name": name, "kind": kind}
    for name, kind in (("yes", "allow_once"), ("never", "reject_always"), ("no", "reject_once"))
]
history_by_session = {}
directory_by_session = {}
history_by_cursor = {}
client_session_capabilities = {}


def write_log(**record):
    with open(LOG_PATH, "a") as log_file:
        print(json.dumps(record), file=log_file)


def send_message(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def send_update(session_id, kind, /, **fields):
    params = {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}
    send_message(method="session/update", params=params)


def send_request(session_id, method, **params):
    send_message(id=0, method=method, params={"sessionId": session_id, **params})
    response = next(message for message in map(json.loads, sys.stdin) if "method" not in message)
    write_log(method=method, response=response)
    return response.get("result")


def open_session(params, history):
    session_id = f"session-{os.urandom(4).hex()}"
    history_by_session[session_id] = list(history)
    directory_by_session[session_id] = Path(params["cwd"])
    commands = [{"name": "restore", "description": "the agent's own"}]
    send_update(session_id, "available_commands_update", availableCommands=commands)
    return {"sessionId": session_id}


def request_permission(session_id, **fields):
    tool_call = {"toolCallId": "permission", **fields}
    result = send_request(
        session_id, "session/request_permission", toolCall=tool_call, options=PERMISSION_OPTIONS
    )
    return result["outcome"].get("optionId") == "yes"


def run_step(session_id, step_kind, argument, text=None):
    path = directory_by_session[session_id] / argument
    match step_kind:
        case "shell":  # Sends no notification.
            subprocess.run(argument, shell=True, cwd=directory_by_session[session_id], check=True)
        case "notify":  # `text` has the fields of the tool call `argument`.
            send_update(session_id, "tool_call", toolCallId=argument, title="Tool", **text)
        case "synchronize":  # The response proves that the proxy has handled all earlier lines.
            send_request(session_id, "fs/read_text_file", path=str(path))
        case "reply":
            content = {"type": "text", "text": argument.upper()}
            send_update(session_id, "agent_message_chunk", content=content)
        case "mode":
            send_update(session_id, "current_mode_update", currentModeId=argument)
        case "write":
            send_request(session_id, "fs/write_text_file", path=str(path), content=text)
        case "replace":
            send_update(
                session_id,
                "tool_call",
                toolCallId="replace",
                title="Edit",
                locations=[{"path": str(path)}],
                rawInput={"old_string": "a fragment"},
            )
            run_step(session_id, "write", argument, text)
            send_update(session_id, "tool_call_update", toolCallId="replace", status="completed")
        case "propose":
            diff = {"type": "diff", "path": str(path), "oldText": path.read_text(), "newText": text}
            if request_permission(session_id, content=[diff]):
                run_step(session_id, "write", argument, text)
        case "propose-and-fail":
            diff = {"type": "diff", "path": str(path), "newText": text}
            request_permission(session_id, content=[diff])
            send_update(session_id, "tool_call_update", toolCallId="permission", status="failed")
        case "propose-run":
            if request_permission(session_id, kind="execute", rawInput={"command": argument}):
                run_step(session_id, "run", argument)
        case "run":
            params = {"command": "sh", "args": ["-c", argument]}
            if terminal := send_request(session_id, "terminal/create", **params):
                for method in ("wait_for_exit", "output", "release"):
                    send_request(session_id, f"terminal/{method}", **terminal)
        case "hang":
            path.write_text(f"{os.getpid()} {os.getppid()}")
            sys.stdin.read()
        case "disk":
            send_update(
                session_id, "tool_call", toolCallId="disk", title="Write", status="in_progress"
            )
            path.write_text(text)
            send_update(session_id, "tool_call_update", toolCallId="disk", status="completed")


def handle_prompt(params):
    session_id = params["sessionId"]
    history = history_by_session[session_id]
    if "cursors" in FLAGS and "cursors" in client_session_capabilities:
        cursor_id = f"cursor-{len(history)}"
        history_by_cursor[session_id, cursor_id] = list(history)
        send_update(
            session_id,
            "cursor_update",
            cursorId=cursor_id,
            anchor={"type": "user_message", "messageId": cursor_id, "position": "before"},
            capabilities={"fork": {}},
        )
    history.append(params["prompt"])
    write_log(session=session_id, history=history)
    text = [block["text"] for block in params["prompt"] if block["type"] == "text"][-1]
    for step in json.loads(text.partition("do:")[2] or "[]"):
        run_step(session_id, *step)
    return {"stopReason": "end_turn"}


def handle_request(method, params):
    """Return the result, or None for an error response."""
    if method == "initialize":
        client_session_capabilities.update(params["clientCapabilities"].get("session", {}))
        capabilities = {"fork": {}} if "cursors" in FLAGS else {}
        return {"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": capabilities}}
    if method == "session/new" and not (history_by_session and "failing-new" in FLAGS):
        return open_session(params, [])
    if method == "session/fork" and "failing-fork" not in FLAGS:
        return open_session(params, history_by_cursor[params["sessionId"], params["cursorId"]])
    if method == "session/load":
        session_id = params["sessionId"]
        directory_by_session[session_id] = Path(params["cwd"])
        default_history = [[{"type": "text", "text": "an old prompt"}]]
        for blocks in history_by_session.setdefault(session_id, default_history):
            send_update(session_id, "user_message_chunk", content=blocks[-1])
            run_step(session_id, "reply", "an old answer")
        return {}
    if method == "session/set_mode":
        write_log(method=method, mode=params)
        return {}
    if method == "session/prompt" and params["prompt"][-1].get("text") != "overload":
        return handle_prompt(params)
    return None


for message in map(json.loads, sys.stdin):
    if message.get("method") == "session/new" and history_by_session and "hanging-new" in FLAGS:
        write_log(hanging=True)
    elif "id" in message:
        result = handle_request(message["method"], message["params"])
        error = {"code": -32601, "message": "scripted error"}
        send_message(
            id=message["id"], **({"error": error} if result is None else {"result": result})
        )
