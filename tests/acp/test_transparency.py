import json
import os
import random
import signal
import subprocess
import sys
import threading
from itertools import takewhile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import STET

ECHO_SCRIPT = (
    "import sys\nfor line in sys.stdin.buffer: sys.stdout.buffer.write(line); sys.stdout.flush()"
)
requires_signals = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


def start_proxy(agent_script, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [STET, "acp", "--", sys.executable, "-c", agent_script], **pipes, **options
    )


def encode_line(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def run_echo_agent(input_bytes, unterminated_line=b"", **options):
    """Return (stdout, stderr). stdin stays open, because its EOF starts the exit timeout."""
    sentinel_line = encode_line(method="_last")
    with start_proxy(ECHO_SCRIPT, **options) as process:

        def write_input():
            process.stdin.write(input_bytes + sentinel_line + unterminated_line)
            process.stdin.flush()

        (writer := threading.Thread(target=write_input)).start()
        output = b"".join(takewhile(sentinel_line.__ne__, process.stdout))
        writer.join()
        remaining_output, errors = process.communicate()
    return output + remaining_output, errors


@pytest.fixture(scope="module")
def echo_proxy():
    """A proxied agent that echoes its input, so each line crosses the proxy in both directions."""
    with start_proxy(ECHO_SCRIPT) as process:
        yield process


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
methods = st.sampled_from(["_vendor/x", "session/update", "session/cancel", "fs/read_text_file"])
messages = st.fixed_dictionaries(
    {"jsonrpc": st.just("2.0")},
    optional={
        "id": json_values,
        "method": methods | json_values,
        "params": json_values,
        "result": json_values,
    },
)
dump_options = st.fixed_dictionaries(
    {"ensure_ascii": st.booleans(), "separators": st.sampled_from([(",", ":"), (" ,\t", " : ")])}
)
lines = (
    st.builds(
        lambda message, options: json.dumps(message, **options).encode(), messages, dump_options
    )
    | st.binary()
)


@settings(max_examples=100)
@given(st.lists(st.tuples(lines, st.sampled_from([b"\n", b"\r\n"])), max_size=4))
def test_proxy_forwards_unrelated_lines_unchanged_and_in_order(echo_proxy, traffic):
    sent_data = b"".join(map(b"".join, traffic))
    echo_proxy.stdin.write(sent_data)
    echo_proxy.stdin.flush()
    assert echo_proxy.stdout.read(len(sent_data)) == sent_data


def test_proxy_forwards_large_nested_and_unterminated_lines():
    sent_data = (
        encode_line(method="_big", params="x" * 20_000_000) * 2 + b"[" * 100_000 + b"\n\xff\n"
    )
    assert run_echo_agent(sent_data, b'{"id":') == (sent_data + b'{"id":', b"")


def test_proxy_forwards_malformed_messages_without_side_effects(plain_project):
    diff = {"type": "diff", "path": "a.txt", "oldText": "a", "newText": "b"}
    tool_call = {
        "toolCallId": "t",
        "status": "completed",
        "content": [diff],
        "rawInput": {"command": ["ls"], "cwd": "."},
    }
    cursor = {"cursorId": "c", "anchor": {"type": "user_message", "position": "before"}}
    samples = {
        "initialize": [{"protocolVersion": 1, "clientCapabilities": {"session": {}}}],
        "session/prompt": [{"prompt": [{"type": "text", "text": "hello"}]}],
        "session/update": [
            {"update": {"sessionUpdate": "tool_call", **tool_call}},
            {"update": {"sessionUpdate": "cursor_update", **cursor}},
            {
                "update": {
                    "sessionUpdate": "available_commands_update",
                    "availableCommands": [{"name": "a"}],
                }
            },
        ],
        "session/request_permission": [
            {"toolCall": tool_call, "options": [{"kind": "reject_once"}]}
        ],
        "fs/write_text_file": [{"path": "a.txt", "content": "b"}],
        "terminal/create": [{"command": "ls", "args": ["-l"], "cwd": "."}],
        "terminal/output": [{"terminalId": "t"}],
    }
    rng = random.Random(7)

    def mutate_value(value):
        if rng.random() < 0.15:
            return rng.choice([None, 7, True, "", "\0\ud800", [], [None], {}, {"type": []}])
        if isinstance(value, dict):
            return {key: mutate_value(item) for key, item in value.items()}
        return list(map(mutate_value, value)) if isinstance(value, list) else value

    sent_data = [
        encode_line(
            id=0, method="session/resume", params={"sessionId": "s", "cwd": str(plain_project.root)}
        )
    ]
    for request_id, method in enumerate(rng.choices(list(samples), k=200), 1):
        params = mutate_value({"sessionId": "s", **rng.choice(samples[method])})
        id_field = {} if method == "session/update" else {"id": request_id}
        sent_data.append(encode_line(**id_field, method=method, params=params))
    output, errors = run_echo_agent(b"".join(sent_data), cwd=plain_project.root)
    forwarded_ids, expected = (
        [message["id"] for message in map(json.loads, side_lines) if "id" in message]
        for side_lines in (output.splitlines(), sent_data)
    )
    assert forwarded_ids == expected
    assert all(b"not a valid path" in error for error in errors.splitlines())
    assert list(plain_project.root.iterdir()) == []


def test_agent_exit_forwards_error_stderr_and_status():
    with start_proxy(
        "import sys; input(); sys.stderr.write('fatal error'); sys.exit(7)"
    ) as process:
        process.stdin.write(encode_line(id="a", method="authenticate"))
        process.stdin.flush()
        response = json.loads(process.stdout.read())
        assert (response["id"], process.stderr.read(), process.wait()) == ("a", b"fatal error", 7)
        assert "ended" in response["error"]["message"]


@requires_signals
def test_agent_killed_by_signal_kills_proxy_with_same_signal():
    with start_proxy("import os; os.kill(os.getpid(), 15)") as process:
        assert process.wait() == -15


@requires_signals
@pytest.mark.parametrize("signal_number", [None, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_editor_exit_terminates_all_agent_processes(signal_number):
    sigterm_ignoring_script = (
        "import os, signal, time; signal.signal(15, signal.SIG_IGN); os.fork()\n"
        "os.write(1, b'up\\n'); time.sleep(60); os.write(2, b'still here')"
    )
    with start_proxy(sigterm_ignoring_script) as process:
        assert process.stdout.read(6) == b"up\nup\n"
        os.kill(process.pid, signal_number) if signal_number else process.stdin.close()
        assert process.stderr.read() == b""  # EOF means that every process has exited.


def test_cli_missing_agent_reports_error(plain_project):
    for arguments, expected in ((["--", "./absent"], "cannot start ./absent"), ([], "usage")):
        result = plain_project.run_stet("acp", *arguments)
        assert result.returncode == 2 and expected in result.stderr
