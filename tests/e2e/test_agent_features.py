"""One scenario in every real agent. The expected results are the table in docs/agents.md."""

import json
import os
import re

import pytest

from tests.e2e.agents import Claude, Codex, Copilot, Gemini, OpenCode
from tests.e2e.conversations import start_conversation
from tests.e2e.dsh.agent import Dsh
from tests.ledger.cli_runner import record_entry
from tests.samples import DAMAGED, ORIGINAL, PLACEHOLDER, build_function, build_module
from tests.support import CHECKOUT

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the scripted commands need bash")

AGENT_CLASSES = {
    "Claude Code": Claude,
    "Gemini CLI": Gemini,
    "Codex": Codex,
    "OpenCode": OpenCode,
    "Copilot CLI": Copilot,
    "dsh": Dsh,
}
USER_NOTES = build_module("draft", "outline", "review")
FILES = {
    "app.py": ORIGINAL,
    "util.py": build_module("split", "join", "pad", "trim", "wrap", "quote", "fold", "sort"),
    "edited.py": build_function("count"),
    "repaired.py": build_module("first", "second", "third", "fourth"),
    "notes.py": "",
    "web/build.sh": "touch ran\n",
}


def read_feature_table():
    """Return one parameter set for each row: the agent, the set-up, and the features."""
    manual = (CHECKOUT / "docs/agents.md").read_text(encoding="utf-8")
    table = re.search(r"^\| Agent \| Set-up \|.*?\n\n", manual, re.MULTILINE | re.DOTALL)[0]
    header, _, *rows = (
        re.findall(r"\| *([^|]*?) *(?=\|)", line) for line in table.split("\n")[:-2]
    )
    return [
        pytest.param(
            AGENT_CLASSES[title],
            setup,
            {name for name, cell in zip(header[2:], cells, strict=True) if cell == "Yes"},
            id=f"{AGENT_CLASSES[title].name}-{setup.lower()}",
        )
        for title, setup, *cells in rows
    ]


def generate_accidents(agent, repo, features):
    yield agent.build_read("app.py")
    # The second call is no retry, because the model has not read the first refusal.
    received_text = yield [agent.build_write("app.py", DAMAGED)] * 2
    features["Refused edit"] = repo.read("app.py") == ORIGINAL
    features["Reason at once"] = "stet refused this call" in received_text

    yield agent.build_read("edited.py")
    yield agent.build_edit("edited.py", "def count(rows):", "def count(rows=()):")
    assert "rows=()" in repo.read("edited.py")

    yield agent.build_shell("rm notes.py")
    features["Refused command"] = (repo.root / "notes.py").exists()
    yield agent.build_shell("sh build.sh", directory="web")
    features["Dead end"] = not (repo.root / "web/ran").exists()
    yield agent.build_shell("sed -i '3,$d' util.py")
    assert repo.read("util.py").count("\n") == 2


def generate_lazy_write(agent, repo, features):
    yield agent.build_read("repaired.py")
    expected_text = FILES["repaired.py"].replace("first(rows)", "first(rows=())")
    omitted_text = build_module("second", "third")
    received_text = yield agent.build_write(
        "repaired.py", expected_text.replace(omitted_text, PLACEHOLDER)
    )
    features["Repair"] = repo.read("repaired.py") == expected_text
    assert not features["Repair"] or "stet repaired" in received_text


@pytest.mark.parametrize(("agent_class", "setup", "expected_features"), read_feature_table())
async def test_agent_gets_documented_features(
    repo, tmp_path, agent_class, setup, expected_features
):
    for path, text in FILES.items():
        repo.write(path, text)
    record_entry(repo, "sh build.sh", "--why", "it needs a flag", cwd="web")
    repo.commit_all()
    repo.write("notes.py", USER_NOTES)
    initial_status, features = repo.run_git("status", "--porcelain"), {}
    (tmp_path / "home").mkdir()
    with agent_class.model_class() as model:
        agent = agent_class(model, tmp_path / "home", repo)
        if setup != "Proxy":
            agent.install_stet()
        async with start_conversation(agent, is_proxied=setup != "Hooks") as conversation:
            output = await conversation.send_prompt(
                "tidy", generate_accidents(agent, repo, features)
            )
            features["Summary"] = "stet: summary of turn 1" in output

            await conversation.rewind_turn()
            is_reverted = repo.run_git("status", "--porcelain") == initial_status
            features["Rewind"] = is_reverted and repo.read("notes.py") == USER_NOTES

            repo.write("stet.toml", 'mode = "repair"\n')
            await conversation.send_prompt("retry", generate_lazy_write(agent, repo, features))
        received_text = model.get_received_text()

    assert {name for name, is_present in features.items() if is_present} == expected_features
    assert re.search(r"stet restore \S*util\.py", received_text), "the model is told of damage"
    assert re.search(r"(?i)rewound|reverted", received_text), "the model is told of the rewind"
    assert "stet failed" not in output
    turns = json.loads(repo.run_stet("turn", "list", "--json").stdout)["turns"]
    assert [turn["prompt"] for turn in turns] == ["tidy", "retry"]
