"""A test editor: the official ACP client, with a file system and a terminal."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from acp import schema, spawn_agent_process

from tests.support import STET

ORIGINAL = "".join(
    f"def step_{index}(value):\n    return value + {index}\n\n\n" for index in range(15)
)
PLACEHOLDER = "# ... existing code ..."
DAMAGED = f"def step_0(value):\n    return value - 1\n\n\n{PLACEHOLDER}\n"


class Editor:
    """`choices` is the queue of option kinds that answer permission requests; None cancels.

    An `asyncio.Event` in it is set and leaves the request pending. A callable returns the kind.
    """

    def __init__(self, project):
        self.project = project
        self.updates = []
        self.permission_requests = []
        self.choices = []
        self.terminal_processes = []

    async def initialize_agent(self):
        file_system = schema.FileSystemCapabilities(read_text_file=True, write_text_file=True)
        capabilities = schema.ClientCapabilities(fs=file_system, terminal=True)
        await self.agent.initialize(protocol_version=1, client_capabilities=capabilities)
        await self.create_session()

    async def create_session(self):
        response = await self.agent.new_session(cwd=str(self.project.root), mcp_servers=[])
        self.session_id = response.session_id

    async def send_prompt(self, text, *attachments):
        """Send a prompt, and return the text of all updates that arrive before its response."""
        start_index = len(self.updates)
        prompt = [schema.TextContentBlock(type="text", text=text), *attachments]
        response = await self.agent.prompt(session_id=self.session_id, prompt=prompt)
        self.stop_reason = response.stop_reason
        new_updates = self.updates[start_index:]
        assert {session_id for session_id, _ in new_updates} <= {self.session_id}
        return "\n".join(join_strings(update) for _, update in new_updates)

    def list_command_names(self):
        command_lists = (update.get("availableCommands") for _, update in reversed(self.updates))
        return [command["name"] for command in next(filter(None, command_lists))]

    # The methods below implement the ACP client interface.

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update.model_dump(by_alias=True, exclude_none=True)))

    async def request_permission(self, session_id, tool_call, options, **_):
        assert session_id == self.session_id
        self.permission_requests.append(join_strings(tool_call.model_dump()))
        if isinstance(choice := self.choices.pop(0), asyncio.Event):
            choice.set()
            await asyncio.Future()
        if (kind := choice() if callable(choice) else choice) is None:
            return {"outcome": {"outcome": "cancelled"}}
        option_id = next(option.option_id for option in options if option.kind == kind)
        return {"outcome": {"outcome": "selected", "optionId": option_id}}

    async def read_text_file(self, path, **_):
        return {"content": self.project.read(path)}

    async def write_text_file(self, session_id, path, content, **_):
        assert session_id == self.session_id
        self.project.write(path, content)
        return {}

    async def create_terminal(self, command, args, **_):
        process = subprocess.run(
            [command, *args], cwd=self.project.root, capture_output=True, text=True
        )
        self.terminal_processes.append(process)
        return {"terminalId": str(len(self.terminal_processes) - 1)}

    async def wait_for_terminal_exit(self, terminal_id, **_):
        return {"exitCode": self.terminal_processes[int(terminal_id)].returncode}

    async def terminal_output(self, terminal_id, **_):
        process = self.terminal_processes[int(terminal_id)]
        return {"output": process.stdout + process.stderr, "truncated": False}

    async def release_terminal(self, **_):
        return {}


@asynccontextmanager
async def start_editor(project, *command, environment=None):
    editor = Editor(project)
    async with spawn_agent_process(
        editor,
        *command,
        env=environment or dict(os.environ),
        cwd=project.root,
        transport_kwargs={"stderr": None, "shutdown_timeout": 10},
    ) as (editor.agent, _):
        await editor.initialize_agent()
        yield editor


@asynccontextmanager
async def start_scripted_agent(project, *agent_flags):
    """Start the editor, proxy and scripted agent. `editor.read_agent_log(key)` reads its log."""
    log_path = project.root.parent / "agent_log.jsonl"
    script_path = Path(__file__).with_name("scripted_agent.py")
    agent_command = [sys.executable, str(script_path), str(log_path), *agent_flags]

    def read_agent_log(key):
        records = map(json.loads, log_path.read_text().splitlines())
        return [record[key] for record in records if key in record]

    async with start_editor(project, STET, "acp", "--", *agent_command) as editor:
        editor.read_agent_log = read_agent_log
        yield editor


def build_prompt(text, *steps):
    """Return a prompt that makes the scripted agent execute `steps`."""
    return f"{text} do:{json.dumps(steps)}"


def join_strings(value):
    """Return every string in a JSON value, one per line."""
    if isinstance(value, dict | list):
        return "\n".join(map(join_strings, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""
