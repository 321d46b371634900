"""One server under CPU contention: its memory, and rewinds of files with only sequential edits."""

import itertools
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import psutil

from bench.harness import Row, run
from bench.server import STDLIB, BenchmarkClient, commit_all

_DURATION_SECONDS = 210
_FILE_COUNT = 40
_OPEN_FILE_COUNT = 10
_WARM_UP_TURN_COUNT = 10
_CONVERSATION = {"session": "soak"}


def run_benchmarks(inputs):
    root = inputs.create_directory()
    sources = [path for path in sorted(STDLIB.glob("[a-z]*.py")) if path.stat().st_size < 80_000]
    paths = [source.copy_into(root).name for source in sources[:_FILE_COUNT]]
    run(["git", "init", "-q"], root)
    commit_all(root, "sources")
    rng = random.Random(0)
    megabytes, rewind_results = [], []
    with saturate_cores(), BenchmarkClient(root) as client:
        agent = EditingAgent(client, paths, rng)
        deadline = time.monotonic() + _DURATION_SECONDS
        while time.monotonic() < deadline:
            old_files = agent.read_files()
            agent.run_turn()
            if rng.random() < 0.5:
                report = client.execute_command("stet.rewind")
                rewind_results.append(not report["skipped"] and agent.read_files() == old_files)
                if not rewind_results[-1]:
                    print(f"turn {len(megabytes) + 1}: {report}", file=sys.stderr)
                agent.reload_documents()
            megabytes.append(client.read_resource_usage().megabytes)
            client.received.clear()
    name = f"Soak, {len(megabytes)} turns"
    warm_megabytes = max(megabytes[:_WARM_UP_TURN_COUNT])
    yield Row(f"{name}: peak memory", max(megabytes), warm_megabytes, "after warm-up", 1.5, "MB")
    failure_count = rewind_results.count(False)
    yield Row(f"{name}: inexact rewinds", failure_count, None, "", 0, f"of {len(rewind_results)}")


@contextmanager
def saturate_cores():
    """Run a busy loop on each core that the machine's load leaves idle."""
    command = [sys.executable, "-c", "while True: pass"]
    with ExitStack() as stack:
        for _ in range(os.process_cpu_count() - int(psutil.getloadavg()[0])):
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


class EditingAgent:
    """Edits files through the gate commands, while an editor reloads those that it has open."""

    def __init__(self, client, paths, rng):
        self._client = client
        self._paths = paths
        self._rng = rng
        self._call_numbers = itertools.count()
        self._open_texts = dict.fromkeys(paths[:_OPEN_FILE_COUNT])
        for path in self._open_texts:
            client.open_document(path)

    def read_files(self):
        return {path: (self._client.root / path).read_bytes() for path in self._paths}

    def reload_documents(self):
        for path, old_text in self._open_texts.items():
            if (text := (self._client.root / path).read_text("utf-8")) != old_text:
                self._open_texts[path] = text
                self._client.change_document(path, text)

    def run_turn(self):
        self._send_event("prompt", text=f"turn {next(self._call_numbers)}")
        paths = self._rng.sample(self._paths, 3)
        for _ in range(self._rng.randint(2, 10)):
            self._edit_file(self._rng.choice(paths))
        self._send_event("stop")

    def _edit_file(self, path):
        file, number = self._client.root / path, next(self._call_numbers)
        line = f"VALUE_{number} = {number}\n"
        text = file.read_text("utf-8") + line
        action = self._rng.choice(
            [
                {"kind": "write", "path": path, "content": text},
                {"kind": "insert", "path": path, "afterLine": text.count("\n") - 1, "text": line},
                {"kind": "shell", "command": f"echo '{line.strip()}' >> {path}"},
            ]
        )
        call = {"action": action, "id": str(number)}
        if (response := self._send_event("before", **call))["decision"] != "pass":
            raise RuntimeError(f"the gate stopped an appended line in {path}: {response}")
        file.write_text(text, "utf-8")
        if self._rng.random() < 0.5:
            self.reload_documents()
        self._send_event("after", **call, exitCode=0)
        self.reload_documents()

    def _send_event(self, name, **arguments):
        return self._client.execute_command(
            f"stet.gate.{name}", conversation=_CONVERSATION, **arguments
        )
