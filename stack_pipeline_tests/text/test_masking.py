"""Secrets are masked whole and alone, and ordinary talk is left as it is.

Every token here is drawn at run time, so that no scanner finds one in the repository.
"""

import random
import re
import shutil
import string
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack_pipeline.text import masking
from stack_pipeline.text.masking import MASK, find_secrets, mask_secrets, rules_version

RANDOM = random.Random(22)
DIGITS, HEX = string.digits, "0123456789abcdef"
LETTERS = string.ascii_letters + DIGITS
URL_SAFE = LETTERS + "-_"


def drawn(length, alphabet=LETTERS):
    return "".join(RANDOM.choices(alphabet, k=length - 1)) + RANDOM.choice(alphabet[:10])


TOKENS = {
    "anthropic": "sk-" + "ant-api03-" + drawn(93, URL_SAFE) + "AA",
    "anthropic oauth": "sk-" + "ant-oat01-" + drawn(95, URL_SAFE),
    "openai": "sk-" + "proj-" + drawn(156, URL_SAFE),
    "google": "AI" + "za" + drawn(35, URL_SAFE),
    "google oauth": "ya" + "29." + drawn(120, URL_SAFE),
    "aws": "AK" + "IA" + drawn(16, string.ascii_uppercase),
    "github": "gh" + "p_" + drawn(36),
    "github fine-grained": "github" + "_pat_" + drawn(22) + "_" + drawn(59),
    "slack": "xo" + "xb-" + drawn(12, DIGITS) + "-" + drawn(13, DIGITS) + "-" + drawn(24),
    "discord": "MT" + drawn(24) + "." + drawn(6) + "." + drawn(38, URL_SAFE),
    "telegram": drawn(10, DIGITS) + ":AA" + drawn(33, URL_SAFE),
    "matrix": "sy" + "t_" + drawn(8) + "_" + drawn(20) + "_" + drawn(6),
    "jwt": "ey" + "J" + drawn(33) + ".ey" + "J" + drawn(900) + "." + drawn(43, URL_SAFE),
    "stripe test mode": "sk" + "_test_" + drawn(48),
    "mailgun": "ke" + "y-" + drawn(32, HEX),
    # Only the library knows these.
    "stripe": "sk" + "_live_" + drawn(99),
    "gitlab": "gl" + "pat-" + drawn(20),
    "gitlab, longer than its rule": "gl" + "pat-" + drawn(26),
    "npm": "np" + "m_" + drawn(36),
    "sendgrid": "S" + "G." + drawn(22) + "." + drawn(43),
    "hugging face": "h" + "f_" + drawn(34, string.ascii_letters),
    "digitalocean": "do" + "p_v1_" + drawn(64, HEX),
}
SETTINGS = ["{}", "use {}.", "(try {})", "**{}**", "`{}`, ok?", "é😀 用{}吧", "a\n{}\nb", "<{}>"]
BLOCK = "PRIVATE" + " KEY-----"
BODY = "\n".join(drawn(64, LETTERS + "+/") for _ in range(4)) + "\nAb3=="

# The secrets stand between ⟦ and ⟧.
SECRETS = [
    f"-----BEGIN RSA {BLOCK}\n⟦{BODY}⟧\n-----END RSA {BLOCK}\nthanks",
    f"-----BEGIN OPENSSH {BLOCK}\n⟦{BODY[:129]}⟧\nand so on",
    f'"-----BEGIN {BLOCK}\\n⟦' + BODY.replace("\n", "\\n") + f'⟧\\n-----END {BLOCK}\\n"',
    f"hook (https://hooks.slack.com/services/⟦T0{drawn(8, HEX)}/B0{drawn(8, HEX)}/{drawn(24)}⟧)",
    f"https://discord.com/api/webhooks/⟦{drawn(18, DIGITS)}/{drawn(68, URL_SAFE)}⟧",
    f"https://acme.webhook.office.com/webhookb2/⟦{drawn(36, HEX)}@{drawn(36, HEX)}/In/{drawn(9)}⟧",
    f"https://api.telegram.org/bot⟦{TOKENS['telegram']}⟧/getMe",
    f"⟦{TOKENS['aws']}⟧ / ⟦{drawn(12)}/{drawn(13)}+{drawn(13)}⟧",
    f"aws_secret_access_key = ⟦{drawn(20)}/{drawn(19)}⟧",
    "postgres://app:⟦hunter2⟧@db.internal:5432/app",
    "the db (postgresql+psycopg://app:⟦p@ss/w#rd?:1⟧@db/app) is up",
    "redis://:⟦swordfish⟧@cache:6379/0",
    "amqp://a:⟦one1⟧@x,amqp://b:⟦two2⟧@y",
    "root:⟦swordfish⟧@tcp(db:3306)/app",
    f"https://⟦{drawn(32, HEX)}⟧@git.example/repo",
    "jdbc:mysql://db/app?user=a&password=⟦swordfish⟧&ssl=true",
    f"report (https://example.org/r?token=⟦{drawn(20)}⟧)",
    f"https://x.blob.example/c?sv=2&sig=⟦{drawn(40)}%3D⟧&sp=r",
    "Server=db;User Id=sa;Password=⟦Tr0ub4dor&3⟧;Encrypt=true",
    f'curl -H "Authorization: Bearer ⟦{drawn(30)}⟧" https://example.org',
    "Authorization: Basic ⟦YTpi" + "Y2Rl⟧",
    f"X-Api-Key: ⟦{drawn(32, HEX)}⟧",
    "curl -s -u admin:⟦swordfish⟧ https://example.org",
    "mysql -u root -p⟦swordfish⟧ app",
    "sshpass -p '⟦two words⟧' ssh host",
    "tool --password ⟦swordfish⟧ --verbose",
    "tool --db-password=⟦swordfish⟧",
    "CREATE USER app WITH PASSWORD '⟦swordfish⟧';",
    "DB_PASSWORD=⟦swordfish⟧\nDB_HOST=db",
    "export PGPASSWORD='⟦two words⟧'",
    "docker run -e MYSQL_ROOT_PASSWORD=⟦my-secret-pw⟧ mysql:8",
    "POSTGRES_PASSWORD=⟦secret⟧",
    'password="⟦topsecret⟧"',
    "echo '⟦swordfish⟧' | sudo -S apt update",
    "ldapsearch -D cn=admin -w ⟦swordfish⟧ -b dc=example",
    "openssl pkcs12 -in c.p12 -passin pass:⟦swordfish⟧",
    "wifi: Guest / ⟦swordfish⟧",
    "test account: qa@example.org / ⟦hunter2⟧",
    "you can log in with admin and ⟦hunter2⟧",
    "the password is ⟦Tr0ub@dor.com⟧",
    "The password is ⟦MyDog.Rex⟧",
    "jdbc:oracle:thin:scott/⟦Zq81mmxAC2⟧@db:1521/orcl",
    "the pdf is locked with the password ⟦swordfish⟧",
    "user: ann\npassword: ⟦summer of 69⟧\nthanks",
    "SMTP_PASS=⟦swordfish⟧",
    "  POSTGRES_PASSWORD: ⟦swordfish⟧\n  POSTGRES_DB: app",
    f'{{"api_key": "⟦{drawn(24)}⟧", "password": "⟦swordfish⟧"}}',
    'connect(user="app", password="⟦swordfish⟧")',
    f"SESSION_TOKEN=⟦{drawn(900)}⟧ and then",
    "the password is ⟦hunter2⟧",
    "The password is ⟦swordfish⟧.",
    "the password is ⟦hunter2!⟧ if you need it",
    "pw: ⟦swordfish⟧",
    "**Password:** ⟦hunter2⟧",
    "the wifi password for the guest network is `⟦correct horse⟧`",
    "the passphrase is ⟦correct horse battery staple⟧",
    "I changed the password to ⟦Winter2024⟧, sorry",
    "the password for db.internal has been reset to “⟦blue moon⟧”",
    "the password to the vault is now **⟦swordfish⟧**",
    "the password is:\n⟦hunter2⟧",
    "here's the password:\n```\n⟦swordfish⟧\n```",
    "user admin pass ⟦hunter2⟧",
    "creds: admin / ⟦hunter2⟧",
    "use ⟦hunter2⟧ as the password",
    "the door code is ⟦4821⟧",
    f"my api key is ⟦{drawn(32, HEX)}⟧",
    "Das WLAN-Passwort ist ⟦Sommer2024⟧",
    "le mot de passe du wifi est ⟦soleil123⟧",
    "la contraseña es ⟦mariposa⟧",
    "a senha é ⟦praia2024⟧",
    "пароль от базы: ⟦qwerty123⟧",
    "İİ 数据库密码是⟦abc12345⟧，别外传",
    "パスワードは⟦sakura99⟧です",
]
ORDINARY = [
    "the password is wrong",
    "the password is wrong!",
    "The password is case-sensitive.",
    "the password is in 1Password",
    "the password is stored in the vault",
    'it says the password is "incorrect"',
    "my password manager is Bitwarden",
    "what is the password for the staging db?",
    "I changed the password to something longer",
    "Password: ask me for it",
    "there is a problem with the password prompt.",
    "Das Passwort ist falsch",
    "le mot de passe est incorrect",
    "the token is expired",
    "the key is to keep it simple",
    "the secret is patience",
    "tests pass: 1234 of them",
    f"fixed in {drawn(40, HEX)}, see https://example.org/o/r/commit/{drawn(40, HEX)}",
    "request 3f2b8c1e-9d4a-4e7b-8a6f-1c2d3e4f5a6b failed",
    f"https://docs.example/document/d/{drawn(44)}/edit",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer <your-key>",
    "API_KEY=your-api-key-here",
    "password: ${{ secrets.DB_PASSWORD }}",
    "DB_PASSWORD=********",
    "DB_PASSWORD=\nDB_HOST=db",
    "postgres://user:password@host/db and postgres://user:${PW}@host",
    "http://localhost:8080/@ann and ssh://git@example.org:22/repo",
    "login(password=request.password, token=self.token)",
    "connect(password=password)",
    'password = os.environ["DB_PASSWORD"]',
    "def login(user: str, password: str):",
    "docker login --password-stdin",
    "mysql -u root -p app",
    "[sudo] password for ann:\nSorry, try again.",
    f"it begins with -----BEGIN {BLOCK} and so on",
    f"the password is {MASK}",
]


@pytest.mark.parametrize("name", TOKENS)
def test_a_token_is_masked_whole_wherever_it_stands(name):
    masked = [mask_secrets(setting.format(TOKENS[name])) for setting in SETTINGS]
    assert masked == [setting.format(MASK) for setting in SETTINGS]


@pytest.mark.parametrize("marked", SECRETS, ids=range(len(SECRETS)))
def test_the_value_alone_is_masked(marked):
    assert mask_secrets(re.sub("[⟦⟧]", "", marked)) == re.sub("⟦[^⟧]*⟧", MASK, marked)


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_talk_is_left_alone(text):
    assert mask_secrets(text) == text


PIECES = [
    *(piece for marked in SECRETS for piece in re.split("[⟦⟧]", marked)),
    *TOKENS.values(),
    *[MASK, "password", " is ", "\ud800", "\0"],
    *" \n\"'`*:=@[]",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join))
def test_spans_are_in_order_and_nothing_is_found_twice(text):
    edges = [edge for span in find_secrets(text) for edge in span]
    assert all(first < second for first, second in pairwise([-1, *edges, len(text) + 1]))
    assert find_secrets(mask_secrets(text)) == []


def test_a_secret_at_the_end_of_a_huge_message_is_found():
    filler = "word " * 400_000
    assert mask_secrets(filler + TOKENS["stripe"]) == filler + MASK


def test_ordinary_talk_does_not_load_the_rule_set():
    program = f"""
import sys
from stack_pipeline.text.masking import find_secrets, rules_version
find_secrets("fixed in {drawn(40, HEX)} for x86_64-unknown-linux-gnu"), rules_version()
sys.exit("kingfisher_sdk" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_version_follows_our_rules_and_the_librarys(monkeypatch, tmp_path):
    version = rules_version.__wrapped__
    copy = shutil.copytree(Path(masking.__file__).parent, tmp_path / "masking")
    monkeypatch.setattr(masking, "__file__", str(copy / "__init__.py"))
    versions = {version()}
    assert versions == {rules_version()}
    (copy / "labels.py").write_text("other rules")
    versions.add(version())
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    assert len(versions | {version()}) == 3
