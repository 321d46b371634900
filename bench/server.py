"""The language server, compared with a bare pygls server."""

import os
import statistics
import sys
import sysconfig
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from bench.harness import Row, measure_milliseconds, run
from tests.lsp.client import Client
from tests.lsp.samples import DAMAGED, ORIGINAL, PLACEHOLDER_COMMENT, build_module

BARE_SERVER_COMMAND = [sys.executable, str(Path(__file__).with_name("bare_server.py"))]
STDLIB = Path(sysconfig.get_path("stdlib"))
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]


class ResourceUsage(NamedTuple):
    megabytes: float
    cpu_milliseconds: float


class BenchmarkClient(Client):
    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.stop()

    def run_until_published(self, send_notification, path, *arguments):
        """Call `send_notification(path, *arguments)`, and wait for the next diagnostics."""
        published = self._published.setdefault(self.get_uri(path), [])
        previous_count = len(published)
        send_notification(path, *arguments)
        self.wait_until(lambda: len(published) > previous_count)

    def read_resource_usage(self):
        """Return the total of the server and its parser process."""
        server = psutil.Process(self.process.pid)
        byte_count = cpu_seconds = 0
        for process in (server, *server.children()):
            with suppress(psutil.NoSuchProcess):  # A git command has ended.
                byte_count += process.memory_info().rss
                cpu_seconds += sum(process.cpu_times()[:2])
        return ResourceUsage(byte_count / 2**20, cpu_seconds * 1000)


def run_benchmarks(inputs):
    large_root = inputs.create_checkout()
    small_root = inputs.create_directory()
    run(["git", "init", "-q"], small_root)
    typical_text = (STDLIB / "shutil.py").read_text(encoding="utf-8")
    yield from measure_startup("one file", small_root, typical_text)
    yield from measure_startup("10,000 lines", small_root, build_source(10_000))
    yield from measure_startup("large project", large_root, typical_text)
    for line_count in (10_000, 100_000):
        yield from measure_keystrokes(inputs.create_directory(), line_count)
    yield from measure_quick_fixes(inputs.create_directory())
    yield from measure_disk_changes(large_root)
    if sys.platform == "linux":
        yield from measure_scaling(inputs)
        yield from measure_long_session(large_root)


def build_source(line_count):
    """Concatenate modules of the standard library, up to about `line_count` lines."""
    text = ""
    for path in sorted(STDLIB.glob("[a-z]*.py")):
        if text.count("\n") >= line_count:
            break
        text += path.read_text(encoding="utf-8")
    return text


def insert_placeholder(text):
    """Replace the first function after the middle of `text` with a placeholder."""
    start = text.index("\ndef ", len(text) // 2) + 1
    end = text.index("\n\n\n", start) + 1
    return f"{text[:start]}# ... existing code ...\n{text[end:]}"


def commit_all(root, message):
    run([*GIT, "add", "-A"], root)
    run([*GIT, "commit", "-qm", message], root)


def measure_startup(label, root, original_text):
    """The editor opens a file that is damaged on disk."""
    (root / "sample.py").write_text(original_text, encoding="utf-8")
    commit_all(root, "sample")
    (root / "sample.py").write_text(insert_placeholder(original_text), encoding="utf-8")

    def time_first_diagnostic(command, *codes):
        start_time = time.perf_counter()
        with BenchmarkClient(root, command=command) as client:
            client.open_document("sample.py")
            client.wait_for_diagnostics("sample.py", *codes)
            return (time.perf_counter() - start_time) * 1000

    timings = [
        (time_first_diagnostic(None, "placeholder"), time_first_diagnostic(BARE_SERVER_COMMAND))
        for _ in range(11)
    ]
    stet_time, bare_time = map(statistics.median, zip(*timings, strict=True))
    yield Row(f"LSP: start to first diagnostic, {label}", stet_time, bare_time, "bare pygls", 1.3)


def measure_keystrokes(root, line_count):
    """Type newlines above the finding as soon as it appears, while the watcher still starts."""
    original_text = build_source(line_count)
    (root / "big.py").write_text(original_text, encoding="utf-8")
    run(["git", "init", "-q"], root)
    commit_all(root, "big")
    (root / "big.py").write_text(insert_placeholder(original_text), encoding="utf-8")

    def measure_p95(command, *codes):
        with BenchmarkClient(root, command=command) as client:
            client.open_document("big.py")
            client.wait_for_diagnostics("big.py", *codes)
            arguments = client.change_document, "big.py", "\n", (100, 0)
            type_newline = partial(client.run_until_published, *arguments)
            timings = [measure_milliseconds(type_newline) for _ in range(100)]
        return statistics.quantiles(timings, n=20)[-1]

    timings = [
        (measure_p95(None, "placeholder"), measure_p95(BARE_SERVER_COMMAND)) for _ in range(5)
    ]
    stet_time, bare_time = map(statistics.median, zip(*timings, strict=True))
    name = f"LSP: keystroke p95, first 100 newlines, {line_count:,} lines with a finding"
    yield Row(name, stet_time, bare_time, "bare pygls", 2)


def measure_quick_fixes(root):
    """The file has a placeholder, and a second loss that no finding covers."""
    original_text = build_source(10_000)
    head, _, tail = insert_placeholder(original_text).partition(PLACEHOLDER_COMMENT)
    head = insert_placeholder(head).replace(PLACEHOLDER_COMMENT, "")
    damaged_text = head + PLACEHOLDER_COMMENT + tail
    line_index = head.count("\n")
    with BenchmarkClient(root) as client:
        client.open_document("big.py", original_text)
        client.change_document("big.py", damaged_text)
        client.wait_until(lambda: any(client.list_published("big.py")))
        timings = [
            measure_milliseconds(lambda: client.list_code_actions("big.py", line_index))
            for _ in range(5)
        ]
    yield Row("LSP: quick fixes, 10,000 lines with two losses", statistics.median(timings))


def measure_disk_changes(root):
    run(["git", "checkout", "-q", "--", "."], root)
    tracked_paths = os.fsdecode(run(["git", "ls-files", "-z"], root)).split("\0")[:-1]
    paths = [path for path in tracked_paths if not (root / path).is_symlink()][:5000]
    run(["git", "switch", "-qc", "bench-other"], root)
    for path in paths:
        if (root / path).is_file() and not os.path.basename(path).startswith(".git"):
            (root / path).write_text(f"// {path}\n// ... existing code ...\n", encoding="utf-8")
    commit_all(root, "replace many files")
    run(["git", "switch", "-q", "-"], root)
    original_text = (root / "sample.py").read_text(encoding="utf-8")
    with BenchmarkClient(root) as client:
        client.wait_for_watcher()

        def overwrite_file():
            (root / "sample.py").write_text(insert_placeholder(original_text), encoding="utf-8")
            client.wait_for_diagnostics("sample.py", "placeholder")

        yield Row(
            "LSP: unopened file overwritten, to its diagnostic",
            measure_milliseconds(overwrite_file),
        )
        run(["git", "checkout", "-q", "--", "."], root)
        client.wait_for_diagnostics("sample.py")
        start_index = len(client.received)
        run(["git", "switch", "-q", "bench-other"], root)
        latencies = []
        for _ in range(100):
            latencies.append(measure_milliseconds(lambda: client.list_code_actions("sample.py", 0)))
            time.sleep(0.05)
        client.wait_for_watcher()
        false_positives = [
            message
            for message in client.received[start_index:]
            if message.get("params", {}).get("diagnostics") and "canary" not in str(message)
        ]
    run(["git", "switch", "-q", "-"], root)
    name = f"LSP: branch switch of {len(paths):,} files"
    yield Row(f"{name}, slowest response", max(latencies))
    yield Row(f"{name}, diagnostics", len(false_positives), target=0, unit="files")


def measure_scaling(inputs):
    """Compare the CPU time and the memory at a typical input size and at ten times that size."""

    def measure_usage(files, new_text):
        root = inputs.create_directory()
        run(["git", "init", "-q"], root)
        for path, text in files.items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text, encoding="utf-8")
        commit_all(root, "files")
        with BenchmarkClient(root) as client:
            client.wait_for_watcher()
            (root / "a.py").write_text(new_text, encoding="utf-8")
            client.wait_until(lambda: any(client.list_published("a.py")))
            diagnostic = client.list_published("a.py")[-1][0]
            client.list_code_actions("a.py", diagnostic["range"]["start"]["line"])
            return client.read_resource_usage()

    def measure_long_file(line_count):
        text = build_source(line_count)
        return measure_usage({"a.py": text}, insert_placeholder(text))

    def measure_placeholders(placeholder_count):
        names = [f"step_{index}" for index in range(2 * placeholder_count)]
        kept_names = [name if index % 2 else ... for index, name in enumerate(names)]
        return measure_usage({"a.py": build_module(*names)}, build_module(*kept_names))

    def measure_workspace(file_count):
        files = {f"part_{index // 20}/{index}.py": f"x = {index}\n" for index in range(file_count)}
        return measure_usage(files | {"a.py": ORIGINAL}, DAMAGED)

    for unit, measure_size, typical_size in (
        ("lines", measure_long_file, 5000),
        ("placeholders", measure_placeholders, 100),
        ("files", measure_workspace, 2000),
    ):
        small, large = measure_size(typical_size), measure_size(10 * typical_size)
        name = f"LSP: start, finding and fix, {10 * typical_size:,} {unit}"
        baseline_name = f"for {typical_size:,}"
        yield Row(f"{name}, CPU", large.cpu_milliseconds, small.cpu_milliseconds, baseline_name, 10)
        yield Row(f"{name}, memory", large.megabytes, small.megabytes, baseline_name, 10, "MB")


def measure_long_session(root):
    texts = [
        path.read_text("utf-8", "replace")
        for path in sorted(STDLIB.rglob("*.py"))
        if "site-packages" not in path.parts and 10_000 < path.stat().st_size < 80_000
    ]
    paths = [f"open_{index}.py" for index in range(200)]
    for path, text in zip(paths, texts, strict=False):
        (root / path).write_text(text, encoding="utf-8")
    commit_all(root, "files to open")
    with BenchmarkClient(root) as client:
        for path in paths:
            client.open_document(path)
        for path in paths[::10]:
            client.change_document(path, "# ... existing code ...\n", (30, 0), (60, 0))

        def run_edits(edit_count):
            for index in range(edit_count // 2):
                path = paths[index // 50 % len(paths)]
                text, end = ("x", (0, 1)) if index % 10 else ("a = 1\nb = 2\n", (2, 0))
                client.change_document(path, text, (0, 0))
                client.change_document(path, "", (0, 0), end)
                if index % 50 == 49:
                    client.get_diagnostic_codes(path)
                    client.received.clear()
            time.sleep(3)
            return client.read_resource_usage()

        warm_usage, final_usage = run_edits(20_000), run_edits(100_000)
        time.sleep(10)
        idle_time = client.read_resource_usage().cpu_milliseconds - final_usage.cpu_milliseconds
    yield Row("LSP: memory, 200 open files", final_usage.megabytes, target=150, unit="MB")
    growth = final_usage.megabytes - warm_usage.megabytes
    yield Row("LSP: memory growth over 100,000 edits", growth, unit="MB")
    yield Row("LSP: CPU time in 10 idle seconds", idle_time)
