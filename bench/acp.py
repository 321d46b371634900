"""The overhead of `stet acp`, relative to a direct connection of the same editor and agent."""

import sys
from contextlib import ExitStack
from functools import partial

from bench import acp_peers
from bench.acp_peers import MinimalEditor
from bench.harness import STET, Row, measure_medians, run
from bench.hooks import read_sample, select_sample_files

AGENT_COMMAND = [sys.executable, "-I", acp_peers.__file__]
COMMANDS = [STET, "acp", "--", *AGENT_COMMAND], AGENT_COMMAND


def run_benchmarks(inputs):
    root = inputs.create_checkout()
    with ExitStack() as editors:
        start_functions = (partial(start_editor, editors, command, root) for command in COMMANDS)
        proxied, direct = measure_medians(*start_functions, rounds=11)
    yield Row("`stet acp` adds to start-up, until a session is open", proxied - direct, target=100)

    with MinimalEditor(COMMANDS[0], root) as proxied, MinimalEditor(COMMANDS[1], root) as direct:

        def measure_overhead(message, repeat_count=1, rounds=21):
            send_functions = (
                partial(editor.send_request, "_send", message=message, repeat_count=repeat_count)
                for editor in (proxied, direct)
            )
            proxied_ms, direct_ms = measure_medians(*send_functions, rounds=rounds)
            return (proxied_ms - direct_ms) / repeat_count

        word_update = build_update("word ")
        yield Row(
            "`stet acp` adds to a streamed update", measure_overhead(word_update, 1000), target=0.2
        )
        round_trip_ms = measure_overhead(word_update, rounds=501)
        yield Row(
            "`stet acp` adds to a lone update, in its round trip", round_trip_ms / 3, target=0.2
        )
        yield Row(
            "`stet acp` adds to an update of 1 MB",
            measure_overhead(build_update("word " * 200_000)),
        )

        proxied.send_prompt("the first message saves every file")
        git_status = partial(run, ["git", "status"], root)
        turn_timings = measure_medians(partial(proxied.send_prompt, "go on"), git_status, rounds=11)
        yield Row("`stet acp` records a turn, in the large project", *turn_timings, "`git status`")
        for file in select_sample_files(root):
            text, line = read_sample(file)
            content = text.replace(line, f"{line}\nlimit = 10;")
            params = {"sessionId": "bench", "path": str(file), "content": content}
            write_request = {"id": 1, "method": "fs/write_text_file", "params": params}
            size = f"{len(text.splitlines()):,} lines"
            yield Row(f"`stet acp` adds to a clean write, {size}", measure_overhead(write_request))


def start_editor(editors, command, root):
    editors.enter_context(MinimalEditor(command, root))


def build_update(text):
    chunk = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    return {"method": "session/update", "params": {"sessionId": "bench", "update": chunk}}
