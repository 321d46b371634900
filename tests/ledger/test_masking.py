import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stet.ledger.masking.masker import Masker
from tests.ledger.cli_runner import BLOCKED, LEDGER, check_command, record_entry, run_deadend

SECRET = "".join(random.Random(1).choices(string.ascii_lowercase + string.digits, k=22))
COMMANDS = [
    "NPM_TOKEN=@ npm publish",
    "env PGPASSWORD='a @' psql",
    'export AWS_SECRET_ACCESS_KEY="@" && aws s3 ls',
    "STRIPE_KEY=@ node pay.js",
    "DB_PASS=@ make migrate",
    "deploy --token @ --now",
    "deploy --api-key=@",
    "deploy --client-secret '@'",
    "java -Ddb.password=@ App",
    "docker run -e API_KEY=@ app",
    "docker login -u me -p @ registry.example",
    "mysql -u root -p@ shop",
    "git clone https://me:@~git.example/r.git",
    "git clone https://@~git.example/r.git",
    "psql postgres://me:a/@~db.example/shop",
    "curl 'https://api.example/v1?access_token=@&page=2'",
    "curl -u me:@ https://api.example",
    'curl -H "Authorization: Bearer @" https://api.example',
    "curl -H 'X-Api-Key: @' https://api.example | jq .",
    """curl -d '{"password": "@"}' https://api.example""",
    r'curl -d "{\"password\":\"@\"}" https://api.example',
    "curl -H 'Cookie: session=@' https://api.example",
    "npm config set //registry.example/:_authToken @",
    "DB_PASSWORD_STAGING=a.@ make",
    "SSHPASS=@ sshpass -e ssh host",
    "echo @ | docker login --password-stdin",
    "gh auth login --with-token <<< a.@",
    "git clone https://me~corp.example:@~git.example/r.git",
    "sqlplus -S me/@~db.example",
    "smbclient //files.example/share -U me%@",
    "sqlcmd -U sa -P @",
    "curl 'https://api.example/v1?key=@'",
    """psql -c "CREATE USER a WITH PASSWORD 'a.@'" """,
    "send '<password>@</password>'",
    "deploy --password 'it'\\''@'",
    "deploy --password '$@'",
    "deploy --token $'@'",
    "deploy --token \\\n  a.@",
    "gh auth login ghp_@",
    "call sk-ant-api03-@",
    "git clone https://me:123/@~host/r.git",
    "deploy --password $@",
    "sudo -S apt update <<< a.@",
    "mysql -h db \\\n  -p@",
    "docker login --password-stdin <<END\na.@\nEND",
    "call eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.@",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_record_with_secret_masks_every_field_and_still_matches(repo, command):
    command = command.replace("@", SECRET).replace("~", "@")
    fields = [f"--{key}={command}" for key in ("why", "retry", "evidence", "tag")]
    log = f"Error: {command} was rejected"
    entry_id = record_entry(repo, command, *fields, "--symptom", log, title=command)["id"]
    run_deadend(
        repo, "verify", entry_id, "--still-fails", "--note", command, "--symptom", f"new {log}"
    )
    assert SECRET not in repo.read(LEDGER)
    assert check_command(repo, command) == BLOCKED
    assert check_command(repo, f"cd . && {command}") == BLOCKED
    assert run_deadend(repo, "check", "--symptom", log).returncode == BLOCKED


PLAIN_WORD_TEMPLATES = r"""
git clone https://john.doe:8080/§@10.0.0.1/r.git
os.environ.get("DB_PASSWORD", "§")
const key = process.env.API_TOKEN || "§"
psql postgres://me:$§@$HOST/shop
psql postgres://me:a@b/§@db.example/shop
migrate -database me:§@tcp(db)/shop
deploy --password "$§"
deploy --password -§
deploy --password a'§'b
echo "§" | sudo -k -S apt update
echo -n me:§ | base64
redis-cli AUTH §
docker run --name mysql mysql:8 mysql -p§
find . -exec mysql -p§ {} +
cargo login §
gh secret set DB --body §
kubectl create secret generic db --from-literal=db=§
git config --global github.token §
poetry config http-basic.foo me §
htpasswd -b .htpasswd me §
htpasswd -nbB me §
openssl rsa -in key.pem -passin pass:§
ssh-keygen -t ed25519 -N § -f key
curl -u "me:a §" https://api.example
curl -u §: https://api.example
curl -x me:§@proxy:8080 https://api.example
curl -b "sid=§" https://api.example
curl -H "Authorization:  Api-Key §" https://api.example
curl -d 'user[password]=§' https://api.example
curl -d '{"token" : "§"}' https://api.example
docker run -e "DB_PASSWORD=a §" app
dotnet run --conn "Server=db;Uid=sa;PWD=§;"
DBPASS=a&§ run
ConvertTo-SecureString "§" -AsPlainText
mysql -e "CREATE USER a IDENTIFIED WITH mysql_native_password BY '§'"
get(url, auth=('me', '§'))
machine git.example login me password §
Command '['deploy', '--token', '§']' returned non-zero exit status 1.
Command '['mysql', '-u', 'me', '-p§']' returned non-zero exit status 1.
GET https%3A%2F%2Fme%3A§%40host failed
Incorrect API key provided: §
{"name":"DB_PASSWORD","value":"§"}
Config(password=b'§')
""".strip().split("\n")


@pytest.mark.parametrize("template", PLAIN_WORD_TEMPLATES)
def test_mask_text_with_plain_word_password_detects_it_by_context(template):
    masked_text = Masker().mask_text(template.replace("§", "swordfish"))
    assert "swordfish" not in masked_text
    assert Masker().mask_text(masked_text) == masked_text


def test_secret_repeated_without_its_flag_is_masked(repo):
    log = ("--symptom", "Error: hunter2 is wrong for admin")
    command = "login hunter2 --password hunter2"
    entry_id = record_entry(repo, command, "--why", "hunter2 expired", *log)["id"]
    assert "hunter2" not in repo.read(LEDGER)
    assert check_command(repo, command) == BLOCKED
    assert "*** expired" in run_deadend(repo, "show", entry_id).stdout


def test_generated_token_without_context_is_masked(repo):
    token = SECRET.title()
    record_entry(repo, f"vault unseal hvs.{token}", "--symptom", f"Error: {token} has expired")
    assert token not in repo.read(LEDGER)
    assert check_command(repo, f"vault unseal hvs.{token}") == BLOCKED


def test_secret_identified_only_by_log_is_masked(repo):
    record_entry(repo, "connect hunter2", "--symptom", "Error: rejected password=hunter2")
    assert "hunter2" not in repo.read(LEDGER)


def test_secret_from_environment_is_masked(repo, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    record_entry(repo, f"deploy {SECRET}")
    assert SECRET not in repo.read(LEDGER)
    assert check_command(repo, f"deploy {SECRET}") == BLOCKED


def test_merge_with_secret_in_source_masks_it(repo):
    record_entry(repo, "deploy --token PLACE")
    other_ledger = repo.write("other", repo.read(LEDGER).replace("***", SECRET))
    (repo.root / LEDGER).unlink()
    run_deadend(repo, "merge", other_ledger)
    assert SECRET not in repo.read(LEDGER)
    assert check_command(repo, f"deploy --token {SECRET}") == BLOCKED


@pytest.mark.parametrize(
    "text",
    [
        "run --max-tokens 100 --tokenizer bpe --password-file a.txt --key cert.pem",
        "mkdir -p out && docker run -p 80:80 -u 1000:1000 app",
        "deploy --token $TOKEN && API_KEY=${KEY} run",
        "pytest tests/test_auth.py::test_token tests/test_password.py -k secret",
        "git clone ssh://git@git.example:22/r.git",
        "SyntaxError: Unexpected token: '}'",
        "GIT_AUTHOR_NAME=me git commit --author me",
        "npm i https://registry.example:8080/@scope/name",
        "curl http://localhost:3000/users/a@b.example https://cdn:8443/left-pad@1.3.0",
        "pip install git+https://forge:8443/r.git@main",
        'run --password "$db_password" --token $CI_JOB --secret "$(cat a)" --api-key ${k}',
        "docker run --name mongo -p 27017:27017 mongo",
        "docker pull node:20@sha256:1234; gcc mysql.c -pthread; cargo build --features login a",
        "cargo test login -p api; pytest -k openssl -k rsa; find src/login -name a -print",
        "docker run --name mongo -p 127.0.0.1:27017:27017 mongo; mvn -pl zip-tools -Pdev",
        "gh issue create --title 'secret leak' --body text; git log --show-signature main",
        "go test ./internal/mysql -parallel 4; find . -path ./mysql -prune",
        "CACHE_KEY=v2 TOKEN_BUDGET=4000 train --eos-token EOS",
        "error: config token not found",
        "pip install sk-learn-contrib-lightning",
        "error: invalid token: expected a name",
        "TOKEN_FILE=a.txt MAX_TOKEN_COUNT=5 PWD=/src run --key server.pem",
        "git show 3f32ae1 && cargo build --target armv7-unknown-linux-gnueabihf",
        "ssh --private-key old.pem; cat db/20240101120000_init.sql",
        "https://ci.example/o/r/actions/runs/18234567890/job/52345678901",
        "undefined reference to app::Parser::next in TestOAuth2ClientUtf8ToUtf16",
        "KeyError: 'address1line'",
    ],
)
def test_mask_text_without_secret_returns_text_unchanged(text):
    assert Masker().mask_text(text) == text


@given(st.lists(st.sampled_from(COMMANDS), max_size=3).map(" ; ".join))
def test_mask_text_is_idempotent(line):
    masked_text = Masker().mask_text(line.replace("@", SECRET).replace("~", "@"))
    assert SECRET not in masked_text
    assert Masker().mask_text(masked_text) == masked_text
