"""The history in the chat, and attribution by the calls that a proxy is notified of."""

from stet.chat.commands import run_chat_command
from stet.chat.messages import record_message
from stet.policy.handlers import handle_stop
from stet.policy.models import Conversation
from stet.storage.chat import ChatMessage
from tests.samples import ORIGINAL


def test_chat_lists_and_restores_versions_and_rewinds_paths(project):
    conversation = Conversation("acp", "chat", str(project.root))
    for text, files in (("edit", ["app.py", "new.txt"]), ("explain", [])):
        record_message(conversation, ChatMessage(text))
        for path in files:
            project.write(path, "agent\n")
        handle_stop(conversation)

    def run_command(name, argument=""):
        return run_chat_command(conversation, name, argument)

    version_id = run_command("history", "app.py").split("\n")[-1].split()[0]
    assert run_command("history", f"app.py --show {version_id}") == ORIGINAL
    assert run_command("history", "unknown").startswith("stet: unknown: no such file")
    run_command("restore", f"app.py --version {version_id}")
    assert project.read("app.py") == ORIGINAL
    project.write("new.txt", "user\n")
    assert "deleted  new.txt" in run_command("rewind", "--path new.txt --force")
    notice = record_message(conversation, ChatMessage("next")).reason
    assert notice.count("new.txt") == 1
