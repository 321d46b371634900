"""What an agent outside the editor leaves in a project."""

import json

_COMPILER_ERROR = "Exit code 2\ncc: command not found\nmake: *** [Makefile:2: all] Error 127"


def play_turn(project, prompt, files):
    """Record a turn that writes `files`, and deletes those whose text is None."""
    project.run_stet("turn", "begin", "--prompt", prompt)
    for path, text in files.items():
        if text is None:
            (project.root / path).unlink()
        else:
            project.write(path, text)
    project.run_stet("turn", "end")


def record_repeated_failure(project):
    """Report two identical failures of `make`, which creates an observed dead end."""
    project.write("Makefile", "all:\n\tcc main.c\n")
    for call_id in ("first", "second"):
        event = {
            "hook_event_name": "PostToolUseFailure",
            "session_id": "builder",
            "cwd": str(project.root),
            "tool_name": "Bash",
            "tool_input": {"command": "make all"},
            "tool_use_id": call_id,
            "error": _COMPILER_ERROR,
        }
        project.run_stet("hook", "claude", stdin=json.dumps(event))
