"""Worker processes report the same as one process."""

import os

from stet.check.targets import Targets
from stet.check.workspace_check import check_workspace
from stet.workspace import Workspace

FUNCTIONS = [
    f"def {name}(value):\n    value += 1\n    return {name!r}, value\n\n" for name in "abc"
]


def test_parallel_check_equals_serial_check(repo, monkeypatch):
    for index in range(250):
        repo.write(f"m{index}.py", "".join(FUNCTIONS))
    repo.commit_all()
    for index in range(250):
        repo.write(f"m{index}.py", "".join(FUNCTIONS) + "LIMIT = 1\n")
    repo.write("m0.py", f"{FUNCTIONS[0]}# ... existing code ...\n\n{FUNCTIONS[2]}")
    repo.write("m99.py", "".join(FUNCTIONS) + "LIMIT = = 1\n")
    root = os.path.realpath(repo.root)

    def run_check(cpu_count):
        monkeypatch.setattr(os, "process_cpu_count", lambda: cpu_count)
        progress = []
        with Workspace(root) as workspace:
            report = check_workspace(
                workspace,
                Targets(root, ["."]),
                report_progress=lambda *counts: progress.append(counts),
            )
        assert progress == [(100, 250), (200, 250), (250, 250)]
        assert report.results["m0.py"].build_repair().text == "".join(FUNCTIONS)
        return [(item.path, item.finding.rule, item.summary) for item in report.list_findings()]

    findings = run_check(2)
    assert [item[:2] for item in findings] == [
        ("m0.py", "placeholder"),
        ("m99.py", "broken-syntax"),
    ]
    assert findings == run_check(1)
