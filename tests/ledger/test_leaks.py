"""Nothing in the committed file reveals a secret, and masked commands still match exactly."""

import json
import random
import string
import subprocess
import sys
import uuid

import pytest

from stet.ledger import service
from tests.ledger.cli_runner import (
    BLOCKED,
    CLEAR,
    DECLINED,
    LEDGER,
    SUSPECT,
    check_command,
    record_entry,
    run_deadend,
    run_deadend_json,
)

BASE62 = string.ascii_letters + string.digits
COMMAND_TEMPLATES = [
    "curl 'https://api.example/weather?q=Oslo&appid=§'",
    "cast block --rpc-url https://rpc.example/v2/§",
    "git clone https://§@git.example/r.git && cd r",
    "snyk auth §",
    "cd . && tool -k§ sync 2>&1 | tail",
    "SETTING=§ make deploy",
    """python -c "connect('db', '§')" """,
    "psql <<END\nselect login('§');\nEND",
    "curl -H 'X-Custom: §' https://hooks.example/T01/§/send",
]
TEXT_TEMPLATES = [
    "Error: § was rejected by the gateway",
    "ValidationError: extra input [input_value='§', input_type=str]",
    'error: request {"value":"§","retry":false} is invalid',
    "fatal: unable to access 'https://git.example/§/info'",
    "\x1b[31mERROR\x1b[0m cannot open /run/cache/§.json:12:3",
    "Exception: lookup of id:§. Giving up",
]


def generate_word(rng):
    return "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(4))


def generate_secret(rng, env_words):
    length = rng.choice([16, 20, 24, 32, 40, 64])
    return rng.choice(
        [
            rng.randbytes(length // 2).hex(),
            "".join(rng.choices(BASE62, k=length)),
            "".join(rng.choices(f"{BASE62}-_", k=length)),
            str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            rng.choice(env_words),
        ]
    )


def list_leaked_secrets(project, rng, entry_count):
    """Record entries with 8 secrets each. A secret leaks if half of it is stored in one piece."""
    env_words = [generate_word(rng) for _ in range(20)]
    project.write(".env", "".join(f"KEY_{index}={word}\n" for index, word in enumerate(env_words)))
    leaked_secrets = []
    for _ in range(entry_count):
        secrets = [generate_secret(rng, env_words) for _ in range(8)]
        command = rng.choice(COMMAND_TEMPLATES).replace("§", secrets[0])
        title, symptom, why, retry, evidence, tag, note = (
            rng.choice(TEXT_TEMPLATES).replace("§", secret) for secret in secrets[1:]
        )
        texts = {"symptom": symptom, "why": why, "retry": retry, "evidence": [evidence]}
        result = service.record_dead_end(
            str(project.root), title=title, command=command, tags=[tag], unanchored=True, **texts
        )
        service.verify_dead_end(
            str(project.root), result["id"], still_fails=True, now_works=False, note=note
        )
        content = project.read(LEDGER)
        (project.root / LEDGER).unlink()
        for secret in secrets:
            length = max(8, len(secret) // 2)
            pieces = (secret[start : start + length] for start in range(len(secret) - length + 1))
            if any(piece in content for piece in pieces):
                leaked_secrets.append(secret)
    return leaked_secrets


@pytest.fixture
def word():
    return generate_word(random.Random(7))


@pytest.fixture
def switch_machine(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("STET_HOME", str(tmp_path / "other-machine"))


def test_at_most_one_of_1000_planted_secrets_is_stored(repo):
    assert len(list_leaked_secrets(repo, random.Random(19), entry_count=125)) <= 1


@pytest.mark.parametrize(
    ("path", "template", "encoding"),
    [
        (".env", "DB_PASSWORD=§", "utf-8-sig"),
        (".env", "PORT=80\r\nDB_PASSWORD='§'\r\n", "utf-16"),
        (".env.local", 'export STRIPE="§" # caf\xe9', "latin-1"),
        ("web/api/.env.production", "DATABASE_URL=postgres://me:§@db/shop", "utf-8"),
        ("deploy/prod.env", "# OLD_TOKEN=§", "utf-8"),
        (".env", "DB_PASSWORD=${DB_PASSWORD:-§}", "utf-8"),
        (".envrc", "use flake\nTOKEN=§\nTOKEN=other", "utf-8"),
    ],
)
def test_secret_of_env_file_is_masked_without_context(repo, word, path, template, encoding):
    repo.write(path, "").write_bytes(template.replace("§", word).encode(encoding))
    record_entry(repo, f"connect {word}", "--symptom", f"error: {word} is wrong")
    assert word not in repo.read(LEDGER)


def test_secret_is_masked_in_escaped_forms_and_settings_are_kept(repo, word):
    repo.write(".env", f"PASS='{word} &!'\nNODE_ENV=production\nDB_NAME=storefront\nPORT=8080\n")
    repo.write(".env.example", "PASS=connect\n")
    command = f"connect production storefront 8080 {word}%20%26%21 {word}\\ \\&\\!"
    assert record_entry(repo, command)["command"] == "connect production storefront 8080 *** ***"


@pytest.mark.parametrize(
    ("assignment", "secret"),
    [
        ("DATABASE_URL=postgres://app:blue%40heron@db/app", "blue@heron"),
        ("ADMIN_PIN=7391", "7391"),
        ("UNLOCK_CODE=739184", "739184"),
        ("DB_PASSWORD='$andpiper'", "$andpiper"),
    ],
)
def test_decoded_numeric_or_dollar_prefixed_value_is_masked(repo, assignment, secret):
    repo.write(".env", assignment)
    assert record_entry(repo, f"connect {secret}")["command"] == "connect ***"


@pytest.mark.parametrize("secret", ["-q7XzK2v", "_q7XzK2v", "q7XzK2v-", "q7XzK2__"])
def test_short_key_that_starts_or_ends_with_symbol_is_masked(repo, secret):
    entry = record_entry(repo, f"java -Xmx512m Main https://rpc.example/v2/{secret}")
    assert entry["command"] == "java -Xmx512m Main https://rpc.example/v2/***"


def test_committed_hashes_do_not_depend_on_weak_password(repo, switch_machine):
    def record_with_password(password):
        repo.write(".env", f"DB_PASSWORD={password}\n")
        log = f"error: one broke\nerror: two broke\nerror: six broke\nerror: {password} is wrong"
        entry = record_entry(repo, f"connect {password}", "--symptom", log, anchor=".env")
        assert check_command(repo, f"connect {password}") == BLOCKED
        assert entry["anchors"][0]["hash"].startswith("private:")
        return entry["id"], entry["fingerprint"]

    first_hashes = record_with_password("swordfish")
    repo.write(".env", "DB_PASSWORD=changed\n")
    assert check_command(repo, "connect swordfish") == SUSPECT
    (repo.root / LEDGER).unlink()
    switch_machine()
    assert record_with_password("sunflower") == first_hashes


@pytest.mark.parametrize(
    "template", ["deploy --token §", "make && TOKEN='a §' deploy", "cd /opt; mysql -p§"]
)
def test_masked_command_blocks_only_the_same_values(repo, switch_machine, template):
    first, second, third = (template.replace("§", value) for value in ("alpha", "bravo", "delta"))
    assert record_entry(repo, first)["id"] != record_entry(repo, second)["id"]
    verdicts = [check_command(repo, f"ls; {line} | tail") for line in (first, second, third)]
    assert verdicts == [BLOCKED, BLOCKED, CLEAR]
    assert check_command(repo, first, "--shell", "powershell") == BLOCKED
    switch_machine()
    assert (check_command(repo, first), check_command(repo, f"{first} -v")) == (SUSPECT, CLEAR)
    options = ("-t", "it fails", "--cmd", first, "--anchor", "package.json")
    assert run_deadend(repo, "record", *options).returncode == DECLINED
    assert check_command(repo, first) == BLOCKED


def test_record_without_access_to_store_gives_suspect_entry(repo, monkeypatch):
    monkeypatch.setenv("STET_HOME", str(repo.write("../a-file", "")))
    record_entry(repo, "deploy --token alpha")
    assert check_command(repo, "deploy --token alpha") == SUSPECT


def test_commands_that_differ_in_one_masked_token_never_match(repo):
    rng = random.Random(3)
    commands = [f"git cherry-pick {rng.randbytes(20).hex()}" for _ in range(4)]
    entry_ids = {command: record_entry(repo, command)["id"] for command in commands}
    assert len(set(entry_ids.values())) == len(commands)
    for command in commands:
        matches = run_deadend_json(repo, "check", command)["matches"]
        assert [match["id"] for match in matches] == [entry_ids[command]]


def test_gc_masks_existing_entry_and_keeps_its_id_and_verdicts(repo, word):
    command, log = f"connect {word}", f"error: {word} is wrong"
    entry = record_entry(repo, command, "--symptom", log, "--why", f"{word} expired")
    run_deadend(repo, "verify", entry["id"], "--still-fails", "--note", word)
    assert "ledger" not in repo.run_stet("doctor").stdout
    repo.write(".env", f"DB_PASSWORD={word}\n")
    assert "`stet deadend gc`" in repo.run_stet("doctor").stdout
    assert run_deadend_json(repo, "gc", "--dry-run")["masked"] == 1 and word in repo.read(LEDGER)
    assert "Masked text in 1 dead end" in run_deadend(repo, "gc").stdout
    assert word not in repo.read(LEDGER) and entry["fingerprint"] not in repo.read(LEDGER)
    assert json.loads(repo.read(LEDGER))["entry"]["id"] == entry["id"]
    assert (check_command(repo, command), check_command(repo, "connect other")) == (BLOCKED, CLEAR)
    assert run_deadend(repo, "check", "--symptom", log).returncode == BLOCKED
    assert service.list_unmasked_entries(str(repo.root)) == []


def test_known_format_made_of_words_is_masked_without_network_access(repo, word):
    token = "-".join(["xoxb", "12", "34", word])
    script = (
        "import sys; from stet.ledger.service import record_dead_end\n"
        "events = ('socket.connect', 'socket.getaddrinfo', 'socket.sendto')\n"
        "sys.addaudithook(lambda event, _: event in events and sys.exit(event))\n"
        "record_dead_end('.', title=sys.argv[1], unanchored=True)"
    )
    subprocess.run([sys.executable, "-c", script, token], cwd=repo.root, check=True)
    assert json.loads(repo.read(LEDGER))["entry"]["title"] == "***"
