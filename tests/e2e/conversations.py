"""A conversation with a real agent, in its headless mode or in an ACP editor behind the proxy."""

import asyncio
from contextlib import asynccontextmanager

from tests.acp.editor import start_editor
from tests.support import STET

_MAX_STEP_COUNT = 30


class Script:
    """Feeds a model from a generator. Each `yield` returns the text that the model has received.

    An agent takes seconds to start, so a test is one conversation of many steps.
    """

    def __init__(self, model, steps):
        self._model = model
        self._steps = steps
        self._is_started = self._is_finished = False
        self._error = None
        model.set_steps(*[self._get_next_step] * _MAX_STEP_COUNT)

    def assert_finished(self):
        if self._error:
            raise self._error
        assert self._is_finished, "the agent stopped before the end of the script"

    def _get_next_step(self):
        received_text = self._model.get_received_text() if self._is_started else None
        self._is_started = True
        try:
            return self._steps.send(received_text)
        except StopIteration:
            self._is_finished = True
        except Exception as error:
            self._error = error
        return "done"


def run_steps(agent, steps, prompt="tidy"):
    """Run a headless conversation, and return what the agent printed."""
    script = Script(agent.model, steps)
    result = agent.run_conversation(prompt)
    script.assert_finished()
    return result.stdout + result.stderr


class HeadlessConversation:
    def __init__(self, agent):
        self._agent = agent

    async def send_prompt(self, prompt, steps):
        """Return the text that the user was shown."""
        output = await asyncio.to_thread(run_steps, self._agent, steps, prompt)
        self._agent.continue_session(output)
        return output

    async def rewind_turn(self):
        print(self._agent.run_stet("rewind").stdout)


class ProxyConversation:
    def __init__(self, agent, editor):
        self._agent = agent
        self._editor = editor

    async def send_prompt(self, prompt, steps):
        self._editor.choices = ["allow_once"] * _MAX_STEP_COUNT
        script = Script(self._agent.model, steps)
        output = await self._editor.send_prompt(prompt)
        print(output)
        script.assert_finished()
        return output

    async def rewind_turn(self):
        has_own_command = "stet-rewind" in self._editor.list_command_names()
        print(await self._editor.send_prompt("/stet-rewind" if has_own_command else "/rewind"))


@asynccontextmanager
async def start_conversation(agent, *, is_proxied):
    if not is_proxied:
        yield HeadlessConversation(agent)
        return
    command = (STET, "acp", "--", *agent.build_acp_command())
    async with start_editor(agent.project, *command, environment=agent.environment) as editor:
        yield ProxyConversation(agent, editor)
