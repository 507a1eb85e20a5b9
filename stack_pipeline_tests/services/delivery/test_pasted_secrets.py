"""A pasted secret is in one private file, and goes only to the server that it was pasted for."""

import stat
import sys

import pytest
import typer

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.delivery.recipients import add_recipient, replace_secret, send_test
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.ingest.connectors import stand_in
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.services.delivery.hook import SECRET, Hook
from stack_pipeline_tests.services.delivery.test_outbox import decided
from stack_pipeline_tests.services.told import tell


def holders(folder, secret=SECRET):
    """The files under a folder that have the secret in them."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return [str(f.relative_to(folder)) for f in files if secret.encode() in f.read_bytes()]


@pytest.fixture
def typed(monkeypatch):
    """What is typed at a terminal's hidden prompts, in turn."""
    answers = []

    def prompt(text, hide_input, **_):
        assert hide_input
        return answers.pop(0)

    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "prompt", prompt)
    return answers


def test_it_is_kept_in_one_private_file_and_in_no_backup(workspace, hook, stacks, typed, tmp_path):
    tell(workspace, decided(1))
    typed.append(f" {hook.url} ")
    added = stacks("recipients", "add", "discord")
    assert "Copy Webhook URL" in added.err and "While `stacks serve` runs" in added.out
    commands = ("digest --post", "config", "recipients --json", f"backup {tmp_path / 'copy'}")
    shown = [added, *(stacks(*command.split()) for command in commands)]
    assert all(one.status == 0 and SECRET not in one.out + one.err for one in shown)
    assert "gadget1" in hook.text
    assert holders(tmp_path) == ["workspace/stacks.secrets/recipients/discord.secret"]
    modes = [stat.S_IMODE(path.stat().st_mode) for path in workspace.secrets_folder.rglob("*")]
    assert modes == [0o700, 0o600] and not workspace.secrets_folder.stat().st_mode & 0o077

    assert "is missing, so paste it again" in stacks("recipients", root=tmp_path / "copy").out
    replace_secret(Workspace(tmp_path / "copy"), "discord", hook.url)
    assert stacks("digest", "--post", root=tmp_path / "copy").out == "discord: nothing new.\n"


@pytest.mark.parametrize(
    "command",
    [
        "recipients remove slack",
        "recipients add slack --replace --secret-env HOOK",
        "config recipients.slack.secret_env HOOK",
        "config recipients.slack.secret_file --reset",
    ],
)
def test_it_is_deleted_once_it_is_not_used(workspace, hook, stacks, command):
    add_recipient(workspace, "slack", secret=hook.url)
    assert stacks(*command.split()).status == 0 and holders(workspace.root) == []


def test_a_file_of_the_users_is_not_deleted(workspace, hook, stacks):
    workspace.create()
    (workspace.root / "mine.secret").write_text(hook.url)
    add_recipient(workspace, "slack", secret_file="mine.secret")
    assert stacks("recipients", "remove", "slack").status == 0
    assert holders(workspace.root) == ["mine.secret"]


@pytest.mark.parametrize("wrong", ["no-address", "http://127.0.0.1/a\nb", "http://127.0.0.1/é"])
def test_one_that_is_refused_changes_nothing(workspace, hook, wrong):
    add_recipient(workspace, "slack", secret=hook.url)
    with pytest.raises(InputError) as refusal:
        replace_secret(workspace, "slack", wrong)
    with pytest.raises(InputError, match="there is a recipient called slack"):
        add_recipient(workspace, "slack", secret=f"{hook.site}/other")
    workspace.save_settings()
    send_test(workspace, "slack")
    assert wrong not in str(refusal.value) and hook.posts[0].path == f"/{SECRET}"


def test_it_does_not_follow_a_change_of_server(workspace, hook, stacks):
    add_recipient(workspace, "matrix", secret=SECRET, url=hook.site, to="!a:b")
    again = ("recipients", "add", "matrix", "--replace", "--to", "!c:d", "--url")
    assert stacks(*again, hook.site).status == 0
    with Hook() as other:
        assert "needs --secret-env" in stacks(*again, other.site).err
        file = workspace.root / workspace.settings.recipients["matrix"].secret_file
        assert "another server" in stacks(*again, other.site, "--secret-file", file).err
        assert stacks("recipients", "test", "matrix").status == 0
        stacks("config", "recipients.matrix.url", other.site)
        assert "pasted for another server" in stacks("recipients", "test", "matrix").err
    assert not other.posts and hook.posts[0].headers["Authorization"] == f"Bearer {SECRET}"


def test_nothing_is_asked_where_no_secret_is_needed(stacks, typed):
    mail = ("--url", "smtp://127.0.0.1", "--to", "a@b.test", "--sender", "a@b.test")
    assert stacks("recipients", "add", "email", *mail).status == 0


def test_a_token_is_asked_for_checked_kept_and_deleted(workspace, stacks, typed, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with SlackStandIn() as slack, Hook() as other:
        connect = ("connect", "slack", "--url", slack.options["url"])
        typed += ["xoxb-wrong", stand_in.TOKEN, ""]
        assert "wrong or was revoked" in stacks(*connect).err and not workspace.root.exists()
        assert stacks(*connect).status == 0
        assert stacks(*connect, "--since", "2026-01-01").status == 0  # Enter keeps it.
        assert stacks("sync").status == 0
        assert holders(workspace.root, stand_in.TOKEN) == [
            "stacks.secrets/connections/slack.secret"
        ]
        stacks("config", "connections.slack.url", other.site)
        assert "pasted for another server" in stacks("sync").err
    assert stacks("disconnect", "slack").status == 0
    assert holders(workspace.root, stand_in.TOKEN) == []
