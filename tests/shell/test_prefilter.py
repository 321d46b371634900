import json
import subprocess
import sys

import pytest

from stet.shell.prefilter import may_discard_files


@pytest.mark.parametrize(
    "line",
    [
        "pytest -q 2>&1 | tail -20",
        "cat > new.py <<'E'\ndef f() -> int: ...\nE",
        "npm install && npm test >/dev/null",
        "git add -A && git commit -m format",
        "grep -i name log | sort -u | sed s/a/b/ >> names",
    ],
)
def test_may_discard_files_without_destructive_word_is_false(line, tmp_path):
    assert not may_discard_files(line, str(tmp_path))


def test_hook_for_command_without_destructive_word_loads_no_simulation(repo):
    event = {"hook_event_name": "PreToolUse", "cwd": str(repo.root), "tool_name": "Bash"}
    payload = json.dumps(event | {"tool_input": {"command": "make test"}}).encode()
    code = f"import sys, stet.cli.hook; stet.cli.hook.handle_event('claude', {payload})"
    code += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "stet.shell.prefilter" in modules
    assert {"stet.simulation", "stet.discards"}.isdisjoint(modules)
