"""Fake agents that send their events to `stet hook`, which runs in the test process for speed."""

import itertools
import json
import subprocess

from stet.cli.hook import handle_event

_attempt_ids = itertools.count()


class HookResponse:
    """The fields of a response, in any agent's format. `decision` is None for a pass."""

    def __init__(self, body):
        hook_output = body.get("hookSpecificOutput", {})
        self.body = body
        self.decision = hook_output.get("permissionDecision") or body.get("decision")
        reason = hook_output.get("permissionDecisionReason") or body.get("reason")
        self.model_message = reason or hook_output.get("additionalContext", "")
        self.user_message = body.get("systemMessage", "")


class FakeAgent:
    """A `call` is a dictionary of the event fields that describe a tool call."""

    event_names = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")

    def __init__(self, project, session_id="one"):
        self.project = project
        self.common_fields = {"session_id": session_id, "cwd": str(project.root)}

    def build_event(self, event_name, **fields):
        return self.common_fields | {"hook_event_name": event_name} | fields

    def build_before_event(self, call):
        """Return the event that precedes a new attempt at `call`."""
        return self.build_event(self.event_names[1], tool_use_id=str(next(_attempt_ids)), **call)

    def build_shell(self, command):
        return build_tool_call("Bash", command=command)

    def send_event(self, event):
        return HookResponse(json.loads(handle_event(self.name, json.dumps(event).encode())))

    def send_prompt(self, text="continue"):
        return self.send_event(self.build_event(self.event_names[0], prompt=text))

    def send_stop(self):
        return self.send_event(self.build_event(self.event_names[3]))

    def send_before(self, call):
        return self.send_event(self.build_before_event(call))

    def perform_call(self, call, execute):
        """Send the events around `execute`, and return the response to the second one.

        `execute` may return a tuple of exit code and output.
        """
        event = self.build_before_event(call)
        self.before_response = self.send_event(event)
        assert self.before_response.decision is None, self.before_response.model_message
        result = execute()
        event["hook_event_name"] = self.event_names[2]
        if isinstance(result, tuple):
            event |= self.build_result_fields(event, *result)
        return self.send_event(event)

    def run_command(self, command):
        def run_bash():
            cwd = self.common_fields["cwd"]
            process = subprocess.run(
                ["bash", "-c", command], cwd=cwd, capture_output=True, text=True
            )
            return process.returncode, process.stdout + process.stderr

        return self.perform_call(self.build_shell(command), run_bash)

    def simulate_command(self, command, exit_code, output=""):
        return self.perform_call(self.build_shell(command), lambda: (exit_code, output))

    def save_file(self, path, text):
        call = self.build_write(path, text)
        return self.perform_call(call, lambda: self.project.write(path, text))


class ClaudeAgent(FakeAgent):
    name = "claude"

    def build_write(self, path, text):
        return build_tool_call("Write", file_path=str(self.project.root / path), content=text)

    def build_edit(self, path, old_text, new_text, **extra_input):
        file_path = str(self.project.root / path)
        return build_tool_call(
            "Edit", file_path=file_path, old_string=old_text, new_string=new_text, **extra_input
        )

    def build_result_fields(self, event, exit_code, output):
        if exit_code == 0:
            return {"tool_response": {"stdout": output, "stderr": "", "interrupted": False}}
        return {
            "hook_event_name": "PostToolUseFailure",
            "error": f"Exit code {exit_code}\n{output}",
        }


class GeminiAgent(FakeAgent):
    name = "gemini"
    event_names = ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")

    def build_before_event(self, call):
        return self.build_event("BeforeTool", timestamp=str(next(_attempt_ids)), **call)

    def build_write(self, path, text):
        return build_tool_call("write_file", file_path=path, content=text)

    def build_edit(self, path, old_text, new_text, **extra_input):
        return build_tool_call(
            "replace", file_path=path, old_string=old_text, new_string=new_text, **extra_input
        )

    def build_shell(self, command, **extra_input):
        return build_tool_call("run_shell_command", command=command, **extra_input)

    def build_result_fields(self, event, exit_code, output):
        lines = [f"Output: {output.strip() or '(empty)'}"]
        if exit_code != 0:
            lines.append(f"Exit Code: {exit_code}")
        return {"tool_response": {"llmContent": "\n".join([*lines, "Process Group PGID: 7"])}}


class CodexAgent(FakeAgent):
    name = "codex"

    def build_write(self, path, text):
        return self.build_patch(f"*** Add File: {path}\n{prefix_lines('+', text)}")

    def build_edit(self, path, old_text, new_text):
        hunk = prefix_lines("-", old_text) + prefix_lines("+", new_text)
        return self.build_patch(f"*** Update File: {path}\n@@\n{hunk}")

    def build_patch(self, body):
        return build_tool_call("apply_patch", command=f"*** Begin Patch\n{body}*** End Patch\n")

    def build_result_fields(self, event, exit_code, output):
        transcript = self.project.root.parent / "transcript.jsonl"
        item = {"type": "CommandExecution", "id": event["tool_use_id"], "exit_code": exit_code}
        transcript.write_text(json.dumps({"payload": {"item": item}}) + "\n")
        return {"tool_response": output, "transcript_path": str(transcript)}


AGENT_CLASSES = (ClaudeAgent, GeminiAgent, CodexAgent)


def build_tool_call(tool_name, **tool_input):
    return {"tool_name": tool_name, "tool_input": tool_input}


def prefix_lines(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())
